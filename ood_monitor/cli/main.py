"""The `ood-monitor` command. A module adds its `command`: in `commands/`, or beside its suite."""

import sys
from importlib import import_module
from itertools import takewhile
from pathlib import Path

import typer

from ood_monitor.cli.failure import exit_on_error

_PACKAGE = Path(__file__).parents[1]


def _group(pattern: str, summary: str) -> typer.Typer:
    group = typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    for file in sorted(_PACKAGE.glob(pattern)):
        name = file.parent.name if file.stem == "command" else file.stem.removesuffix("_command")
        module = ".".join(file.relative_to(_PACKAGE.parent).with_suffix("").parts)
        found = import_module(module)
        group.command(name, cls=getattr(found, "Command", None))(found.command)
    return group


app = _group(
    "cli/commands/[a-z]*.py", "Stop a robot when it no longer behaves as it did in its recordings."
)
app.add_typer(_group("bench/*/*command.py", "Measure detection, speed and safety."), name="bench")


def main() -> None:
    """Run the command line. Bad input gives one message and exit status 2."""
    # rclpy reads its own arguments from sys.argv.
    words = list(takewhile(lambda word: word != "--ros-args", sys.argv[1:]))
    with exit_on_error():
        app(args=words, prog_name="ood-monitor")
