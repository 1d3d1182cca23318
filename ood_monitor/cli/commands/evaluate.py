"""`ood-monitor evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from ood_monitor.cli import nominal
from ood_monitor.errors import MonitorError, printable


class Command(TyperCommand):
    """Lets `--faulty` take every word up to the next option, as a shell's glob needs."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Repeat `--faulty` before each further recording."""
        words: list[str] = []
        option = ""
        for word in args:
            if word.startswith("-"):
                option = word.partition("=")[0]
            elif option == "--faulty" and words[-1] != option:
                words.append(option)
            words.append(word)
        return super().parse_args(ctx, words)


def command(
    model: Annotated[str, typer.Argument(help="A model folder, or a shipped model's name.")],
    healthy: Annotated[
        list[Path],
        typer.Argument(
            help="Healthy recordings that training did not use; DATASET@0-79 chooses episodes."
        ),
    ],
    faulty: Annotated[
        list[Path] | None, typer.Option(metavar="RECORDING...", help="Recordings of real faults.")
    ] = None,
    label: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="What marks the fault in those: a column, an array, or a bag's TOPIC:FIELD.",
            show_default="faulty throughout",
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    html: Annotated[Path | None, typer.Option(help="Write a page that works offline.")] = None,
    skip: nominal.Skips = None,
    start: nominal.Start = None,
    end: nominal.End = None,
    msg_path: nominal.MsgPaths = None,
) -> None:
    """Say what a model can see: its false stops, and the smallest fault on each signal."""
    from ood_monitor.analysis.outputs import check_outputs
    from ood_monitor.evaluation.evaluate import evaluate
    from ood_monitor.evaluation.output import as_json as to_json
    from ood_monitor.evaluation.output import as_lines, write_evaluation_page
    from ood_monitor.model.folder import Model, find_model
    from ood_monitor.recordings.sources import find_recordings
    from ood_monitor.terminal import show_progress

    if label and not faulty:
        raise MonitorError(
            "--label marks the faults in the recordings of --faulty. Give those too."
        )
    loaded, msg_paths = Model.load(model), msg_path or ()
    faults = find_recordings(faulty, loaded.description) if faulty else []
    inputs = [*find_recordings(healthy, loaded.description), *faults]
    check_outputs({"--html": html}, inputs, find_model(model))
    with show_progress() as report:
        data = nominal.read(
            healthy,
            loaded.description,
            skip,
            layout=loaded.layout,
            start=start,
            end=end,
            msg_paths=msg_paths,
            report=report,
        )
        found = evaluate(loaded, data, faults, label, msg_paths, report)
    if html:
        write_evaluation_page(html, found)
    typer.echo(
        json.dumps(to_json(found))
        if as_json
        else "\n".join(map(printable, as_lines(found))).rstrip()
    )
