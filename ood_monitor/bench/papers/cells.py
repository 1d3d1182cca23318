"""What both papers' tables share: a figure beside the paper's, and who is first."""

from collections.abc import Mapping, Sequence
from typing import Any

from ood_monitor.bench.papers.names import LABELS, MONITOR
from ood_monitor.bench.tables import table, with_interval

Figures = Mapping[str, Any]
Estimates = Mapping[str, Sequence[float]]  # (value, low, high) by method


def cell(estimate: Sequence[float] | None, published: str = "", digits: int = 2) -> str:
    """Write our figure and its interval, then the paper's in italics."""
    ours = with_interval(estimate, digits) if estimate else "not run"
    return f"{ours} *{published}*" if published else ours


def captioned(caption: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Return a table under its caption."""
    return f"{caption}\n\n{table(header, rows)}"


def standing(contests: Mapping[str, Estimates]) -> str:
    """Say where the monitor is first, tied (the intervals meet) or behind, by each cell's name."""
    first, tied, behind = 0, [], []
    for name, estimates in contests.items():
        rivals = {method: each for method, each in estimates.items() if method != MONITOR}
        if MONITOR not in estimates or not rivals:
            continue
        (value, _, high), best = estimates[MONITOR], max(rivals, key=lambda each: rivals[each][0])
        if winners := [LABELS[method] for method, (_, low, _) in rivals.items() if low > high]:
            behind.append(f"{name} ({', '.join(winners)})")
        elif rivals[best][0] > value:
            tied.append(f"{name} ({LABELS[best]})")
        else:
            first += 1
    return "\n".join(
        (
            f"- The default monitor has the highest AUC, alone or not, in {first} of "
            f"{first + len(tied) + len(behind)} cells.",
            f"- Lower, but the intervals meet: {'; '.join(tied) or 'none'}.",
            f"- Behind: {'; '.join(behind) or 'none'}.",
        )
    )


def size_table(results: Figures, columns: Mapping[str, str]) -> str:
    """Return what was run in each environment. `columns` are the paper's own sizes, by key."""
    columns = {**columns, "training_steps": "Training steps", "effort": "Effort", "seed": "Seed"}
    rows = []
    for name, result in results.items():
        size = result["size"]
        policy = f"{'shipped' if size['shipped_policy'] else 'given'}, `{size['policy']}`"
        rows.append([LABELS[name], *(f"{size[key]:,}" for key in columns), policy])
    return table(["Environment", *columns.values(), "Policy, SHA-256"], rows)
