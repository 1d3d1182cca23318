"""`ood-monitor bench docs`."""

from pathlib import Path
from typing import Annotated

from typer import Argument


def command(
    folder: Annotated[Path, Argument(help="Holds papers.md and results.json.")] = Path("docs"),
) -> None:
    """Write the tables and plots of docs/papers.md from docs/results.json."""
    from ood_monitor.bench.papers.page import write_page

    write_page(folder)
