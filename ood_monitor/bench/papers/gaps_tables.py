"""The variations that explain where we fall below the papers."""

from collections.abc import Sequence

from ood_monitor.bench.papers.cells import Figures, captioned, cell, size_table
from ood_monitor.bench.papers.names import LABELS, TOUCHDOWN_STEPS
from ood_monitor.bench.papers.published import COTD_ENVIRONMENTS, cotd_figure, edsvm_figure

_VARIANTS = {
    "cotd": "None",
    "larger": "128 units, 8 latent",
    "weak-kl": "KL weight 0.01",
    "no-contacts": "No contact columns",
    "plain-scale": "Untrimmed scales",
    "raw": "Raw units",
}
_READINGS = {
    "overall": "Overall",
    "state": "State",
    "state first": "State, by first transition",
    "overall first": "Overall, with that State",
    "overall mean": "Overall, by mean",
}


def gaps_tables(results: Figures) -> dict[str, str]:
    """Return Markdown by block name, for each method that was run."""
    cotd = {name: each for name, each in results.items() if name in COTD_ENVIRONMENTS}
    edsvm = {name: each for name, each in results.items() if name not in cotd}
    return (_cotd_tables(cotd) if cotd else {}) | (_edsvm_tables(edsvm) if edsvm else {})


def _cotd_tables(results: Figures) -> dict[str, str]:
    aucs: list[Sequence[object]] = []
    peaks: list[Sequence[object]] = []
    for name, result in results.items():
        theirs = (f"*{cotd_figure(name, 'cotd', each.split()[0])}*" for each in _READINGS)
        aucs.append([LABELS[name], "*The paper*", *theirs])
        for variant, label in _VARIANTS.items():
            figures = result["methods"][variant]
            aucs.append([LABELS[name], label, *(cell(figures[each]) for each in _READINGS)])
            if variant in ("cotd", "raw"):
                shares = (_percent(figures[f"peaks {each}"]) for each in ("first", "touchdown"))
                peaks.append([LABELS[name], label, *shares])
    return {
        "gaps-cotd-size": size_table(results, {"episodes": "Episodes"}),
        "gaps-cotd": captioned(
            "COTD's AUC with one change to its training, under each way to score an episode.",
            ["Environment", "Change", *_READINGS.values()],
            aucs,
        ),
        "gaps-peaks": captioned(
            "Where a nominal episode has its highest score, % of episodes.",
            [
                "Environment",
                "Change",
                "First transition",
                f"First contact, or the {TOUCHDOWN_STEPS} steps after",
            ],
            peaks,
        ),
    }


def _edsvm_tables(results: Figures) -> dict[str, str]:
    rows = [
        [
            LABELS[name],
            policy,
            _percent(figures["at limit"]),
            cell(figures["semantic"], edsvm_figure("edsvm semantic", name)),
            cell(figures["unclipped"]),
        ]
        for name, result in results.items()
        for policy, figures in result["methods"].items()
    ]
    sizes = {"runs": "Runs", "steps": "Drift at", "svm_rows": "SVM rows"}
    return {
        "gaps-edsvm-size": size_table(results, sizes),
        "gaps-edsvm": captioned(
            "EDSVM's AUC with each policy.",
            ["Environment", "Policy", "Commands at the limit, %", "Semantic drift", "Torque x 1.1"],
            rows,
        ),
    }


def _percent(estimate: Sequence[float]) -> str:
    return cell([100 * each for each in estimate], digits=0)
