"""The tables of docs/findings.md."""

from collections.abc import Mapping, Sequence

from ood_monitor.bench.causes.cases import FLOOR
from ood_monitor.bench.causes.measure import Outcome
from ood_monitor.bench.tables import table

WARNING_TIME = 0.15  # seconds by which a critical stop must come before a fall
_MAIN = ("weak", "stuck", "delay", "bias", "push", "load")
_MAY_FELL = ("weak", FLOOR, "push", "load")


def cause_table(results: Mapping[str, Sequence[Outcome]]) -> str:
    """Return, for each robot and kind of fault, how the first stops were explained."""
    rows = []
    for name, outcomes in results.items():
        groups = [(kind, (kind,)) for kind in _MAIN]
        for label, kinds in (
            *groups,
            ("**all above**", _MAIN),
            ("noise", ("noise",)),
            (FLOOR, (FLOOR,)),
        ):
            runs = [each for each in outcomes if each.case.kind in kinds]
            if not runs:
                continue
            stops = [each for each in runs if each.stop]
            right, wrong = sum(each.right for each in stops), sum(each.wrong for each in stops)
            counts = [right, len(stops) - right - wrong, wrong]
            shares = [_share(count, len(stops)) for count in counts]
            named = _share(sum(each.named for each in stops), len(stops))
            located = all(each.case.signals for each in runs)
            rows.append(
                (name, label, f"{len(stops)} of {len(runs)}", *shares, named if located else "")
            )
    header = ("Robot", "Fault", "Stopped", "Right", "Unknown", "Wrong", "First signal right")
    return table(header, rows)


def severity_table(outcomes: Sequence[Outcome]) -> str:
    """Return how many falls were critical in time, and how many other runs ever were."""
    rows = []
    for label, kinds in (*((kind, (kind,)) for kind in _MAY_FELL), ("**all**", _MAY_FELL)):
        runs = [each for each in outcomes if each.case.kind in kinds]
        # How long before its fall each run was critical.
        leads = [each.fell_at - (each.critical_at or each.fell_at) for each in runs if each.fell_at]
        walked = [each.critical_at is not None for each in runs if not each.fell_at]
        in_time = f"{sum(lead >= WARNING_TIME for lead in leads)} of {len(leads)}"
        least = f"{min(leads):.2f} s" if leads else ""
        rows.append((label, in_time, least, f"{sum(walked)} of {len(walked)}"))
    in_time = f"Falls critical {WARNING_TIME} s before"
    return table(("Fault", in_time, "Least time left", "Critical, but walked on"), rows)


def _share(count: int, total: int) -> str:
    return f"{count} ({count / total:.0%})" if total else ""
