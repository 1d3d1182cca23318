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
    recordings: Annotated[
        list[Path],
        typer.Argument(help="Recordings that are new to it, healthy but for what is marked."),
    ],
    marks: nominal.Marks = None,
    false_stops_per_hour: Annotated[
        float | None, typer.Option(help="Your budget.", show_default="the model's")
    ] = None,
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
    """Say whether the model is ready to arm and, if not yet, what to do next."""
    from ood_monitor.analysis.destinations import check_outputs
    from ood_monitor.analysis.replay import Options
    from ood_monitor.evaluation.evaluate import BINS, evaluate
    from ood_monitor.evaluation.labels import label_marks
    from ood_monitor.evaluation.outcomes import Marked, check_budget
    from ood_monitor.model.folder import Model, find_model
    from ood_monitor.recordings.sources import find_recordings
    from ood_monitor.report.html import write_page
    from ood_monitor.terminal import show_progress

    if label and not faulty:
        raise MonitorError(
            "--label marks the faults in the recordings of --faulty. Give those too."
        )
    loaded, msg_paths = Model.load(model), msg_path or ()
    budget = check_budget(false_stops_per_hour, loaded)
    found = find_recordings(recordings, loaded.description)
    faults = find_recordings(faulty, loaded.description) if faulty else []
    check_outputs({"--html": html}, [*found, *faults], find_model(model))
    named = {each.path.resolve() for each in faults}
    found = [each for each in found if each.path.resolve() not in named]
    healthy = Marked.read(found, Options(start, end, msg_paths=msg_paths, bins=BINS), marks, skip)
    staged = Marked.read(faults, Options(msg_paths=msg_paths, bins=BINS), marks, None)
    for each in staged.recordings:
        if label or not staged.marks.get(str(each.path)):
            staged.marks[str(each.path)] = label_marks(each, label, loaded, msg_paths)
    with show_progress() as report:
        answer = evaluate(loaded, [healthy, staged], budget, report)
    answer.notes[:0] = nominal.unused_marks(marks)
    if html:
        write_page(html, "evaluation.html", found=answer)
    steps = (f"Next: {step}" for step in answer.next_steps())
    lines = [*answer.findings(), *steps, f"Answer: {answer.answer}"]
    typer.echo(json.dumps(answer.as_json()) if as_json else "\n".join(map(printable, lines)))
