"""From the paths that a user gives to recordings: bags, runs of tables, and arrays."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import yaml

from ood_monitor.errors import MonitorError
from ood_monitor.recordings.recording import Kind, Recording
from ood_monitor.robot.description import Description

__all__ = ["Recording", "find_recordings", "kind_of"]

_SUFFIXES: dict[Kind, tuple[str, ...]] = {
    "bag": (".mcap", ".db3", ".bag", ".bag.active", ".mcap.zstd", ".db3.zstd"),
    "table": (".csv", ".tsv"),
    "arrays": (".npz",),
}
_PART = re.compile(r"(.*)_(\d+)\.(mcap|db3)(\.zstd)?")  # how rosbag2 names a bag's files
_METADATA = "metadata.yaml"
_MODEL = {"manifest.json", "robot.yaml"}  # such a folder's arrays are no recording


def find_recordings(
    paths: Iterable[Path | str], description: Description | None = None
) -> list[Recording]:
    """Expand folders and globs, and pair the tables of a run.

    A bad path still gives a recording, which raises when it is read, and so loses no other.
    """
    found = [each for path in paths for each in _expand(Path(path), description)]
    if not found:
        raise MonitorError("Give at least one recording: a bag, a CSV or an .npz.")
    if description and description.state[0].file:
        return _pair(found, description.topics)
    return found


def kind_of(path: Path) -> Kind | None:
    """Tell a recording's kind by its name."""
    name = path.name.lower()
    return next((kind for kind, ends in _SUFFIXES.items() if name.endswith(ends)), None)


def _expand(path: Path, description: Description | None) -> list[Recording]:
    try:
        if path.name == _METADATA and path.is_file():
            path = path.parent
        if path.is_dir():
            return _in_folder(path, description)
        if path.exists():
            # Bags are told by their first bytes, so any other name may be one.
            tabular = path.suffix.lower() == ".txt" or bool(description and description.tabular)
            return [Recording(path, kind_of(path) or ("table" if tabular else "bag"), (path,))]
        matches = _in_order(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
        found = [
            each for match in matches if match.exists() for each in _expand(match, description)
        ]
        return found or [_bad(path, "no such file or folder.")]
    except OSError as error:
        return [_bad(path, f"cannot read it ({error.strerror}).")]


def _bad(path: Path, problem: str) -> Recording:
    return Recording(path, "bag", (), problem=problem)


def _in_order(paths: Iterable[Path]) -> list[Path]:
    """Sort so that `run_2` comes before `run_10`."""
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path)))


def _in_folder(folder: Path, description: Description | None) -> list[Recording]:
    found = list(_walk(folder, set()))
    if not found:
        endings = ", ".join(end for ends in _SUFFIXES.values() for end in ends)
        return [_bad(folder, f"that folder holds no recording ({endings}).")]
    tabular = bool(description and description.tabular)
    fitting = [each for each in found if (each.kind == "table") == tabular]
    if not fitting or len(fitting) == len(found):
        return found
    others = [each.path.name for each in found if (each.kind == "table") != tabular]
    fitting[0].notes.append(f"Left out of {folder}, as another kind of recording: {_some(others)}.")
    return fitting


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def _walk(folder: Path, visited: set[Path]) -> Iterator[Recording]:
    if folder.resolve() in visited:
        return
    visited.add(folder.resolve())
    if not os.access(folder, os.R_OK | os.X_OK):
        yield _bad(folder, "cannot read it (Permission denied).")
        return
    entries = _in_order(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    if {entry.name for entry in entries} >= _MODEL:
        return
    files = [entry for entry in entries if kind_of(entry) and not entry.is_dir()]
    # A crash during compression leaves both forms of a file, and only the plain one is whole.
    plain = {file.name for file in files}
    files = [file for file in files if not (file.suffix == ".zstd" and file.stem in plain)]
    for bag in _bags(folder, files):
        files = [file for file in files if file not in bag.files]
        yield bag
    yield from (Recording(file, kind_of(file) or "bag", (file,)) for file in files)
    for entry in filter(Path.is_dir, entries):
        yield from _walk(entry, visited)


def _bags(folder: Path, files: Sequence[Path]) -> list[Recording]:
    """Group files into bags: as `metadata.yaml` lists them, or else as rosbag2 numbers them."""
    metadata, listed = folder / _METADATA, _listed(folder)
    numbered: dict[str, list[Path]] = defaultdict(list)
    for file in files:
        if part := _PART.fullmatch(file.name):
            numbered[part[1]].append(file)
    by_name = {file.name.removesuffix(".zstd"): file for file in files}
    if present := [by_name[name] for name in listed if name in by_name]:
        lost = [name for name in listed if name not in by_name]
        notes = [f"Warning: files that {_METADATA} lists are missing: {_some(lost)}."] * bool(lost)
        return [Recording(folder, "bag", (*present, metadata), notes)]
    if listed and not files:
        return [_bad(folder, f"the files that {_METADATA} lists are missing: {_some(listed)}.")]
    bags = []
    for stem, parts in numbered.items():
        if parts[0].name.startswith(f"{stem}_0."):
            note = f"No usable {_METADATA}: its {len(parts)} numbered files are read as one bag."
            path = folder if len(parts) == len(files) else parts[0]
            bags.append(Recording(path, "bag", tuple(parts), [note] * (len(parts) > 1)))
    return bags


def _listed(folder: Path) -> list[str]:
    with suppress(OSError, yaml.YAMLError, TypeError, KeyError, ValueError):
        metadata = yaml.safe_load((folder / _METADATA).read_bytes())
        paths = metadata["rosbag2_bagfile_information"]["relative_file_paths"]
        return [Path(path).name.removesuffix(".zstd") for path in paths]
    return []


def _pair(found: Sequence[Recording], patterns: Sequence[str]) -> list[Recording]:
    """Turn each table into its whole run, once, with a file for each of `patterns`."""
    runs: dict[object, Recording] = {}
    for index, recording in enumerate(found):
        if recording.kind == "table":
            recording.files = _run_of(recording.path, patterns)
            if not recording.files:
                recording.problem = f"its name fits no `file` of robot.yaml: {', '.join(patterns)}."
            elif lost := [str(file) for file in recording.files if not file.exists()]:
                recording.problem = f"the rest of its run is missing: {', '.join(lost)}."
        runs.setdefault(tuple(map(Path.resolve, recording.files)) or index, recording)
    return list(runs.values())


def _run_of(path: Path, patterns: Sequence[str]) -> tuple[Path, ...]:
    for pattern in sorted(patterns, key=len, reverse=True):  # `imu_*.csv` before `*.csv`
        depth = pattern.count("/") + 1
        full = path if len(path.parts) >= depth else path.absolute()
        before, after = map(re.escape, pattern.split("*"))
        if match := re.fullmatch(f"{before}(.*){after}", "/".join(full.parts[-depth:])):
            return tuple(full.parents[depth - 1] / each.replace("*", match[1]) for each in patterns)
    return ()
