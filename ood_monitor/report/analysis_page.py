"""The page that `analyze --html` writes."""

from pathlib import Path
from typing import Any

from ood_monitor.analysis.overview import Overview
from ood_monitor.analysis.result import Result
from ood_monitor.analysis.stop_episodes import StopEpisode, causes, lone_warnings, stop_episodes
from ood_monitor.analysis.trends import FEWEST_RUNS
from ood_monitor.model.folder import Model
from ood_monitor.report.analysis_data import recording_plots
from ood_monitor.report.detectors import explain_scores
from ood_monitor.report.fleet_data import robot_plots
from ood_monitor.report.headline import badge, coverage, headline
from ood_monitor.report.html import write_page

_SIGNALS_LISTED = 5


def write_analysis_page(
    path: Path, model: Model, overview: Overview, rule: str | None = None
) -> None:
    """Write the verdict on an analysis, failed recordings included, as one offline page."""
    results = overview.results
    episodes = list(map(stop_episodes, results))
    plots = recording_plots(results, episodes, model.layout.rate)
    peaks = {index: result.summary.peak for index, result in enumerate(results) if result.summary}
    write_page(
        path,
        "analysis.html",
        model=model,
        rule=rule or model.manifest.rule,
        overview=overview,
        headline=headline(overview, episodes),
        coverage=coverage(results),
        closest=results[max(peaks, key=peaks.__getitem__)] if peaks and not any(episodes) else None,
        fewest_runs=FEWEST_RUNS,
        recordings=list(map(_recording, range(len(results)), results, episodes, plots)),
        data={
            "scores": explain_scores(model.manifest.detectors),
            "recordings": plots,
            "robots": robot_plots(overview),
        },
    )


def _recording(
    index: int, result: Result, episodes: list[StopEpisode], plot: dict[str, Any]
) -> dict[str, Any]:
    word, tone = badge(result, episodes)
    warnings = len(lone_warnings(result, episodes))
    return {
        "index": index,
        "result": result,
        "badge": word,
        "tone": tone,
        "causes": causes(episodes),
        "signals": result.summary.by_signal()[:_SIGNALS_LISTED] if result.summary else [],
        "warnings": warnings,
        "findings": len(episodes) + warnings,
        "listed": len(plot["findings"]),
        "explained": len(plot["details"]),
    }
