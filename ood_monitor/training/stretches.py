"""Stretches of recordings: the names that a model keeps for them, and leaving them out."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.recordings.dataset import Dataset
from ood_monitor.robot.transitions import Transitions

Runs = Sequence[Transitions] | Mapping[str, Transitions]

_STRETCH = re.compile(r"(.+):\s*(\d+\.?\d*|\.\d+)?\s*s?\s*-\s*(\d+\.?\d*|\.\d+)?\s*s?", re.DOTALL)


class Stretch(NamedTuple):
    """Part of a recording, in seconds from its start."""

    recording: str
    start: float
    end: float

    def __str__(self) -> str:
        return f"{self.recording}:{self.start:g}-{self.end:g}"

    @classmethod
    def parse(cls, text: str) -> "Stretch":
        """Read FILE:START-END. With no START or no END, it reaches that end of the recording."""
        if not (found := _STRETCH.fullmatch(text.strip())):
            raise MonitorError(f"--skip {text}: write FILE:START-END in seconds, as run.csv:12-15.")
        stretch = cls(found[1], float(found[2] or 0), float(found[3] or "inf"))
        if stretch.start >= stretch.end:
            raise MonitorError(f"--skip {text}: the start must be before the end.")
        return stretch


def named(runs: Runs) -> dict[str, Transitions]:
    """Return `runs` by name; those that have none are numbered."""
    if isinstance(runs, Mapping):
        return dict(runs)
    return {f"recording {number}": run for number, run in enumerate(runs, 1)}


def leave_out(data: Dataset, stretches: Sequence[Stretch]) -> Dataset:
    """Return `data` without `stretches`, and with a note on each."""
    kept = {name: np.ones(len(run), bool) for name, run in data.runs.items()}
    notes = list(data.notes)
    for stretch in stretches:
        name = _find(stretch, list(data.runs))
        times = data.runs[name].times
        inside = (times >= stretch.start) & (times <= stretch.end)
        if not inside.any():
            raise MonitorError(
                f"--skip {stretch}: nothing is there. Its transitions lie between "
                f"{times.min():.1f} and {times.max():.1f} s."
            )
        kept[name] &= ~inside
        notes.append(f"{name}: skipped {times[inside].min():.1f} to {times[inside].max():.1f} s.")
    runs = {}
    for name, run in data.runs.items():
        if (rows := kept[name]).any():
            cut = replace(run, starts=run.starts | ~np.append(True, rows[:-1]))
            runs[name] = Transitions(*(getattr(cut, each.name)[rows] for each in fields(cut)))
    if not runs:
        raise MonitorError("--skip: it leaves nothing of the recordings.")
    return replace(data, runs=runs, notes=notes)


def without_folders(data: Dataset, given: Sequence[Path] = ()) -> Dataset:
    """Name the recordings from the folder that they share, since a model leaves this computer.

    `given` are the paths that were asked for: a note may name one that gave no run.
    """
    folders = {Path(name).parent for name in data.runs}
    shared = os.path.commonpath([folder.absolute() for folder in folders])
    short = {}
    for folder in folders | {path.parent for path in given}:
        inside = folder.absolute().is_relative_to(shared)
        rest = folder.absolute().relative_to(shared) if inside else Path(folder.name)
        if folder.name:
            short[f"{folder}/"] = f"{rest}/" if rest.name else ""
    if not short:
        return data
    pattern = re.compile(rf"(?<![\w/.])({'|'.join(map(re.escape, sorted(short, reverse=True)))})")

    def shorten(text: str) -> str:
        return pattern.sub(lambda found: short[found[0]], text)

    runs = {shorten(name): run for name, run in data.runs.items()}
    return replace(data, runs=runs, notes=list(map(shorten, data.notes)))


def _find(stretch: Stretch, names: Sequence[str]) -> str:
    """Return the name that is the stretch's path, or else the only one that ends with it."""
    path = Path(stretch.recording).expanduser()
    found = [name for name in names if Path(name).resolve() == path.resolve()] or [
        name for name in names if Path(name).parts[-len(path.parts) :] == path.parts
    ]
    if len(found) != 1:
        problem = "several recordings have" if found else "no recording has"
        listed = ", ".join((found or names)[:5]) + (", ..." if len(found or names) > 5 else "")
        raise MonitorError(f"--skip {stretch}: {problem} that name. Choose from: {listed}.")
    return found[0]
