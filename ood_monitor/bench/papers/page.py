"""Bring the page on the papers up to date with the results file beside it."""

from pathlib import Path

from ood_monitor.bench.papers.cotd_tables import cotd_tables
from ood_monitor.bench.papers.edsvm_tables import edsvm_tables
from ood_monitor.bench.papers.gaps_tables import gaps_tables
from ood_monitor.bench.papers.results import read_results
from ood_monitor.bench.tables import replace_blocks
from ood_monitor.errors import MonitorError
from ood_monitor.files import atomic_output

PAGE, RESULTS = "papers.md", "results.json"


def page_text(docs: Path) -> str:
    """Return the page in the folder `docs` with its tables made anew."""
    if not (docs / PAGE).is_file():
        raise MonitorError(f"{docs / PAGE}: no such file. Give the checkout's docs folder.")
    results = read_results(docs / RESULTS)
    blocks = edsvm_tables(results["edsvm"]) | cotd_tables(results["cotd"])
    blocks |= gaps_tables(results.get("gaps", {}))
    return replace_blocks((docs / PAGE).read_text("utf-8"), blocks)


def write_page(docs: Path) -> None:
    """Rewrite the page's tables and plots."""
    from ood_monitor.bench.papers.plots import plot_aucs, plot_trade_offs  # needs matplotlib

    text, results = page_text(docs), read_results(docs / RESULTS)
    plot_aucs(results, docs / "papers-auc.png")
    plot_trade_offs(results["cotd"], docs / "papers-trade-offs.png")
    with atomic_output(docs / PAGE) as draft:
        draft.write_text(text, "utf-8")
