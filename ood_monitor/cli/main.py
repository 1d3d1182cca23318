"""The `ood-monitor` command: each module in `commands/` and `suites/` adds its `command`."""

import pkgutil
import sys
import traceback
from importlib import import_module
from itertools import takewhile
from types import ModuleType
from typing import NoReturn

import typer

from ood_monitor.cli import commands, suites
from ood_monitor.errors import MonitorError

_ROS = (
    "This command needs ROS 2 and this package's messages. Build the package with colcon and "
    "source the workspace or, on Linux x86_64 with a C++ compiler, install the `ros` extra."
)
_ROS_MESSAGES = ("_msgs", "_srvs", "_interfaces")
_EXTRAS = {
    "train": ("torch", "sklearn", "optuna", "onnx"),
    "sim": ("gymnasium", "mujoco", "Box2D", "pygame"),
    "cluster": ("dask", "distributed"),
    "bench": ("tsfresh", "online_cp", "matplotlib", "psutil"),
}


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
    try:
        app(args=words, prog_name="ood-monitor")
    except MonitorError as error:
        _fail(str(error))
    except ModuleNotFoundError as error:
        _fail(_remedy(error))
    except Exception:  # Python's own status of 1 would read as a stop
        traceback.print_exc()
        _fail("that is a fault in ood_monitor. Please report it, with the lines above.")


def _remedy(error: ModuleNotFoundError) -> str:
    name = error.name or ""
    if (
        name == "ood_monitor.msg"
        or name.startswith(("rcl", "rosidl"))
        or name.endswith(_ROS_MESSAGES)
    ):
        return f"`{name}` is missing. {_ROS}"
    for extra, modules in _EXTRAS.items():
        if name.partition(".")[0] in modules:
            return f'`{name}` is missing. From the checkout, run: pip install ".[{extra}]"'
    return f"`{name}` is missing. Install this package's dependencies with pip."


def _fail(message: str) -> NoReturn:
    typer.echo(f"error: {message}", err=True)
    sys.exit(2)
