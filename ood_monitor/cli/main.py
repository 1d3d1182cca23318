"""The `ood-monitor` command: each module in `commands/` and `suites/` adds its `command`."""

import pkgutil
import sys
from importlib import import_module
from itertools import takewhile
from types import ModuleType

import typer

from ood_monitor.cli import commands, suites
from ood_monitor.cli.failure import exit_on_error


def _group(package: ModuleType, summary: str) -> typer.Typer:
    group = typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    for module in pkgutil.iter_modules(package.__path__):
        group.command(module.name)(import_module(f"{package.__name__}.{module.name}").command)
    return group


app = _group(commands, "Stop a robot when it no longer behaves as it did in its recordings.")
app.add_typer(_group(suites, "Measure detection, speed and safety."), name="bench")


def main() -> None:
    """Run the command line. Bad input gives one message and exit status 2."""
    # rclpy reads its own arguments from sys.argv.
    words = list(takewhile(lambda word: word != "--ros-args", sys.argv[1:]))
    with exit_on_error():
        app(args=words, prog_name="ood-monitor")
