"""The first thing that a reader of an analysis sees. It is green only if nothing needs a look."""

from collections.abc import Sequence
from typing import NamedTuple

from ood_monitor.analysis.overview import Overview
from ood_monitor.analysis.result import Result
from ood_monitor.analysis.stop_episodes import StopEpisode, label
from ood_monitor.analysis.text_output import percent
from ood_monitor.inputs.counts import counted

_ENOUGH_COVERAGE = 0.9
_HEALTHY_WARNINGS = 0.05  # the share of time that a healthy robot may spend under a warning


class Headline(NamedTuple):
    """A verdict, its colour, and the sentence that explains it."""

    text: str
    tone: str  # "good", "warn" or "stop"
    detail: str = ""


def headline(overview: Overview, episodes: Sequence[list[StopEpisode]]) -> Headline:
    """Sum up an analysis, given each recording's episodes."""
    results = [result for result in overview.results if not result.error]
    if not results:
        first = Headline("No verdict", "warn")
    elif not any(episodes):
        scope = f" in {counted(len(results), 'recording')}" * (len(episodes) > 1)
        doubt, detail = _doubt(overview, results)
        first = Headline(f"No stop{scope}{doubt}", "warn" if doubt else "good", detail)
    elif len(episodes) > 1:
        text = f"Stopped in {sum(map(bool, episodes))} of {len(episodes)} recordings"
        first = Headline(text, "stop", _worsening(overview)[1])
    else:
        episode, *later = episodes[0]
        times = f" {len(later) + 1:,} times, first" * bool(later)
        text = f"Stopped{times} at {episode.stops[0].time:.2f} s: {label(episode.typical)}"
        first = Headline(text, "stop", episode.typical.detail)
    if not (failed := len(overview.results) - len(results)):
        return first
    text = f"{first.text}; {counted(failed, 'recording')} could not be analysed"
    return first._replace(text=text, tone="stop" if any(episodes) else "warn")


def badge(result: Result, episodes: list[StopEpisode]) -> tuple[str, str]:
    """Return one recording's verdict in a word or two, and its colour."""
    if result.error:
        return "error", "warn"
    if episodes:
        worst = next((episode for episode in episodes if episode.critical), episodes[0])
        return worst.severity or "stopped", "stop"
    if _warned([result]) > _HEALTHY_WARNINGS:
        return "warning", "warn"
    return ("no stop", "good") if result.coverage >= _ENOUGH_COVERAGE else ("partly scored", "warn")


def coverage(results: Sequence[Result]) -> float:
    """Return the share that was scored of all the recordings' time."""
    total = sum(result.duration for result in results)
    return sum(result.coverage * result.duration for result in results) / total if total else 0.0


def _doubt(overview: Overview, results: Sequence[Result]) -> tuple[str, str]:
    """Return what spoils a verdict of no stop, as a clause and a sentence."""
    if (worsening := _worsening(overview))[0]:
        return worsening
    if (warned := _warned(results)) > _HEALTHY_WARNINGS:
        warnings = (warning for result in results for warning in result.warnings)
        longest = max(warnings, key=lambda warning: warning.length)
        return f", but warnings for {percent(warned)} of the time", longest.detail
    if (scored := coverage(results)) < _ENOUGH_COVERAGE:
        return f", but only {percent(scored)} was scored", ""
    return "", ""


def _worsening(overview: Overview) -> tuple[str, str]:
    for robot, trend in overview.trends:
        owner = f" of {robot}" * bool(robot)
        return f", but {trend.signal}{owner} is getting worse", trend.detail
    for odd in (robot for robot in overview.robots if robot.differences):
        return f", but {odd.name} differs from the rest", odd.differences[0].detail
    return "", ""


def _warned(results: Sequence[Result]) -> float:
    total = sum(result.duration for result in results)
    warned = sum(warning.length for result in results for warning in result.warnings)
    return warned / total if total else 0.0
