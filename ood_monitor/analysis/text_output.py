"""What `analyze` prints for people."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from ood_monitor.analysis.overview import Overview
from ood_monitor.analysis.result import Result, Stop
from ood_monitor.analysis.stop_episodes import StopEpisode, causes, lone_warnings, stop_episodes
from ood_monitor.errors import printable
from ood_monitor.inputs.counts import counted

_LISTED = 5


def as_lines(overview: Overview) -> list[str]:
    """Give each recording's verdict, then what they show together. Errors are not among them."""
    parts = [_recording(result) for result in overview.results if not result.error]
    if len(overview.results) > 1:
        parts.append(_together(overview))
    return list(map(printable, chain(*parts)))


def percent(share: float) -> str:
    """Write a share, rounded down so that only all of it reads 100%."""
    return f"{math.floor(round(share * 1000, 3)) / 10:g}%"


def _recording(result: Result) -> Iterator[str]:
    episodes = stop_episodes(result)
    verdict = f"STOPPED ({causes(episodes)})" if episodes else "no stop"
    figures = [f"coverage {percent(result.coverage)}"]
    if summary := result.summary:
        figures.append(f"strangeness {summary.strangeness:.2f}")
        if not episodes:
            figures.append(f"evidence reached {percent(summary.peak)} of a stop")
    extent = f"{counted(result.transitions, 'transition')}, {result.duration:,.1f} s"
    yield f"{result.path}: {verdict} in {extent}; {', '.join(figures)}"
    yield from _first_of([_episode(episode) for episode in episodes])
    yield from _first_of([_warning(warning) for warning in lone_warnings(result, episodes)])
    yield from (f"  note: {note}" for note in result.notes)


def _episode(episode: StopEpisode) -> str:
    first, critical = episode.stops[0], episode.critical
    facts = [f"{first.time:.2f} s", f"step {first.step}", first.cause, first.severity]
    if critical and critical is not first:
        facts.append(f"critical from {critical.time:.2f} s")
    if episode.length:
        facts.append(f"lasting {episode.length:,.1f} s")
    return f"{', '.join(filter(None, facts))}: {episode.typical.detail}"


def _warning(warning: Stop) -> str:
    return f"{warning.time:.2f} s, warning, lasting {warning.length:,.1f} s: {warning.detail}"


def _first_of(lines: Sequence[str]) -> Iterator[str]:
    yield from (f"  {line}" for line in lines[:_LISTED])
    if len(lines) > _LISTED:
        yield f"  and {len(lines) - _LISTED:,} more, which --json lists"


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
    stopped = sum(bool(result.stops) for result in results)
    clean = len(results) - failed - stopped
    yield f"{len(results)} recordings: {stopped} stopped, {clean} with no stop, {failed} failed"
