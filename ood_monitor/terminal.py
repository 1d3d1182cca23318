"""Progress bars on a terminal, and one line a stage anywhere else."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from ood_monitor.errors import printable
from ood_monitor.progress import Report


@contextmanager
def show_progress() -> Iterator[Report]:
    """Yield a `Report` that draws on standard error."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    label = TextColumn("{task.description}", markup=False)
    columns = (label, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    bars = Progress(*columns, console=console, disable=not console.is_terminal)
    tasks = {}

    def report(stage: str, done: float, total: float) -> None:
        if stage not in tasks:
            tasks[stage] = bars.add_task(printable(stage))
            if bars.disable:
                console.print(printable(stage), soft_wrap=True)
        bars.update(tasks[stage], completed=done, total=total)

    with bars:
        yield report
