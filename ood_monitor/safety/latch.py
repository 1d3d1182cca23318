"""What a monitor keeps on disk, so that a stop outlives its process.

`latch.json` exists from a stop until its reset, and `resets.jsonl` has a line for each reset. A
running monitor also holds a lock on a marker file that names this boot, and removes the file when
it ends in good order. So an unlocked marker from this boot means that a monitor died. One from an
earlier boot means only that the robot was switched off, which is no fault.
"""

import json
import logging
import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import IO, Any

from ood_monitor.errors import MonitorError
from ood_monitor.safety.states import Cause
from ood_monitor.scoring.finding import CRITICAL, DEGRADED, Explanation, Finding

_BOOT = Path("/proc/sys/kernel/random/boot_id")
_MARKER = "active-"
_DIED = (
    "The last monitor died while it was active, and its evidence is lost. "
    "Find out why, check the robot, then reset."
)


class Latch:
    """`stop` is the stop in force, if any. `problem` describes a write that failed.

    Writes are made in order by a thread of their own, so a slow disk delays no heartbeat.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / "latch.json"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryFile("w", dir=folder) as probe:
                _store(probe, "probe")
        except OSError as error:
            raise MonitorError(
                f"Cannot write in {folder} ({error.strerror}), so a restart would lose a stop. "
                "Set `state_dir` to a folder that can be written."
            ) from error
        self.stop = self._read()
        self.problem = ""
        self._boot = _BOOT.read_text() if _BOOT.exists() else "any boot"
        self._marker: IO[str] | None = None
        self._resets: list[str] = []  # lines that are not on disk yet
        self._writer = ThreadPoolExecutor(1, "latch")

    def set(self, stop: Finding) -> None:
        """Store a stop, with as much of its explanation as is known."""
        self.stop = stop
        self.save()

    def clear(self, reason: str) -> None:
        """Release the stop, and log that."""
        now = datetime.now(timezone.utc).isoformat(timespec="seconds")
        entry = {"time": now, "reason": reason, "stop": self.stop and _facts(self.stop)}
        self._resets.append(json.dumps(entry) + "\n")
        self.stop = None
        self.save()

    def save(self) -> None:
        """Make the files agree, soon."""
        self._writer.submit(self._write)

    def later(self, write: Callable[[], None]) -> None:
        """Do another write, in turn with ours. Its failure is logged."""

        def attempt() -> None:
            try:
                write()
            except Exception as error:  # the thread would swallow it
                logging.getLogger(__name__).error("%s", error)

        self._writer.submit(attempt)

    def flush(self) -> None:
        """Wait for the disk."""
        self._writer.submit(self._write).result()

    def begin(self) -> None:
        """Mark this monitor as running. If an earlier one died, that is a stop."""
        import fcntl  # Windows has none, and there only Python's `Monitor` runs

        for path in self.folder.glob(f"{_MARKER}*"):
            with suppress(OSError), path.open(errors="replace") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)  # refused while its monitor lives
                if file.read() == self._boot and not self.stop:
                    self.stop = _own_fault(_DIED)
                    self.flush()
                if not self.problem:
                    path.unlink()
        try:
            descriptor, name = tempfile.mkstemp(dir=self.folder, prefix=_MARKER)
            os.close(descriptor)
            self._marker = Path(name).open("w")  # noqa: SIM115 - the lock lasts while it is open
            fcntl.flock(self._marker, fcntl.LOCK_EX)
            _store(self._marker, self._boot)
        except OSError as error:
            raise MonitorError(f"Cannot write in {self.folder} ({error.strerror}).") from error

    def end(self) -> None:
        """Mark this monitor's orderly end. If its stop is not on disk, the marker stays instead."""
        marker, self._marker = self._marker, None
        if marker:
            self.flush()
            with suppress(OSError), marker:
                if not (self.stop and self.problem):
                    Path(marker.name).unlink()

    def _write(self) -> None:
        try:
            if stop := self.stop:
                # Not atomic on purpose: a file that a power cut leaves partly written is a stop.
                with self.path.open("w", encoding="utf-8") as file:
                    _store(file, json.dumps(_facts(stop)))
            else:
                self.path.unlink(missing_ok=True)
            while self._resets:
                with (self.folder / "resets.jsonl").open("a", encoding="utf-8") as file:
                    _store(file, self._resets[0])
                del self._resets[0]
            if os.name == "posix":
                folder = os.open(self.folder, os.O_RDONLY)
                try:
                    os.fsync(folder)
                finally:
                    os.close(folder)
            self.problem = ""
        except OSError as error:
            self.problem = f"Cannot update {self.path} or its log of resets ({error.strerror})."

    def _read(self) -> Finding | None:
        try:
            saved = json.loads(self.path.read_text(encoding="utf-8"))
            cause = Cause(saved["cause"])
            # Earlier releases stored no severity.
            severity = CRITICAL if cause in (Cause.OOD, Cause.DRIFT, Cause.LIMIT) else DEGRADED
            return Finding.restore({"severity": severity} | saved)
        except FileNotFoundError:
            return None
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return _own_fault(f"{self.path} is unreadable. Check the robot, then reset.")


def _own_fault(detail: str) -> Finding:
    """Return a stop that is no evidence about the robot, and so must not be drastic."""
    return Finding(Cause.ERROR.value, DEGRADED, Explanation(detail))


def _facts(stop: Finding) -> dict[str, Any]:
    detail, kind, signals, _ = stop.known
    facts = {"cause": stop.cause, "severity": stop.severity, "detail": detail}
    return facts | {"kind": kind, "signals": signals}


def _store(file: IO[str], text: str) -> None:
    file.write(text)
    file.flush()
    os.fsync(file.fileno())
