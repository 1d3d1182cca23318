"""The formats of recordings. Each has a `TopicReader`, or a `Table`, or is an `.npz`."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ood_monitor.errors import MonitorError

Kind = Literal["bag", "table", "arrays"]  # topics, columns, or transitions ready made
GYM_NAMES = "/gym/names"  # the topic on which `record` names its signals
RATE_TOLERANCE = 0.02


class Signals(NamedTuple):
    """The states and actions of a recording that names them itself."""

    state_names: Sequence[str]
    action_names: Sequence[str]
    discrete: bool
    rate: float  # steps a second; 0 if it does not say


class Format(NamedTuple):
    """A kind of file, and where the class that reads it is."""

    name: str
    kind: Kind
    endings: tuple[str, ...]
    module: str = ""
    reader: str = ""

    def load(self) -> Any:
        """Import the class only now, since its library may be an extra."""
        try:
            return getattr(import_module(f"{__package__}.{self.module}"), self.reader)
        except ModuleNotFoundError as error:
            raise MonitorError(
                f"reading {self.name} needs `{error.name}`, which is missing. "
                'From the checkout, run: pip install ".[formats]"'
            ) from error


_BAGS = (".mcap", ".db3", ".bag", ".bag.active", ".mcap.zstd", ".db3.zstd")
BAG = Format("ROS bags", "bag", _BAGS, "bags.bag", "Bag")
NPZ = Format("NumPy arrays", "arrays", (".npz",))
CSV = Format("CSV", "table", (".csv", ".tsv", ".csv.gz", ".tsv.gz"), "tables.csv", "Csv")
PARQUET = Format("Parquet", "table", (".parquet", ".pq"), "tables.parquet", "Parquet")
# Where a folder holds several formats, the earliest that fits is read.
FORMATS = (
    BAG,
    NPZ,
    Format("PX4 logs", "bag", (".ulg", ".ulog"), "ulog", "ULog"),
    CSV,
    PARQUET,
    Format("HDF5", "table", (".hdf5", ".h5"), "tables.hdf5", "Hdf5"),
)
READABLE = "These can be read: {}, and the folders of LeRobot data sets.".format(
    ", ".join(f"{each.name} ({' '.join(each.endings[:3])})" for each in FORMATS)
)


def numbered(role: str, width: int) -> list[str]:
    """Name signals that their recording does not."""
    return [f"{role}_{index}" for index in range(width)]


def format_of(path: Path) -> Format | None:
    """Tell a file's format by its name."""
    return next((each for each in FORMATS if path.name.lower().endswith(each.endings)), None)
