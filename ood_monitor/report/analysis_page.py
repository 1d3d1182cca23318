"""The page that `analyze --html` writes."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ood_monitor.analysis.result import Result
from ood_monitor.model.folder import Model
from ood_monitor.report.analysis_data import plot_data
from ood_monitor.report.html import write_page


def write_analysis_page(
    path: Path, model: Model, results: Sequence[Result], rule: str | None = None
) -> None:
    """Write the verdict on `results`, failed recordings included, as one offline page."""
    plots = plot_data(results, model.layout.rate)
    recordings = [_recording(*pair) for pair in zip(results, plots, strict=True)]
    write_page(
        path,
        "analysis.html",
        model=model,
        rule=rule or model.manifest.rule,
        results=results,
        recordings=recordings,
        data={"warning": model.warning_level, "recordings": plots},
    )


def _recording(result: Result, plot: dict[str, Any]) -> dict[str, Any]:
    timeline, peak = result.timeline, None
    if timeline:
        peak = np.fmax.reduce(timeline.high[:, timeline.names.index("evidence")], initial=0.0)
    return {
        "result": result,
        "causes": Counter(stop.cause for stop in result.stops).most_common(),
        "peak": peak,
        "listed": len(plot["stops"]),
        "explained": len(plot["details"]),
    }
