"""What the analysis page plots, within a budget of bytes however long or troubled the runs."""

import math
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from ood_monitor.analysis.result import Result, Stop, Timeline
from ood_monitor.report.html import numbers, page_bytes

# For the whole page. With four detectors a point takes at most 130 bytes.
POINTS = 32_000
FEWEST_POINTS = 200  # of one recording, however many there are
STOP_BYTES, DETAIL_BYTES, SUSPECT_BYTES = 1_500_000, 1_800_000, 2_000_000


def plot_data(results: Sequence[Result], rate: float) -> list[dict[str, Any]]:
    """Return each recording's timeline and stops, as the page's script reads them."""
    stops = _ration([map(_stop_row, result.stops) for result in results], STOP_BYTES)
    details = _ration([(stop.detail for stop in result.stops) for result in results], DETAIL_BYTES)
    suspects = _ration(
        [
            map(_suspects, result.stops[: len(kept)])
            for result, kept in zip(results, details, strict=True)
        ],
        SUSPECT_BYTES,
    )
    bins = sum(len(result.timeline.end) for result in results if result.timeline)
    share = POINTS / max(bins, 1)
    return [
        {
            "duration": max([result.duration, *(stop.time for stop in result.stops)]),
            "timeline": _thin(result.timeline, share, rate) if result.timeline else None,
            "stops": stops[index],
            "details": details[index],
            "suspects": suspects[index],
        }
        for index, result in enumerate(results)
    ]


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


def _stop_row(stop: Stop) -> tuple[float, float, int, str]:
    return round(stop.time, 3), round(stop.onset, 3), int(stop.step), stop.cause


def _suspects(stop: Stop) -> list[dict[str, Any]]:
    if stop.suspect_times is None:
        return []
    # Enough rows before the onset to see what normal looks like, and no more.
    rows = max(30, 2 * int(np.sum(stop.suspect_times >= stop.onset)))
    return [
        {
            "name": suspect.name,
            "kind": suspect.kind,
            "finding": suspect.finding,
            "time": stop.suspect_times[-len(suspect.measured) :][-rows:].round(3).tolist(),
            "measured": numbers(suspect.measured[-rows:], 6),
            "expected": numbers(suspect.expected[-rows:], 6),
            "spread": numbers(suspect.spread[-rows:], 2),
        }
        for suspect in stop.suspects
    ]


def _thin(timeline: Timeline, share: float, rate: float) -> dict[str, Any]:
    """Merge neighbouring bins, by their extremes, down to about `share` of them."""
    bins = len(timeline.end)
    width = max(1, math.ceil(bins / max(share * bins, FEWEST_POINTS)))
    firsts = np.arange(0, bins, width)
    time = np.maximum.accumulate(np.maximum.reduceat(timeline.end, firsts))
    low, high = np.fmin.reduceat(timeline.low, firsts), np.fmax.reduceat(timeline.high, firsts)
    columns = {name: column for column, name in enumerate(timeline.names) if name != "p_value"}
    spacing = float(np.median(np.diff(time))) if len(time) > 1 else 0.0
    return {
        "time": time.round(3).tolist(),
        "gap": 4 * max(spacing, 1 / rate),  # points further apart are not joined by a line
        "evidence": numbers(high[:, columns.pop("evidence")]),
        "scores": {
            name: [numbers(low[:, column]), numbers(high[:, column])]
            for name, column in columns.items()
        },
    }
