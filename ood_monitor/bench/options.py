"""What `bench edsvm` and `bench cotd` share."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, echo

from ood_monitor.progress import Report

if TYPE_CHECKING:
    from ood_monitor.bench.papers.study import Study

CACHE = Path("~/.cache/ood_monitor/bench")
TRAINING_STEPS, QUICK_TRAINING_STEPS, QUICK_EFFORT = 20_000, 4000, 0.15

Environments = Annotated[
    list[str] | None, Argument(metavar="[ENV]...", help="Default: all of the paper's.")
]
Policies = Annotated[
    Path | None,
    Option(exists=True, file_okay=False, help="A folder of <Gymnasium id>.onnx; default: ours."),
]
Quick = Annotated[bool, Option("--quick", help="Small sizes: minutes instead of hours.")]
Seed = Annotated[int, Option(min=0, help="The same seed, the same figures.")]
Methods = Annotated[list[str] | None, Option(help="Only these, with commas.")]
Redo = Annotated[list[str] | None, Option(help="Measure these methods again, though cached.")]
Cache = Annotated[Path, Option(file_okay=False, help="Finished work is kept and reused here.")]
Results = Annotated[
    Path | None, Option(dir_okay=False, help="Add the figures to this JSON file too.")
]
TrainingSteps = Annotated[int | None, Option(min=400, max=10**6, help="Default: 20000.")]
Effort = Annotated[
    float | None, Option(min=0.01, max=100, help="Scales the networks' training; default: 1.")
]


def run_studies(
    studies: Sequence["Study"],
    measure: Callable[["Study", Report], dict[str, Any]],
    tables: Callable[[dict[str, Any]], dict[str, str]],
    results: Path | None,
) -> None:
    """Measure each study, saving as it ends, and print the tables."""
    from threadpoolctl import threadpool_limits

    from ood_monitor.bench.papers.results import add_results, read_results
    from ood_monitor.terminal import show_progress

    if results and results.exists():
        read_results(results)  # refuse another kind of file now, not after hours
    figures = {}
    with show_progress() as report, threadpool_limits(1):  # sums depend on the number of threads
        for study in studies:
            figures[study.name] = measure(study, report)
            if results:
                add_results(results, study.paper, study.name, figures[study.name])
    echo("\n\n".join(tables(figures).values()))
