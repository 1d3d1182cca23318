"""What `analyze --json` prints."""

from typing import Any

from ood_monitor.analysis.overview import Overview, Robot
from ood_monitor.analysis.result import Result, Stop
from ood_monitor.analysis.stop_episodes import StopEpisode, stop_episodes


def as_json(overview: Overview) -> dict[str, Any]:
    """Give the recordings in their order, and what they show together."""
    recordings = [
        _recording(result, overview.ranks.get(index)) | _if_given(robot=overview.names[index])
        for index, result in enumerate(overview.results)
    ]
    trends = [
        {"signal": trend.signal, "detail": trend.detail} | _if_given(robot=robot)
        for robot, trend in overview.trends
    ]
    robots = {"robots": list(map(_robot, overview.robots))} if any(overview.names) else {}
    return {"recordings": recordings, "trends": trends, **robots}


def _recording(result: Result, rank: int | None) -> dict[str, Any]:
    return {
        "path": result.path,
        "transitions": result.transitions,
        "stops": list(map(_stop, result.stops)),
        "stop_episodes": list(map(_episode, stop_episodes(result))),
        "warnings": list(map(_stop, result.warnings)),
        "coverage": 0.0 if result.error else round(result.coverage, 4),
        "summary": _summary(result, rank),
        "counts": result.counts,
        "notes": result.notes,
    } | _if_given(episode=result.episode, error=result.error)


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


def _episode(episode: StopEpisode) -> dict[str, Any]:
    first, typical = _stop(episode.stops[0]), _stop(episode.typical)
    return (
        first
        | {key: typical[key] for key in ("detail", "kind", "signals")}
        | {"end": round(episode.end, 6), "severity": episode.severity, "stops": len(episode.stops)}
    )


def _summary(result: Result, rank: int | None) -> dict[str, Any] | None:
    if not (summary := result.summary):
        return None
    return {
        "strangeness": round(summary.strangeness, 4),
        "rank": rank,
        "ood_share": round(result.ood / result.transitions, 4),
        "peak_evidence": round(summary.peak, 4),
        "signals": [
            {"signal": name, "error": round(error, 4), "bias": round(bias, 4)}
            for name, error, bias in summary.by_signal()
        ],
    }


def _robot(robot: Robot) -> dict[str, Any]:
    return {
        "robot": robot.name,
        "recordings": len(robot.runs),
        "strangeness": round(robot.strangeness, 4),
        "differences": [
            {"signal": each.signal, "detail": each.detail} for each in robot.differences
        ],
    }


def _if_given(**fields: object) -> dict[str, object]:
    return {key: value for key, value in fields.items() if value not in (None, "")}
