"""The stop that outlives the process: a file that exists until a reset."""

import json
import os
from pathlib import Path

CAUSES = ("ood", "drift", "stale", "invalid", "error")


class Latch:
    """`stop` is the latched (cause, detail), if any. `problem` says what the disk refused."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.stop = self._read()
        self.problem = ""

    def set(self, cause: str, detail: str) -> None:
        """Latch a stop."""
        self.stop = (cause, detail)
        self.save()

    def clear(self) -> None:
        """Release the stop."""
        self.stop = None
        self.save()

    def save(self) -> None:
        """Make the file agree with `stop`."""
        try:
            if self.stop:
                self._write(*self.stop)
            else:
                self.path.unlink(missing_ok=True)
            self.problem = ""
        except OSError as error:
            verb, risk = ("write", "may clear") if self.stop else ("remove", "may restore")
            self.problem = (
                f"Cannot {verb} {self.path} ({error.strerror}), so a restart {risk} the stop."
            )

    def _write(self, cause: str, detail: str) -> None:
        # Not atomic on purpose: what a full disk or a power cut leaves of it still means STOPPED.
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("w", encoding="utf-8") as file:
            json.dump({"cause": cause, "detail": detail}, file)
            file.flush()
            os.fsync(file.fileno())
        folder = os.open(self.path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)

    def _read(self) -> tuple[str, str] | None:
        try:
            saved = json.loads(self.path.read_text(encoding="utf-8"))
            if saved["cause"] in CAUSES:
                return saved["cause"], str(saved["detail"])
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError, LookupError, TypeError):
            pass
        return "error", f"The latch file {self.path} is unreadable. Check the robot, then reset."
