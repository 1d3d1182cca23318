"""The detection benchmark's results as Markdown."""

from statistics import fmean, geometric_mean

from ood_monitor.bench.detection.measure import RULES, Case, Nominal
from ood_monitor.bench.tables import table

_MISS = 4000  # steps, as the EDSVM paper counts a miss


def case_table(cases: dict[tuple[str, str], Case], paper: dict[tuple[str, str], float]) -> str:
    """Return AUC and delay for each environment and fault."""
    means = {
        rule: [fmean(delay or _MISS for delay in case.delays[rule]) for case in cases.values()]
        for rule in RULES
    }
    rows = []
    for at, (key, case) in enumerate(cases.items()):
        missed = [case.delays[rule].count(None) for rule in RULES]
        delays = [
            f"{means[rule][at]:.1f}" + (f" ({count} missed)" if count else "")
            for rule, count in zip(RULES, missed, strict=True)
        ]
        aucs = f"{case.auc:.3f}", f"{case.best_detector_auc:.3f}", f"{paper[key]:.2f}"
        rows.append([", ".join(key), *aucs, *delays])
    rows.append(
        [
            "Mean (geometric for delays)",
            f"{fmean(case.auc for case in cases.values()):.3f}",
            f"{fmean(case.best_detector_auc for case in cases.values()):.3f}",
            f"{fmean(paper[key] for key in cases):.2f}",
            *(f"{geometric_mean(means[rule]):.1f}" for rule in RULES),
        ]
    )
    aucs = "AUC: `score`", "best detector's column", "EDSVM paper"
    return table(["Case", *aucs, f"Delay in steps: {RULES[0]}", *RULES[1:]], rows)


def nominal_table(results: dict[str, Nominal]) -> str:
    """Return false stops, and the share of p-values under 0.01, for each environment."""
    rows = [
        [
            name,
            *(f"{count:,} in {steps:,}" for count, steps in result.stops.values()),
            f"{result.warning_share:.1%}",
            f"{result.ood_share:.4f}",
            f"{result.ood_share_uncalibrated:.4f}",
        ]
        for name, result in results.items()
    ]
    shares = "Time warned", "`p_value` under 0.01", "the same, before `calibrate`"
    return table(["Environment", f"False stops: {RULES[0]}", *RULES[1:], *shares], rows)
