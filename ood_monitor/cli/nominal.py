"""What commands that take nominal recordings share: options, reading, and writing the model."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from ood_monitor.model.folder import Model
    from ood_monitor.recordings.dataset import Dataset
    from ood_monitor.robot.description import Description

Recordings = Annotated[
    list[Path],
    typer.Argument(help="Recordings of the robot behaving well. DATASET@0-79 chooses episodes."),
]
Output = Annotated[Path, typer.Option("--output", "-o", help="The model folder to write.")]
Start = Annotated[float | None, typer.Option(help="Skip so many seconds of each recording.")]
End = Annotated[float | None, typer.Option(help="Read each recording up to this second.")]
MsgPaths = Annotated[
    list[Path] | None, typer.Option(help="A folder of .msg files that the bags lack.")
]
Skips = Annotated[
    list[str] | None,
    typer.Option(
        "--skip", metavar="FILE:START-END", help="Leave out these seconds. May be repeated."
    ),
]
IncludeUnusual = Annotated[
    bool,
    typer.Option("--include-unusual", help="Let stretches unlike the rest set the limits too."),
]
Marks = Annotated[Path | None, typer.Option(help="The marks.yaml that `review` wrote.")]
BUDGET_HELP = "The budget: all detectors together stop a healthy robot at most this often."


def read(
    recordings: Sequence[Path],
    description: "Description | None",
    skips: Sequence[str] | None,
    **options: Any,
) -> "Dataset":
    """Do `load_or_propose` with its `options`, leave out `skips`, and shorten the names."""
    from ood_monitor.proposal.propose import load_or_propose
    from ood_monitor.training.stretches import Stretch, leave_out, without_folders

    stretches = [Stretch.parse(text) for text in skips or ()]
    data = load_or_propose(recordings, description, **options)
    return without_folders(leave_out(data, stretches), recordings)


def unused_marks(marks: Path | None) -> list[str]:
    """Return a reminder if the review's file is here, but was not given."""
    forgotten = not marks and Path("marks.yaml").is_file()
    return ["marks.yaml was not read. To use it, give --marks marks.yaml."] * forgotten


def check_output(folder: Path) -> None:
    """Refuse a folder that the model could not be written to."""
    from ood_monitor.model.folder import check_replaceable
    from ood_monitor.recordings.destination import check_writable

    check_writable("-o", folder)
    check_replaceable(folder)


def print_summary(model: "Model") -> None:
    """Describe `model` on standard output."""
    from ood_monitor.model.summary import describe

    for paragraph in describe(model):
        typer.echo(paragraph)


def deliver(model: "Model", folder: Path) -> None:
    """Write `model` and its page, and say what it rests on."""
    from ood_monitor.model.folder import PAGE
    from ood_monitor.report.model_page import write_model_page

    model.save(folder)
    write_model_page(folder / PAGE, model)
    print_summary(model)
    typer.echo(f"Wrote {folder}. Its calibration is shown in {folder / PAGE}.")
