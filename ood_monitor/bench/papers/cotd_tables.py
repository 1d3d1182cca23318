"""The COTD paper's Table 3 and the trade-offs that it leaves open."""

from collections.abc import Sequence

from ood_monitor.bench.papers.cells import Figures, captioned, cell, size_table, standing
from ood_monitor.bench.papers.names import (
    CHOSEN_CONFIDENCE,
    CONFIDENCES,
    COTD_TABLE,
    LABELS,
    MONITOR,
    VARIANTS,
)
from ood_monitor.bench.papers.published import COTD_CELLS, COTD_ENVIRONMENTS, cotd_figure


def cotd_tables(results: Figures) -> dict[str, str]:
    """Return Markdown by block name."""
    results = {name: results[name] for name in COTD_ENVIRONMENTS if name in results}
    entries = [
        (name, method, result["methods"][method])
        for name, result in results.items()
        for method in COTD_TABLE
        if method in result["methods"]
    ]
    aucs = [
        [
            LABELS[name],
            LABELS[method],
            *(cell(figures[each], cotd_figure(name, method, each)) for each in COTD_CELLS),
        ]
        for name, method, figures in entries
    ]
    contests = {
        f"{LABELS[name]}, {each}": {
            method: figures[each] for where, method, figures in entries if where == name
        }
        for name in results
        for each in COTD_CELLS
    }
    rates = [
        [LABELS[name], LABELS[method], *(_false(figures, each) for each in CONFIDENCES)]
        for name, method, figures in entries
        if method in (MONITOR, "cotd")
    ]
    return {
        "cotd-size": size_table(results, {"episodes": "Episodes"}),
        "cotd-auc": captioned(
            "Table 3. AUC over episodes. The paper's figures are in italics.",
            ["Environment", "Method", *map(str.capitalize, COTD_CELLS)],
            aucs,
        ),
        "cotd-standing": standing(contests),
        "cotd-trade-offs": captioned(
            f"COTD's ensemble size and step length, at a confidence of {CHOSEN_CONFIDENCE}.",
            [
                "Environment",
                "Members",
                "Step",
                "Overall AUC",
                "False positives, %",
                "Delay",
                "Time",
            ],
            _trade_offs(results),
        ),
        "cotd-confidence": captioned(
            "Nominal transitions flagged, %, against the confidence chosen.",
            [
                "Environment",
                "Method",
                *(f"{each} ({100 - 100 * each:.3g}%)" for each in CONFIDENCES),
            ],
            rates,
        ),
    }


def _trade_offs(results: Figures) -> list[Sequence[object]]:
    return [
        [
            LABELS[name],
            *setting,
            cell(figures["overall"]),
            _false(figures, CHOSEN_CONFIDENCE),
            cell(figures["delay"], digits=1),
            f"{result['time'][variant]:.2f}" if "time" in result else "not run",
        ]
        for name, result in results.items()
        for variant, setting in VARIANTS.items()
        if (figures := result["methods"].get(variant))
    ]


def _false(figures: Figures, confidence: float) -> str:
    return cell([100 * each for each in figures[f"false {confidence}"]])
