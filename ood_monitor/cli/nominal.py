"""What `train` and `calibrate` share: their options, and writing and describing the result."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from ood_monitor.model.folder import Model

Recordings = Annotated[
    list[Path], typer.Argument(help="Bags, CSVs or .npz files of the robot behaving well.")
]
Output = Annotated[Path, typer.Option("--output", "-o", help="The model folder to write.")]
Start = Annotated[float | None, typer.Option(help="Skip so many seconds of each recording.")]
End = Annotated[float | None, typer.Option(help="Read each recording up to this second.")]
MsgPaths = Annotated[
    list[Path] | None, typer.Option(help="A folder of .msg files that the bags lack.")
]
BUDGET_HELP = "The budget: all detectors together stop a healthy robot at most this often."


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
