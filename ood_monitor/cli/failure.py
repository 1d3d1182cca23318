"""How every executable ends on an error: one message, and exit status 2."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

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
}


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Explain bad input and missing libraries. Imports belong inside it."""
    try:
        yield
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
    sys.stderr.write(f"error: {message}\n")
    sys.exit(2)
