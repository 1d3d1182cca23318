"""The results as two pictures."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ood_monitor.bench.papers.cells import Figures
from ood_monitor.bench.papers.edsvm_tables import DRIFT_LABELS
from ood_monitor.bench.papers.names import (
    CHOSEN_CONFIDENCE,
    CONFIDENCES,
    COTD_TABLE,
    EDSVM_METHODS,
    LABELS,
    MONITOR,
    VARIANTS,
)
from ood_monitor.bench.papers.published import cotd_figure, edsvm_figure
from ood_monitor.files import atomic_output

_OURS, _OTHERS, _PAPER = "#0b62c4", "#555555", "#d9730d"
_COLUMNS = 5


def plot_aucs(results: Mapping[str, Figures], path: Path) -> None:
    """Draw every method's AUC with its interval, and the paper's figure."""
    figure = Figure(figsize=(11, 6.5), layout="constrained")
    grid = figure.add_gridspec(3, _COLUMNS)
    for row, (drift, label) in enumerate(DRIFT_LABELS.items()):
        for column, (name, result) in enumerate(results["edsvm"].items()):
            ours = {method: each[f"auc {drift}"] for method, each in result["methods"].items()}
            theirs = {method: edsvm_figure(f"{method} {drift}", name) for method in EDSVM_METHODS}
            _dots(figure.add_subplot(grid[row, column]), f"{LABELS[name]}\n{label}", ours, theirs)
    for column, (name, result) in enumerate(results["cotd"].items()):
        ours = {method: each["overall"] for method, each in result["methods"].items()}
        theirs = {method: cotd_figure(name, method, "overall") for method in COTD_TABLE}
        _dots(figure.add_subplot(grid[2, column]), f"{LABELS[name]}\nCOTD, overall", ours, theirs)
    key = figure.add_subplot(grid[2, -1])
    key.errorbar([], [], xerr=[], fmt="o", color=_OTHERS, label="AUC, 95% interval")
    key.plot([], [], "x", color=_PAPER, label="the paper's")
    key.legend(loc="center", frameon=False)
    key.set_axis_off()
    _save(figure, path)


def plot_trade_offs(results: Figures, path: Path) -> None:
    """Draw COTD's AUC and false positives against its settings, a line an environment."""
    figure = Figure(figsize=(11, 5.5), layout="constrained")
    grid = figure.subplots(2, 3)
    false = f"false {CHOSEN_CONFIDENCE}"
    for colour, (name, result) in enumerate(results.items()):
        methods, style = result["methods"], {"color": f"C{colour}", "label": LABELS[name]}
        for column in range(2):
            usual = VARIANTS["cotd"][1 - column]
            varied = {
                setting[column]: methods[variant]
                for variant, setting in VARIANTS.items()
                if variant in methods and setting[1 - column] == usual
            }
            for row, key in enumerate(("overall", false)):
                _line(grid[row, column], {at: each[key] for at, each in varied.items()}, style)
        for row, method in enumerate((MONITOR, "cotd")):
            if method in methods:
                rates = {1 - each: methods[method][f"false {each}"] for each in CONFIDENCES}
                _line(grid[row, 2], rates, style)
    for column, setting in enumerate(("COTD's members", "COTD's step length")):
        ticks = sorted({each[column] for each in VARIANTS.values()})
        grid[0, column].set(xlabel=setting, xticks=ticks, ylabel="overall AUC")
        label = f"false positives at {CHOSEN_CONFIDENCE}"
        grid[1, column].set(xlabel=setting, xticks=ticks, ylabel=label)
    bound = 1 - np.array(CONFIDENCES)
    for axes, method in zip(grid[:, 2], (MONITOR, "cotd"), strict=True):
        axes.plot(bound, bound, ":", color="black", label="as chosen")
        axes.set(xscale="log", yscale="log", xlabel="1 - confidence")
        axes.set_ylabel(f"{LABELS[method]}:\nfalse positives")
    entries = grid[1, 2].get_legend_handles_labels()
    figure.legend(*entries, loc="outside upper center", ncols=_COLUMNS, frameon=False)
    _save(figure, path)


def _dots(
    axes: Any, title: str, ours: Mapping[str, Sequence[float]], theirs: Mapping[str, str]
) -> None:
    for place, (method, published) in enumerate(theirs.items()):
        if method in ours:
            (value, low, high), colour = ours[method], _OURS if method == MONITOR else _OTHERS
            axes.plot([low, high], [place, place], color=colour)
            axes.plot(value, place, "o", color=colour, markersize=5)
        if published:
            axes.plot(float(published.rstrip("?")), place, "x", color=_PAPER)
    labels = [LABELS[method] for method in theirs] if axes.get_subplotspec().is_first_col() else []
    axes.set(yticks=range(len(theirs)), yticklabels=labels, ylim=(len(theirs) - 0.5, -0.5))
    axes.set(xlim=(0.35, 1.03), xticks=(0.5, 0.75, 1))
    axes.set_title(title, fontsize=10)
    axes.grid(color="#eeeeee")


def _line(axes: Any, estimates: Mapping[Any, Sequence[float]], style: Mapping[str, str]) -> None:
    if estimates:
        values, lows, highs = np.transpose(list(estimates.values()))
        axes.plot(list(estimates), values, "o-", markersize=4, **style)
        axes.fill_between(list(estimates), lows, highs, color=style["color"], alpha=0.12, lw=0)


def _save(figure: Figure, path: Path) -> None:
    with atomic_output(path) as draft:
        figure.savefig(draft, dpi=90)
