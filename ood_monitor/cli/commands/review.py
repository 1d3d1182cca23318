"""`ood-monitor review`."""

import shlex
import sys
import webbrowser
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Annotated

import typer

from ood_monitor.cli import nominal
from ood_monitor.errors import MonitorError, printable


def command(
    model: Annotated[str, typer.Argument(help="A model folder, or a shipped model's name.")],
    recordings: Annotated[
        list[Path], typer.Argument(help="Shadow recordings; DATASET@0-79 chooses episodes.")
    ],
    marks: Annotated[Path, typer.Option(help="Where the marks are kept.")] = Path("marks.yaml"),
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 0,
    jobs: Annotated[int, typer.Option(min=1, help="Recordings to replay at once.")] = 1,
    msg_path: nominal.MsgPaths = None,
) -> None:
    """Show what was flagged in the browser, worst first, and mark each as a fault or as fine."""
    from ood_monitor.analysis.fleet import analyze_all
    from ood_monitor.analysis.output import first_of
    from ood_monitor.analysis.replay import Job, Options
    from ood_monitor.model.folder import Model
    from ood_monitor.recordings.destination import check_writable
    from ood_monitor.recordings.sources import find_recordings
    from ood_monitor.review.marks import Names, read_marks
    from ood_monitor.review.server import Server
    from ood_monitor.review.session import POINTS, Session
    from ood_monitor.terminal import show_progress

    loaded = Model.load(model)
    found = find_recordings(recordings, loaded.description)
    check_writable("--marks", marks.resolve())
    Names(found, marks).assign(read_marks(marks) if marks.exists() else [])  # before the wait
    options = Options(msg_paths=msg_path or (), bins=POINTS)
    with show_progress() as report:
        planned = [Job(str(each.path), each) for each in found]
        results = analyze_all(planned, loaded, options, processes=jobs, report=report)
    errors = [f"{result.path}: {result.error}" for result in results if result.error]
    if not (read := [pair for pair in zip(found, results, strict=True) if not pair[1].error]):
        raise MonitorError(errors[0])
    marks.parent.mkdir(parents=True, exist_ok=True)
    marks.touch()  # the next command reads it, even with nothing to mark
    session = Session(loaded, read, marks, options.msg_paths)
    words = ["calibrate", model, *map(str, recordings), "--marks", str(marks)]
    words += [word for path in options.msg_paths for word in ("--msg-path", str(path))]
    words += [] if Path(model).is_dir() else ["-o", f"{Path(model).name}-calibrated"]
    following = f"ood-monitor {shlex.join(words)}"
    with Server(session, port, next=following, errors=errors[:5]) as server:
        ranked = [f"{item.result.path}: {item.strangeness:.2f}" for item in session.ranked]
        lines = [f"Not shown: {error}" for error in errors]
        lines += ["Most unusual first (about 1 is as in training):", *first_of(ranked, "the page")]
        lines.append(f"Open {server.url} to review. Marks are saved to {marks}. Ctrl-C ends it.")
        typer.echo("\n".join(map(printable, lines)))
        if sys.stdout.isatty():
            Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        with suppress(KeyboardInterrupt):
            server.serve_forever()
    typer.echo(printable(f"Next: {following}"))
