"""Atomic output: a reader sees the old file or folder or the new one, never half of one."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ood_monitor.errors import MonitorError


@contextmanager
def atomic_output(target: Path) -> Iterator[Path]:
    """Yield a path to create, as a file or a folder; on success it replaces `target`.

    An existing folder is replaced whole, so the caller checks that it may be.
    """
    try:
        check_plain(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".writing-") as scratch:
            draft = Path(scratch, target.name)
            yield draft
            _flush(draft)
            _move_over(draft, target)
    except OSError as error:
        reason = error.strerror or error
        raise MonitorError(f"{target}: cannot write it ({reason}). Choose another path.") from error


def check_plain(target: Path, option: str = "") -> None:
    """Refuse a device or a link to a file: a rename would replace it, not write to it."""
    if not target.is_dir() and (target.is_symlink() or (target.exists() and not target.is_file())):
        message = f"{option} {target}: that is a device or a link. Give a plain path."
        raise MonitorError(message.lstrip())


def _flush(draft: Path) -> None:
    for path in (draft, *draft.rglob("*")):
        if path.is_file():
            with path.open("rb+") as file:
                os.fsync(file.fileno())


def _move_over(draft: Path, target: Path) -> None:
    if not (draft.is_dir() and target.is_dir()):
        draft.replace(target)
        return
    # A rename cannot replace a folder that has content.
    previous = target.rename(draft.with_name(f"{draft.name}.previous"))
    try:
        draft.rename(target)
    except BaseException:
        previous.rename(target)
        raise
