"""Which files of a folder are parts of one bag."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import yaml

METADATA = "metadata.yaml"
# rosbag2 names a part NAME_3.mcap or, from Lyrical on, 3_NAME_2026_05_23-10_15_02.mcap.
_PARTS = (
    re.compile(r"(?P<part>\d+)_(?P<name>.*)_(?P<time>[\d_]{10}-[\d_]{8})\.(mcap|db3)(\.zstd)?"),
    re.compile(r"(?P<name>.*)_(?P<part>\d+)\.(mcap|db3)(\.zstd)?"),
)


def listed_parts(folder: Path) -> list[str]:
    """Return the names, as uncompressed, that the folder's metadata gives, if it is usable."""
    with suppress(OSError, yaml.YAMLError, TypeError, KeyError, ValueError):
        metadata = yaml.safe_load((folder / METADATA).read_bytes())
        paths = metadata["rosbag2_bagfile_information"]["relative_file_paths"]
        return [Path(path).name.removesuffix(".zstd") for path in paths]
    return []


def numbered_parts(files: Sequence[Path]) -> list[list[Path]]:
    """Group files as rosbag2 numbers them. A new bag begins where the numbering restarts."""
    named: dict[str, list[tuple[str, int, Path]]] = defaultdict(list)
    for file in files:
        if match := next(filter(None, (part.fullmatch(file.name) for part in _PARTS)), None):
            time = match.groupdict().get("time", "")
            named[match["name"]].append((time, int(match["part"]), file))
    bags: list[list[Path]] = []
    for parts in named.values():
        parts.sort()
        # Undated parts must start at 0, since `run_1` and `run_2` may be separate runs. Dated
        # parts need not, since the recorder may have deleted the oldest.
        if parts[0][0] or not parts[0][1]:
            previous = math.inf
            for _, number, file in parts:
                if number <= previous:
                    bags.append([])
                bags[-1].append(file)
                previous = number
    return bags
