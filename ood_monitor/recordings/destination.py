"""Checks of an output's path, made first so that no finished work is lost."""

import tempfile
from pathlib import Path

from ood_monitor.errors import MonitorError
from ood_monitor.files import check_plain
from ood_monitor.recordings.reader import format_of


def check_writable(option: str, path: Path) -> None:
    """Refuse a path where neither a file nor a folder can be put."""
    try:
        if path.name in ("", ".."):
            raise MonitorError(f"{option} {path}: give a name of its own, such as {path / 'out'}.")
        check_plain(path, option)
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise MonitorError(
            f"{option} {path}: cannot write it ({error.strerror}). Choose another path."
        ) from error


def check_text_file(option: str, path: Path, opening: str = "") -> None:
    """Also refuse a folder and a recording. A file with this `opening` is an earlier output."""
    check_writable(option, path)
    if path.is_dir():
        raise MonitorError(f"{option} {path}: that is a folder. Give a file name.")
    if path.is_file() and format_of(path) and not _starts_with(path, opening):
        raise recording_at(option, path)


def recording_at(option: str, path: Path) -> MonitorError:
    """Make the error for an option that took the next recording as its value."""
    return MonitorError(f"{option} {path}: that would replace a recording. Choose another path.")


def _starts_with(path: Path, opening: str) -> bool:
    try:
        with path.open("rb") as file:
            head = file.read(len(opening) or 1)
    except OSError:
        return False
    return head in (b"", opening.encode())
