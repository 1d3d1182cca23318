"""The latch on disk: a stop outlives its process, as a file that exists until a reset."""

import json
import os
from pathlib import Path

from ood_monitor.safety.states import Cause, critical
from ood_monitor.scoring.finding import CRITICAL, Finding


class Latch:
    """`stop` is the stored stop, if any. `problem` describes a failed write or removal."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.stop = self._read()
        self.problem = ""

    def set(self, stop: Finding) -> None:
        """Store a stop, with as much of its explanation as is known."""
        self.stop = stop
        self.save()

    def clear(self) -> None:
        """Release the stop."""
        self.stop = None
        self.save()

    def save(self) -> None:
        """Make the file agree with `stop`."""
        try:
            if self.stop:
                self._write(self.stop)
            else:
                self.path.unlink(missing_ok=True)
            self.problem = ""
        except OSError as error:
            verb, risk = ("write", "may clear") if self.stop else ("remove", "may restore")
            self.problem = (
                f"Cannot {verb} {self.path} ({error.strerror}), so a restart {risk} the stop."
            )

    def _write(self, stop: Finding) -> None:
        detail, kind, signals, _ = stop.known
        # Not atomic on purpose: a partly written file, as after a power cut, still means STOPPED.
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("w", encoding="utf-8") as file:
            json.dump(
                {"cause": stop.cause, "detail": detail, "kind": kind, "signals": signals}, file
            )
            file.flush()
            os.fsync(file.fileno())
        folder = os.open(self.path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)

    def _read(self) -> Finding | None:
        try:
            saved = json.loads(self.path.read_text(encoding="utf-8"))
            # A restored stop is always critical, because the robot has gone unwatched since.
            return Finding.restore(
                saved | {"cause": Cause(saved["cause"]).value, "severity": CRITICAL}
            )
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError, LookupError, TypeError):
            detail = f"The latch file {self.path} is unreadable. Check the robot, then reset."
            return critical(Cause.ERROR, detail)
