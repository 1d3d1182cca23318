"""What the analysis page plots, within a budget of bytes however long or troubled the runs."""

import math
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from ood_monitor.analysis.batches import SETTLE
from ood_monitor.analysis.result import Result, Stop, Timeline
from ood_monitor.analysis.stop_episodes import StopEpisode, label, lone_warnings
from ood_monitor.report.html import numbers, page_bytes
from ood_monitor.robot.transitions import Floats

# For the whole page. With four detectors a point takes at most 130 bytes.
POINTS = 32_000
FEWEST_POINTS = 200  # of one recording, however many there are
FINDING_BYTES, DETAIL_BYTES, SUSPECT_BYTES, SPAN_BYTES = 1_000_000, 1_800_000, 2_000_000, 200_000


def recording_plots(
    results: Sequence[Result], episodes: Sequence[list[StopEpisode]], rate: float
) -> list[dict[str, Any]]:
    """Return each recording's timeline and findings, as the page's script reads them."""
    found = list(map(_findings, results, episodes))
    rows = _ration([map(_row, each) for each in found], FINDING_BYTES)
    details = _ration([map(_details, each) for each in _as_far_as(found, rows)], DETAIL_BYTES)
    suspects = _ration([map(_suspects, each) for each in _as_far_as(found, details)], SUSPECT_BYTES)
    stopped = _ration([map(_stopped, each) for each in episodes], SPAN_BYTES)
    warned = _ration([map(_span, map(_alone, result.warnings)) for result in results], SPAN_BYTES)
    share = POINTS / max(sum(len(result.timeline.end) for result in results if result.timeline), 1)
    return [
        {
            "duration": max([result.duration, *(episode.end for episode in episodes[index])]),
            "timeline": result.timeline and _thin(result.timeline, episodes[index], share, rate),
            "stopped": stopped[index],
            "warned": warned[index],
            "findings": rows[index],
            "details": details[index],
            "suspects": suspects[index],
        }
        for index, result in enumerate(results)
    ]


def _findings(result: Result, episodes: list[StopEpisode]) -> list[StopEpisode]:
    """List the stop episodes, then the warnings that came to no stop, as episodes of their own."""
    return [*episodes, *map(_alone, lone_warnings(result, episodes))]


def _alone(warning: Stop) -> StopEpisode:
    return StopEpisode([warning], warning.time + warning.length)


def _as_far_as(found: list[list[StopEpisode]], kept: list[list[Any]]) -> list[list[StopEpisode]]:
    return [each[: len(taken)] for each, taken in zip(found, kept, strict=True)]


def _ration(queues: Sequence[Iterable[Any]], budget: int) -> list[list[Any]]:
    """Take an item from each queue in turn until they are empty or `budget` bytes are spent."""
    taken: list[list[Any]] = [[] for _ in queues]
    for items in zip_longest(*queues):
        for kept, item in zip(taken, items, strict=True):
            if item is not None:
                budget -= page_bytes(item) + 1
                if budget < 0:
                    return taken
                kept.append(item)
    return taken


def _span(episode: StopEpisode) -> tuple[float, float]:
    return round(episode.stops[0].time, 3), round(episode.end, 3)


def _stopped(episode: StopEpisode) -> tuple[float, float]:
    """Return an episode's span. For a fault of the robot, add the settling time after it."""
    last, (first, end) = episode.stops[-1], _span(episode)
    return first, max(end, round(last.time + SETTLE, 3)) if last.end is None else end


def _row(episode: StopEpisode) -> tuple[float, float, float, str, str]:
    severity = episode.severity or "warning"
    return *_span(episode), round(episode.stops[0].onset, 3), severity, label(episode.typical)


def _details(episode: StopEpisode) -> tuple[str, str]:
    """Return the episode's course, and its explanation."""
    first, critical, course = episode.stops[0], episode.critical, []
    if first.onset < first.time:
        course.append(f"It began to show at {first.onset:.2f} s.")
    if episode.severity:
        course.append(f"The stop came at step {first.step}, with cause `{first.cause}`.")
    if critical and critical is not first:
        course.append(f"It became critical at {critical.time:.2f} s.")
    if episode.length:
        course.append(f"It lasted {episode.length:,.1f} s.")
    return " ".join(course), episode.typical.detail


def _suspects(episode: StopEpisode) -> dict[str, Any]:
    stop = episode.typical
    if stop.suspect_times is None:
        return {"signals": []}
    # Enough rows before the onset to see what normal looks like, and no more.
    rows = max(30, 2 * int(np.sum(stop.suspect_times >= stop.onset)))
    times = np.maximum.accumulate(stop.suspect_times)
    signals = [
        {
            "name": suspect.name,
            "kind": suspect.kind,
            "finding": suspect.finding,
            "time": times[-len(suspect.measured) :][-rows:].round(4).tolist(),
            "measured": numbers(suspect.measured[-rows:], 6),
            "expected": numbers(suspect.expected[-rows:], 6),
            "spread": numbers(suspect.spread[-rows:], 2),
        }
        for suspect in stop.suspects
    ]
    return {"onset": round(stop.onset, 4), "signals": signals}


def _thin(
    timeline: Timeline, episodes: list[StopEpisode], share: float, rate: float
) -> dict[str, Any]:
    """Merge neighbouring bins, by their extremes, down to about `share` of them."""
    bins = len(timeline.end)
    width = max(1, math.ceil(bins / max(share * bins, FEWEST_POINTS)))
    firsts = np.arange(0, bins, width)
    time = np.maximum.accumulate(np.maximum.reduceat(timeline.end, firsts))
    low, high = np.fmin.reduceat(timeline.low, firsts), np.fmax.reduceat(timeline.high, firsts)
    columns = {name: column for column, name in enumerate(timeline.names) if name != "p_value"}
    evidence = _held(time, high[:, columns.pop("evidence")], episodes)

    # A missing value breaks the line wherever nothing was scored for a while.
    spacing = float(np.median(np.diff(time))) if len(time) > 1 else 0.0
    breaks = 1 + np.flatnonzero(np.diff(time) > 4 * max(spacing, 1 / rate))

    def broken(values: Floats) -> list[float | None]:
        return numbers(np.insert(values, breaks, np.nan))

    sides = (high,) if np.array_equal(low, high, equal_nan=True) else (high, low)
    return {
        "time": np.insert(time, breaks, (time[breaks - 1] + time[breaks]) / 2).round(4).tolist(),
        "evidence": broken(evidence),
        "scores": {name: [broken(side[:, at]) for side in sides] for name, at in columns.items()},
    }


def _held(time: Floats, evidence: Floats, episodes: list[StopEpisode]) -> Floats:
    """Hold the evidence up through each episode, or each re-arming would look like a recovery."""
    evidence = evidence.copy()
    for episode in (episode for episode in episodes if episode.stops[0].end is None):
        # A bin's time is that of its last transition.
        first, last = np.searchsorted(time, (episode.stops[0].time, _stopped(episode)[1]))
        held = evidence[first : last + 1]
        np.fmax(held, held[:1], out=held)
    return evidence
