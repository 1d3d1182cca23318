"""The `ood-monitor` command. Each module in `commands/` adds its `command`."""

import sys
from importlib import import_module
from itertools import takewhile
from pathlib import Path

import typer

from ood_monitor.cli.failure import exit_on_error

app = typer.Typer(
    help="Stop a robot when it no longer behaves as it did in its recordings.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
for _file in sorted(Path(__file__).parent.glob("commands/[a-z]*.py")):
    _module = import_module(f"{__package__}.commands.{_file.stem}")
    app.command(_file.stem, cls=getattr(_module, "Command", None))(_module.command)


def main() -> None:
    """Run the command line. Bad input gives one message and exit status 2."""
    # rclpy reads its own arguments from sys.argv.
    words = list(takewhile(lambda word: word != "--ros-args", sys.argv[1:]))
    with exit_on_error():
        app(args=words, prog_name="ood-monitor")
