"""What `analyze` prints: lines for people, or JSON."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from ood_monitor.analysis.overview import Overview
from ood_monitor.analysis.result import Result, Stop
from ood_monitor.analysis.stretches import Stretch, causes, stopped, verb, warned
from ood_monitor.errors import printable
from ood_monitor.inputs.counts import counted

_LISTED = 5


def percent(share: float) -> str:
    """Write a share, rounded down so that only all of it reads 100%."""
    return f"{math.floor(round(share * 1000, 3)) / 10:g}%"


def duration(seconds: float) -> str:
    """Write a length of time in the unit that reads best."""
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


def first_of(lines: Sequence[str], rest: str, most: int = _LISTED) -> list[str]:
    """Indent the first few lines, and say which command lists the `rest`."""
    more = [f"and {len(lines) - most:,} more, which {rest} lists"] * (len(lines) > most)
    return [f"  {line}" for line in (*lines[:most], *more)]


def as_lines(overview: Overview) -> list[str]:
    """Give each recording's verdict, then what they show together. Errors are not among them."""
    parts = [_recording(result) for result in overview.results if not result.error]
    if len(overview.results) > 1:
        parts.append(_together(overview))
    return list(map(printable, chain(*parts)))


def _recording(result: Result) -> Iterator[str]:
    stretches = stopped(result)
    verdict = f"{verb(stretches).upper()} ({causes(stretches)})" if stretches else "no stop"
    figures = [f"coverage {percent(result.coverage)}"]
    if summary := result.summary:
        figures.append(f"strangeness {summary.strangeness:.2f}")
        if not stretches:
            figures.append(f"evidence reached {percent(summary.peak)} of a stop")
    extent = f"{counted(result.transitions, 'transition')}, {result.duration:,.1f} s"
    yield f"{result.path}: {verdict} in {extent}; {', '.join(figures)}"
    for group in (stretches, warned(result)):
        yield from first_of(list(map(_line, group)), "--json")
    yield from (f"  note: {note}" for note in result.notes)


def _line(stretch: Stretch) -> str:
    first, critical = stretch.first, stretch.critical
    facts = [f"{first.time:.2f} s"]
    facts += [f"step {first.step}", first.cause] * bool(first.cause)
    facts.append(first.severity or stretch.level)
    if critical and critical is not first:
        facts.append(f"critical from {critical.time:.2f} s")
    if stretch.length:
        facts.append(f"lasting {stretch.length:,.1f} s")
    return f"{', '.join(facts)}: {first.detail}"


def _together(overview: Overview) -> Iterator[str]:
    results = overview.results
    if len(overview.ranks) > 2:
        yield "Strangest first (about 1 is as in training):"
        for index, rank in islice(overview.ranks.items(), _LISTED):
            if summary := results[index].summary:
                yield f"  {rank}. {results[index].path}: {summary.strangeness:.2f}"
    if any(overview.names):
        yield "Robots, strangest first:"
        for robot in overview.robots:
            runs = counted(len(robot.runs), "recording")
            yield f"  {robot.name}: {robot.strangeness:.2f} in {runs}"
            yield from (f"    differs: {each.detail}" for each in robot.differences)
    if overview.trends:
        yield "Getting worse:"
        yield from (f"  {name}{': ' * bool(name)}{trend.detail}" for name, trend in overview.trends)
    elif overview.compared:
        yield "No signal gets worse from run to run."
    failed = sum(bool(result.error) for result in results)
    stops = sum(bool(result.stops) for result in results)
    clean = len(results) - failed - stops
    counts = f"{stops} stopped or held, {clean} with no stop, {failed} failed"
    yield f"{len(results)} recordings: {counts}"


def as_json(overview: Overview) -> dict[str, Any]:
    """Give the recordings in their order, and what they show together."""
    recordings = [
        _entry(result, overview.ranks.get(index)) | _if_given(robot=overview.names[index])
        for index, result in enumerate(overview.results)
    ]
    trends = [
        {"signal": trend.signal, "detail": trend.detail} | _if_given(robot=robot)
        for robot, trend in overview.trends
    ]
    robots = [
        {
            "robot": robot.name,
            "recordings": len(robot.runs),
            "strangeness": round(robot.strangeness, 4),
            "differences": [{"signal": x.signal, "detail": x.detail} for x in robot.differences],
        }
        for robot in overview.robots
    ]
    grouped = {"robots": robots} if any(overview.names) else {}
    return {"recordings": recordings, "trends": trends, **grouped}


def _entry(result: Result, rank: int | None) -> dict[str, Any]:
    summary = result.summary and {
        "strangeness": round(result.summary.strangeness, 4),
        "rank": rank,
        "ood_share": round(result.ood / result.transitions, 4),
        "peak_evidence": round(result.summary.peak, 4),
        "signals": [
            {"signal": name, "error": round(error, 4), "bias": round(bias, 4)}
            for name, error, bias in result.summary.by_signal()
        ],
    }
    return {
        "path": result.path,
        "transitions": result.transitions,
        "stops": list(map(_stop, result.stops)),
        "stop_episodes": [
            _stop(each.first)
            | {"end": round(each.end, 6), "severity": each.severity, "stops": len(each.stops)}
            for each in stopped(result)
        ],
        "warnings": list(map(_stop, result.warnings)),
        "coverage": 0.0 if result.error else round(result.coverage, 4),
        "summary": summary,
        "counts": result.counts,
        "notes": result.notes,
    } | _if_given(episode=result.episode, error=result.error)


def _stop(stop: Stop) -> dict[str, Any]:
    times = {"time": stop.time, "onset": stop.onset, "end": stop.until}
    words = ("step", "cause", "detail", "severity", "kind", "signals")
    return {key: round(time, 6) for key, time in times.items()} | {
        key: getattr(stop, key) for key in words
    }


def _if_given(**fields: object) -> dict[str, object]:
    return {key: value for key, value in fields.items() if value not in (None, "")}
