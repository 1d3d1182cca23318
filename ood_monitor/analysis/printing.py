"""Results as JSON, as lines for a terminal, and as an exit status."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from ood_monitor.analysis.result import Result, Stop

_STOPS_LISTED = 5


def exit_status(results: Sequence[Result]) -> int:
    """Give 2 if any recording failed, else 1 if any stopped, else 0."""
    if any(result.error for result in results):
        return 2
    return int(any(result.stops for result in results))


def as_json(results: Sequence[Result]) -> dict[str, Any]:
    """Give what `--json` prints."""
    return {"recordings": list(map(_recording, results))}


def _recording(result: Result) -> dict[str, Any]:
    return {
        "path": result.path,
        "transitions": result.transitions,
        "stops": list(map(_stop, result.stops)),
        "warnings": list(map(_stop, result.warnings)),
        "coverage": 0.0 if result.error else round(result.coverage, 4),
        "counts": result.counts,
        "notes": result.notes,
        **({"error": result.error} if result.error else {}),
    }


def _stop(stop: Stop) -> dict[str, Any]:
    return {
        "step": stop.step,
        "time": round(stop.time, 6),
        "cause": stop.cause,
        "detail": stop.detail,
        "onset": round(stop.onset, 6),
        "end": round(stop.time if stop.end is None else stop.end, 6),
        "severity": stop.severity,
        "kind": stop.kind,
        "signals": list(stop.signals),
    }


def as_lines(results: Sequence[Result]) -> Iterator[str]:
    """Give each verdict with its first stops and its notes. Errors are the caller's to show."""
    for result in (result for result in results if not result.error):
        causes = Counter(stop.cause for stop in result.stops).most_common()
        verdict = "no stop"
        if causes:
            verdict = f"STOPPED ({', '.join(f'{count:,} {cause}' for cause, count in causes)})"
        extent = f"{result.transitions:,} transitions, {result.duration:,.1f} s"
        yield f"{result.path}: {verdict} in {extent}"
        for stop in result.stops[:_STOPS_LISTED]:
            yield f"  {stop.time:.2f} s, step {stop.step}, {stop.cause}: {stop.detail}"
        if len(result.stops) > _STOPS_LISTED:
            yield f"  and {len(result.stops) - _STOPS_LISTED:,} more, which --json lists"
        yield from (f"  note: {note}" for note in result.notes)
    if len(results) > 1:
        failed = sum(bool(result.error) for result in results)
        stopped = sum(bool(result.stops) for result in results)
        clean = len(results) - failed - stopped
        yield f"{len(results)} recordings: {stopped} stopped, {clean} with no stop, {failed} failed"
