"""The EDSVM paper's tables, from each environment's figures."""

from collections.abc import Sequence

from ood_monitor.bench.papers.cells import Figures, captioned, cell, size_table, standing
from ood_monitor.bench.papers.names import DRIFTS, EDSVM_METHODS, LABELS, MONITOR, RULES
from ood_monitor.bench.papers.published import EDSVM_ENVIRONMENTS, edsvm_figure

DRIFT_LABELS = {"semantic": "semantic drift", "noise": "noisy observations"}
_SIZES = {"models": "Models", "runs": "Runs a model", "steps": "Drift at", "svm_rows": "SVM rows"}


def edsvm_tables(results: Figures) -> dict[str, str]:
    """Return Markdown by block name. Tables 4 and 5 of the paper are rows of its 2 and 3."""
    results = {name: results[name] for name in EDSVM_ENVIRONMENTS if name in results}
    header = ["", *(LABELS[name] for name in results)]
    returns = [
        [
            DRIFT_LABELS[drift].capitalize(),
            *(
                cell(result["returns"][drift], edsvm_figure(f"returns {drift}", name), 1)
                for name, result in results.items()
            ),
        ]
        for drift in DRIFTS
    ]
    blocks = {
        "edsvm-size": size_table(results, _SIZES),
        "edsvm-returns": captioned(
            "Table 1. Change in an episode's reward, %. The paper's figures are in italics.",
            header,
            returns,
        ),
    }
    for number, drift in enumerate(DRIFTS):
        caption = f"Tables {2 + number} and {4 + number}. AUC, {DRIFT_LABELS[drift]}."
        rows = [
            [LABELS[method], *_row(results, method, f"auc {drift}", f"{method} {drift}", 2)]
            for method in EDSVM_METHODS
            if _was_run(results, method)
        ]
        blocks[f"edsvm-auc-{drift}"] = captioned(caption, header, rows)
    blocks["edsvm-standing"] = standing(
        {
            f"{LABELS[name]}, {DRIFT_LABELS[drift]}": {
                method: figures[f"auc {drift}"] for method, figures in result["methods"].items()
            }
            for name, result in results.items()
            for drift in DRIFTS
        }
    )
    for number, drift in enumerate(DRIFTS):
        caption = (
            f"Table {6 + number}. Delay in steps, and false alarms a run: {DRIFT_LABELS[drift]}."
        )
        blocks[f"edsvm-alarms-{drift}"] = captioned(caption, header, _alarm_rows(results, drift))
    return blocks


def _alarm_rows(results: Figures, drift: str) -> list[Sequence[str]]:
    rules = [(MONITOR, "cusum", LABELS[MONITOR])]
    rules += [("edsvm", rule, f"EDSVM, {LABELS[rule]}") for rule in RULES]
    rows: list[Sequence[str]] = []
    for method, rule, label in rules:
        if _was_run(results, method):
            delays = _row(results, method, f"{rule} {drift}", f"{rule} {drift}", 0)
            false = _row(results, method, f"{rule} false", f"{rule} {drift} false", 1)
            rows += [[f"{label}: delay", *delays], [f"{label}: false", *false]]
    return rows


def _row(results: Figures, method: str, figure: str, published: str, digits: int) -> list[str]:
    return [
        cell(result["methods"].get(method, {}).get(figure), edsvm_figure(published, name), digits)
        for name, result in results.items()
    ]


def _was_run(results: Figures, method: str) -> bool:
    return any(method in result["methods"] for result in results.values())
