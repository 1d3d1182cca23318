"""From the paths that a user gives to recordings: bags, runs of tables, episodes and arrays."""

import glob
import math
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import yaml

from ood_monitor.errors import MonitorError, printable
from ood_monitor.recordings import lerobot
from ood_monitor.recordings.reader import BAG, CSV, FORMATS, NPZ, PARQUET, READABLE, format_of
from ood_monitor.recordings.recording import Recording
from ood_monitor.robot.description import Description

__all__ = ["Recording", "find_recordings"]

METADATA = "metadata.yaml"
# rosbag2 names a part NAME_3.mcap or, from Lyrical on, 3_NAME_2026_05_23-10_15_02.mcap.
_PARTS = (
    re.compile(r"(?P<part>\d+)_(?P<name>.*)_(?P<time>[\d_]{10}-[\d_]{8})\.(mcap|db3)(\.zstd)?"),
    re.compile(r"(?P<name>.*)_(?P<part>\d+)(?P<time>)\.(mcap|db3)(\.zstd)?"),
)
_CHOICE = re.compile(r"(.+?)/?@(\d+(?:-\d*)?(?:,\d+(?:-\d*)?)*)", re.DOTALL)  # `data@0-9,12,90-`
_MODEL = {"manifest.json", "robot.yaml"}  # mark a model folder, whose `.npz` are no recordings


def find_recordings(
    paths: Iterable[Path | str], description: Description | None = None
) -> list[Recording]:
    """Expand folders, globs and data sets, and pair the tables of a run.

    A bad path gives a recording that raises when it is read, so that the others are still read.
    """
    tabular = bool(description and description.tabular)
    found = [each for path in paths for each in _expand(Path(path), tabular)]
    if not found:
        raise MonitorError(f"Give at least one recording. {READABLE}")
    return _pair(found, description.files) if description and description.files else found


def _expand(path: Path, tabular: bool) -> list[Recording]:
    try:
        if path.name == METADATA and path.is_file():
            path = path.parent
        if path.is_dir():
            return _in_folder(path, tabular)
        if path.exists():
            # Bags are told by their first bytes, so any other name may be one.
            form = format_of(path) or (CSV if tabular or path.suffix.lower() == ".txt" else BAG)
            return _episodes(Recording(path, form, (path,)))
        if choice := _CHOICE.fullmatch(str(path)):
            return _chosen(path, _expand(Path(choice[1]), tabular), choice[2])
        matches = _in_order(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
        found = [each for match in matches if match.exists() for each in _expand(match, tabular)]
        return found or [_bad(path, "no such file or folder.")]
    except OSError as error:
        return [_bad(path, f"cannot read it ({error.strerror}).")]


def _bad(path: Path, problem: str) -> Recording:
    return Recording(path, BAG, (), problem=problem)


def _episodes(whole: Recording) -> list[Recording]:
    """Split a file that holds numbered episodes."""
    if whole.kind != "table" or whole.episode is not None:
        return [whole]
    try:
        numbers = whole.format.load().episodes(whole.files[0])
    except MonitorError:
        numbers = []  # reading it will say why
    return [
        replace(whole, path=Path(f"{whole.path}@{n}"), episode=n, notes=whole.notes * (not i))
        for i, n in enumerate(numbers)
    ] or [replace(whole, path=whole.files[0])]


def _chosen(path: Path, found: Sequence[Recording], choice: str) -> list[Recording]:
    """Keep the numbered episodes. A file of one episode has the last number in its name."""
    numbers = [_number(each) for each in found]
    known = [number for number in numbers if number is not None]
    kept: dict[Path, Recording] = {}
    for span in choice.split(","):
        first, dash, last = span.partition("-")
        wanted = range(int(first), int(last or (max(known, default=0) if dash else first)) + 1)
        if not any(number in wanted for number in known):
            held = f"Its episodes run from {min(known)} to {max(known)}." if known else ""
            return [_bad(path, found[0].problem or f"it has no episode {span}. {held}".rstrip())]
        pairs = zip(found, numbers, strict=True)
        kept |= {each.path: each for each, n in pairs if n is not None and n in wanted}
    chosen = list(kept.values())
    chosen[0].notes = list(dict.fromkeys([*found[0].notes, *chosen[0].notes]))
    return chosen


def _number(recording: Recording) -> int | None:
    digits = re.findall(r"\d+", recording.path.name.partition(".")[0])
    if recording.episode is None and digits and not recording.problem:
        return int(digits[-1])
    return recording.episode


def _in_order(paths: Iterable[Path]) -> list[Path]:
    """Sort so that `run_2` comes before `run_10`."""
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path)))


def _in_folder(folder: Path, tabular: bool) -> list[Recording]:
    found = list(_walk(folder, set()))
    if not found:
        return [_bad(folder, f"that folder holds no recording. {READABLE}")]

    def rank(each: Recording) -> tuple[bool, int]:
        form = BAG if each.format == NPZ else each.format  # `record` writes either
        return (each.kind == "table") != tabular, FORMATS.index(form)

    best = min((rank(each) for each in found if not each.problem), default=None)
    fitting = [each for each in found if each.problem or rank(each) == best]
    if others := [each.path.name for each in found if not each.problem and rank(each) != best]:
        note = f"Left out of {folder}, as another kind of recording: {_some(others)}."
        fitting[0].notes.append(printable(note))
    return [episode for each in fitting for episode in _episodes(each)]


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return printable(", ".join(names[:5]) + more)


def _walk(folder: Path, visited: set[Path]) -> Iterator[Recording]:
    if folder.resolve() in visited:
        return
    visited.add(folder.resolve())
    if not os.access(folder, os.R_OK | os.X_OK):
        yield _bad(folder, "cannot read it (Permission denied).")
        return
    if (folder / lerobot.INFO).is_file():
        yield from _data_set(folder)
        return
    entries = _in_order(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    if {entry.name for entry in entries} >= _MODEL:
        return
    files = [entry for entry in entries if format_of(entry) and not entry.is_dir()]
    # A crash during compression leaves both forms of a file, and only the plain one is whole.
    plain = {file.name for file in files}
    files = [file for file in files if not (file.suffix in (".zstd", ".gz") and file.stem in plain)]
    bags = _bags(folder, files)
    yield from bags
    parts = {file for bag in bags for file in bag.files}
    yield from (Recording(f, format_of(f) or BAG, (f,)) for f in files if f not in parts)
    for entry in filter(Path.is_dir, entries):
        yield from _walk(entry, visited)


def _data_set(folder: Path) -> list[Recording]:
    """List a LeRobot data set's complete episodes, and name the rest."""
    files = _in_order((folder / "data").rglob("*.parquet"))
    whole = [file for file in files if lerobot.is_finished(file)] or files[:1]
    found = [each for file in whole for each in _episodes(Recording(folder, PARQUET, (file,)))]
    with suppress(MonitorError, IndexError):  # reading it will say why
        listed = min((lerobot.info_for(files[0]) or {}).get("episodes", 0), 10**6)
        cut = [file for file in files if file not in whole]
        lost = {*range(listed), *map(lerobot.episode_in_name, cut)} - {e.episode for e in found}
        if names := [f"episode {n}" for n in sorted(n for n in lost if n is not None)] + [
            file.name for file in cut
        ]:
            found[0].notes.append(f"Warning: left out, as unfinished or missing: {_some(names)}.")
    return found


def _bags(folder: Path, files: Sequence[Path]) -> list[Recording]:
    """Group files into bags: as `metadata.yaml` lists them, or else as rosbag2 numbers them."""
    listed = []
    with suppress(OSError, yaml.YAMLError, TypeError, KeyError, ValueError):
        metadata = yaml.safe_load((folder / METADATA).read_bytes())["rosbag2_bagfile_information"]
        listed = [Path(path).name.removesuffix(".zstd") for path in metadata["relative_file_paths"]]
    by_name = {file.name.removesuffix(".zstd"): file for file in files}
    if present := [by_name[name] for name in listed if name in by_name]:
        lost = [name for name in listed if name not in by_name]
        notes = [f"Warning: files that {METADATA} lists are missing: {_some(lost)}."] * bool(lost)
        return [Recording(folder, BAG, (*present, folder / METADATA), notes)]
    if listed and not files:
        return [_bad(folder, f"the files that {METADATA} lists are missing: {_some(listed)}.")]
    bags = []
    for parts in _numbered_parts(files):
        note = f"No usable {METADATA}: its {len(parts)} numbered files are read as one bag."
        path = folder if len(parts) == len(files) else parts[0]
        bags.append(Recording(path, BAG, tuple(parts), [note] * (len(parts) > 1)))
    return bags


def _numbered_parts(files: Sequence[Path]) -> list[list[Path]]:
    """Group files as rosbag2 numbers them. A new bag begins where the numbering restarts."""
    named: dict[str, list[tuple[str, int, Path]]] = {}
    for file in files:
        if match := next(filter(None, (part.fullmatch(file.name) for part in _PARTS)), None):
            named.setdefault(match["name"], []).append((match["time"], int(match["part"]), file))
    bags: list[list[Path]] = []
    for parts in map(sorted, named.values()):
        # Undated parts must start at 0, since `run_1` and `run_2` may be separate runs. Dated
        # parts need not, since the recorder may have deleted the oldest.
        previous = math.inf
        for _, number, file in parts if parts[0][0] or not parts[0][1] else ():
            bags += [[]] if number <= previous else []
            bags[-1].append(file)
            previous = number
    return bags


def _pair(found: Sequence[Recording], patterns: Sequence[str]) -> list[Recording]:
    """Turn each table into its whole run, once, with a file for each of `patterns`."""
    runs: dict[object, Recording] = {}
    strays = []
    for index, recording in enumerate(found):
        if recording.kind == "table":
            recording.files = _run_of(recording.path, patterns)
            if not recording.files:
                recording.problem = f"its name fits no `file` of robot.yaml: {', '.join(patterns)}."
                strays.append(index)
            elif lost := [str(file) for file in recording.files if not file.exists()]:
                recording.problem = f"the rest of its run is missing: {', '.join(lost)}."
        runs.setdefault(tuple(map(Path.resolve, recording.files)) or index, recording)
    # A log that was split by topic has many files that the description has no use for.
    beside = {each.path.parent: each for each in runs.values() if each.files}
    for folder, run in beside.items():
        if unused := [runs.pop(i).path.name for i in strays if found[i].path.parent == folder]:
            run.notes.append(f"Left out, as no `file` of robot.yaml fits: {_some(unused)}.")
    return list(runs.values())


def _run_of(path: Path, patterns: Sequence[str]) -> tuple[Path, ...]:
    for pattern in sorted(patterns, key=len, reverse=True):  # `imu_*.csv` before `*.csv`
        depth = pattern.count("/") + 1
        full = path if len(path.parts) >= depth else path.absolute()
        before, after = map(re.escape, pattern.split("*"))
        if match := re.fullmatch(f"{before}(.*){after}", "/".join(full.parts[-depth:])):
            return tuple(full.parents[depth - 1] / each.replace("*", match[1]) for each in patterns)
    return ()
