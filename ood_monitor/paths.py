"""Where the files that ship with the package are."""

from pathlib import Path

from ood_monitor.errors import MonitorError


def share_dir() -> Path:
    """Return the folder that holds `models/`, `msg/`, `launch/` and `config/`."""
    package = Path(__file__).resolve().parent
    pip, checkout = package / "share", package.parent
    colcon = (prefix / "share" / package.name for prefix in package.parents)
    for folder in (pip, checkout, *colcon):
        if (folder / "package.xml").is_file():
            return folder
    raise MonitorError(f"{package}: the shipped files are missing. Install the package again.")
