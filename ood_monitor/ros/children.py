"""Nodes as child processes, for the demo and the benchmarks, apart from any robot's topics."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event
from typing import Any

from rclpy.node import Node

from ood_monitor.errors import MonitorError
from ood_monitor.ros.process import ros_session

_GYM_TOPICS = ("gym/state", "gym/action")


class Child(subprocess.Popen[bytes]):
    """`python -m WORDS`, run in the folder of `log`, which takes its output."""

    def __init__(self, words: Sequence[str], log: Path) -> None:
        self._log = log
        with log.open("wb") as file:
            # Set `cwd`: in a checkout, `-m` would find the source, which lacks the messages.
            command = [sys.executable, "-m", *words]
            super().__init__(command, stdout=file, stderr=file, cwd=log.parent)

    @property
    def last_line(self) -> str:
        """What the child said last."""
        return self._log.read_text(errors="replace").strip().rpartition("\n")[2]

    def check(self) -> None:
        """Raise with the child's last line of output if it has ended."""
        if self.poll() is not None:
            words = self.last_line.removeprefix("error: ")
            raise MonitorError(words or f"A node ended with status {self.returncode}.")

    def end(self) -> None:
        """Ask the child to end, and wait until it has."""
        self.send_signal(signal.SIGCONT)
        self.terminate()
        try:
            self.wait(10)
        except subprocess.TimeoutExpired:
            self.kill()
            self.wait()


class Sandbox:
    """A namespace and a folder of this process's own, and a `node` in that namespace."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._started = 0
        self.interrupted: Event = stack.enter_context(ros_session([]))
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ood_monitor_")))
        self.namespace = f"/sandbox_{os.getpid()}"
        self.node = Node("observer", namespace=self.namespace, start_parameter_services=False)
        stack.callback(self.node.destroy_node)

    def start(self, *words: str, **parameters: Any) -> Child:
        """Start `python -m WORDS` in the namespace. It ends with the sandbox at the latest."""
        arguments = ["--ros-args", "--disable-external-lib-logs", "-r", f"__ns:={self.namespace}"]
        for topic in _GYM_TOPICS:
            arguments += ["-r", f"/{topic}:={topic}"]
        for name, value in parameters.items():
            arguments += ["-p", f"{name}:={value}"]
        self._started += 1
        child = Child([*words, *arguments], self.folder / f"{self._started}.log")
        self._stack.callback(child.end)
        return child

    def start_monitor(self, model: str, **parameters: Any) -> Child:
        """Start a monitor that finds no latch and leaves none."""
        state_dir = self.folder / f"state_{self._started}"
        return self.start("ood_monitor", "run", model, state_dir=state_dir, **parameters)


@contextmanager
def sandbox() -> Iterator[Sandbox]:
    """Yield a `Sandbox`. Its "go" can never reach a real robot's gate."""
    os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    with ExitStack() as stack:
        yield Sandbox(stack)
