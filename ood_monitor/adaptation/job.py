"""The two jobs of `adapt`, from the user's files to a model and what to say about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ood_monitor.adaptation.add import add_condition, check_name, count_stops, with_modes
from ood_monitor.adaptation.gap import gap_table
from ood_monitor.adaptation.matching import listed
from ood_monitor.adaptation.move import move
from ood_monitor.adaptation.reading import (
    have_other_names,
    in_one_mode,
    read_modes,
    redescribed,
    values_of,
)
from ood_monitor.errors import MonitorError
from ood_monitor.inputs.counts import counted
from ood_monitor.model.conditions import ORIGINAL
from ood_monitor.model.folder import Model
from ood_monitor.progress import Report
from ood_monitor.recordings.dataset import Dataset, load_dataset
from ood_monitor.recordings.sources import find_recordings
from ood_monitor.robot.description import GYM_STATE, Description
from ood_monitor.robot.layout import Layout
from ood_monitor.scoring.conditions import mode_key
from ood_monitor.training.settings import Settings
from ood_monitor.training.stretches import Stretch, leave_out, without_folders

_SELECTS = "The original condition is now also selected by the mode {}."
_GAP = (
    "The gap, by signal. The earlier model foresaw a typical error in each state's next value; "
    "beside it is the error found on this robot. Then come each signal's mean and standard "
    "deviation, earlier and now."
)


@dataclass(frozen=True)
class Job:
    """What the user gave."""

    model: Model
    paths: Sequence[Path]
    description: Description | None  # None: the model's, or the recordings' own names
    settings: Settings
    skips: Sequence[Stretch]
    start: float | None
    end: float | None
    msg_paths: Sequence[Path]
    report: Report

    def read(
        self, description: Description | None, layout: Layout | None, rate: float | None = None
    ) -> Dataset:
        """Read the recordings, less what is to be skipped."""
        data = load_dataset(
            self.paths,
            description,
            layout=layout,
            start=self.start,
            end=self.end,
            rate=rate,
            msg_paths=self.msg_paths,
            report=self.report,
        )
        return leave_out(data, self.skips)


def move_to(job: Job, allowed: Sequence[str]) -> tuple[Model, list[str]]:
    """Return the model of the recorded robot, and lines on how it differs from the earlier one."""
    model = job.model
    description = job.description or model.description
    recordings = find_recordings(job.paths, description)
    if not job.description and have_other_names(model, recordings, job.msg_paths):
        data = job.read(None, None)
    elif any(recording.kind == "arrays" for recording in recordings):
        data = job.read(description, None if job.description else model.layout)
    elif description == model.description and description.state[0].topic == GYM_STATE:
        data = job.read(description, model.layout)
    else:  # this robot's sources keep their own pace, so the layout is learned anew
        data = job.read(description, None, description.rate or model.layout.rate)
    data = without_folders(data, job.paths)
    moved, gaps = move(model, data, job.settings, allowed, job.report)
    return moved, [_GAP, *aligned(gap_table(gaps))]


def add_to(job: Job, name: str) -> tuple[Model, list[str]]:
    """Return the model with the recorded condition accepted, and lines on what that cost."""
    model = redescribed(job.model, job.description) if job.description else job.model
    check_name(model, name)
    recordings = find_recordings(job.paths, model.description)
    if have_other_names(model, recordings, job.msg_paths):
        raise MonitorError(
            f"--add {name}: these recordings do not name the model's signals. For another robot, "
            "leave out --add."
        )
    data = job.read(model.description, model.layout)
    modes = read_modes(data, recordings, job.msg_paths)
    if mode_key(name) == ORIGINAL:
        added, new = with_modes(model, values_of(modes))
        if not new:
            raise MonitorError(f"--add {name}: `mode` has no new value in these recordings.")
        return added, [_SELECTS.format(listed(new))]
    data, mode = in_one_mode(data, modes, name)
    data = without_folders(data, job.paths)
    added = add_condition(model, data, name, job.settings, mode, job.report)
    (added, new), runs = with_modes(added, values_of(modes)), list(data.runs.values())

    before, after = (count_stops(each, runs) for each in (model, added))
    given = counted(len(runs), "recording")
    stops = f"Of these {given}, the earlier model stops in {before}, and this one in {after}."
    sentences = [
        "An added condition can hide a fault that looks like it. To see what it cost, run "
        "`ood-monitor evaluate` on both models, with the same recordings of faults."
    ]
    if mode and mode != mode_key(name):
        sentences.insert(0, f"Warning: the mode `{mode}` now selects `{name}`, not the original.")
    return added, [stops, *[_SELECTS.format(listed(new))] * bool(new), *sentences]


def aligned(table: Sequence[Sequence[str]]) -> list[str]:
    """Pad each column of `table` to one width."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
