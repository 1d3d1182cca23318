"""Notices a monitor that died while it was active, and so lost its evidence.

An active monitor holds a lock on a file that names this boot, and removes the file when it ends in
good order. An unlocked file from this boot therefore means that a monitor died. A file from an
earlier boot means only that the robot was switched off, which is no fault.
"""

import fcntl
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

from ood_monitor.safety.latch import Latch
from ood_monitor.safety.states import Cause, critical

_BOOT = Path("/proc/sys/kernel/random/boot_id")
_PREFIX = "active-"
_DIED = (
    "The last monitor died while it was active, and its evidence is lost. "
    "Find out why, check the robot, then reset."
)


class Presence:
    """Keeps the marker file, in the folder of `latch`. `problem` describes a failed write."""

    def __init__(self, latch: Latch) -> None:
        self._latch, self._folder = latch, latch.path.parent
        self._boot = _BOOT.read_text() if _BOOT.exists() else "any boot"
        self._file: IO[str] | None = None
        self.problem = ""

    def latch_deaths(self) -> None:
        """Latch an error if an earlier monitor died in this boot, and clear its traces."""
        for path in self._folder.glob(f"{_PREFIX}*"):
            with suppress(OSError), path.open(errors="replace") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)  # refused while its monitor lives
                if file.read() == self._boot and not self._latch.stop:
                    self._latch.set(critical(Cause.ERROR, _DIED))
                if not self._latch.problem:
                    path.unlink()

    def begin(self) -> None:
        """Mark this monitor as active."""
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._file = file = tempfile.NamedTemporaryFile(  # noqa: SIM115
                "w", dir=self._folder, prefix=_PREFIX, delete=False
            )
            fcntl.flock(file, fcntl.LOCK_EX)
            file.write(self._boot)
            file.flush()
        except OSError as error:
            self.problem = (
                f"Cannot write in {self._folder} ({error.strerror}), so a restart will not notice "
                "if this monitor dies."
            )

    def end(self) -> None:
        """Mark its orderly end."""
        file, self._file, self.problem = self._file, None, ""
        if file:
            with suppress(OSError), file:
                Path(file.name).unlink()
