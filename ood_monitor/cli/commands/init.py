"""`ood-monitor init`."""

import shlex
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from ood_monitor.errors import MonitorError, printable


def command(
    recordings: Annotated[
        list[Path],
        typer.Argument(
            metavar="RECORDING...", help="Healthy runs: bags, logs, tables or a data set."
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The description to write.")
    ] = Path("robot.yaml"),
    rate: Annotated[
        float | None, typer.Option(help="Transitions a second. Default: from the recording.")
    ] = None,
    msg_path: Annotated[
        list[Path] | None, typer.Option(help="A folder of .msg files that the bag does not hold.")
    ] = None,
) -> None:
    """Propose a robot description from recordings."""
    from ood_monitor.files import atomic_output
    from ood_monitor.model.folder import DESCRIPTION, MANIFEST
    from ood_monitor.proposal.propose import TrialError, propose
    from ood_monitor.recordings.dataset import check_rate
    from ood_monitor.recordings.destination import check_text_file
    from ood_monitor.recordings.sources import find_recordings
    from ood_monitor.terminal import show_progress

    found = find_recordings(recordings)
    if output.resolve() in {file.resolve() for each in found for file in (each.path, *each.files)}:
        raise MonitorError(f"{output}: that is a recording. Choose another path for -o.")
    check_text_file("-o", output)
    if output.name == DESCRIPTION and output.with_name(MANIFEST).exists():
        raise MonitorError(f"-o {output}: that would change a model. Choose another path.")
    check_rate(rate)
    try:
        with show_progress() as report:
            proposal = propose(found, rate, msg_path or (), report)
    except TrialError as error:
        typer.echo(error.text)
        raise
    with atomic_output(output) as draft:
        draft.write_text(proposal.text, encoding="utf-8")
        if output.is_file() and output.read_bytes() != draft.read_bytes():  # it may hold edits
            names = (output.with_name(f"{output.name}.bak{n or ''}") for n in count())
            backup = next(name for name in names if not name.exists())
            backup.write_bytes(output.read_bytes())
            typer.echo(printable(f"The previous {output} is now {backup}."))
    typer.echo(proposal.text)
    for note in proposal.notes:
        typer.echo(f"note: {note}")
    typer.echo(printable(f"Wrote {output}: {proposal.summary}"))
    options: list[str | Path] = [part for path in msg_path or () for part in ("--msg-path", path)]
    options += ["--rate", str(rate)] if rate and found[0].kind == "arrays" else []
    train = ["ood-monitor", "train", *recordings, "--config", output, *options, "-o", "model"]
    typer.echo(printable(f"Check it, then: {shlex.join(map(str, train))}"))
