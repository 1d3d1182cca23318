"""Draft a description, try it on the recordings, and write down what that showed."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ood_monitor.errors import MonitorError, printable
from ood_monitor.inputs.counts import counted
from ood_monitor.progress import Report, silent
from ood_monitor.proposal.behaviour import Relations
from ood_monitor.proposal.choose import Chooser
from ood_monitor.proposal.draft import Draft, spread
from ood_monitor.proposal.from_bag import bag_groups
from ood_monitor.proposal.from_tables import table_groups
from ood_monitor.proposal.limits import propose_limits
from ood_monitor.recordings.dataset import Dataset, check_rate, load_dataset
from ood_monitor.recordings.sources import Recording, find_recordings
from ood_monitor.robot.description import (
    GYM_STATE,
    Description,
    dump_description,
    parse_description,
)
from ood_monitor.robot.layout import SourceLayout
from ood_monitor.robot.sizes import MAX_DESCRIPTION_BYTES

_FASTEST = 220  # Hz; over a shorter step, noise hides the motion
_TRIAL_SECONDS = 600.0  # of all the recordings together
_TRIAL_RUNS = 10


class Proposal(NamedTuple):
    """A robot.yaml, and what the trial of it found."""

    text: str
    summary: str
    notes: list[str]


class TrialError(MonitorError):
    """A draft that its own recordings do not fit. The user may mend its `text` by hand."""

    text = ""


def load_or_propose(
    paths: Sequence[Path], description: Description | None, **options: Any
) -> Dataset:
    """Do `load_dataset`. With no description, use the one that `init` would write."""
    notes = []
    if description is None:
        asked = {key: options[key] for key in ("rate", "msg_paths", "report") if key in options}
        if draft := _draft(recordings := find_recordings(paths), **asked):
            if "rate" not in draft.settings:
                _try(draft, recordings, **asked)
            description = parse_description(draft.render(""), "the proposal")
            given = all(source.whole for source in draft.sources)
            how = "No robot file was given, so the one that `ood-monitor init` writes is used."
            notes = [*[how] * (not given), *draft.notes, *draft.remarks * (not given)]
    data = load_dataset(paths, description, **options)
    return replace(data, notes=[*map(printable, notes), *data.notes])


def propose(
    recordings: Sequence[Recording],
    rate: float | None = None,
    msg_paths: Sequence[Path] = (),
    report: Report = silent,
) -> Proposal:
    """Describe the robot of the recordings, which are of the first one's kind."""
    draft = _draft(recordings, rate, msg_paths, report)
    more = f" and {len(recordings) - 1} more" * (len(recordings) > 1)
    heading = f"Proposed by `ood-monitor init` from {recordings[0].path}{more}. Edit it freely."
    try:
        data = _try(draft, recordings, rate, msg_paths, report)
    except MonitorError as error:
        if not draft:
            raise
        problem = str(error).replace(" between --start and --end", "")  # the trial's own
        failure = TrialError(f"{problem} The proposal is above, to edit by hand.")
        failure.text = draft.render(heading)
        raise failure from error
    if draft and not data.description.tabular:
        _explain_clocks(draft, data.layout.sources)
    plain = "# Plain vectors, as on the Gymnasium bridge's topics.\n"
    text = draft.render(heading) if draft else plain + dump_description(data.description)
    layout, runs = data.layout, list(data.runs.values())
    limited = f"{text}\n{propose_limits(runs, layout)}".rstrip() + "\n"
    summary = (
        f"{counted(len(layout.state_names), 'state')} and "
        f"{counted(len(layout.action_names), 'command')} at {layout.rate:.4g} Hz. "
        f"A trial gave {sum(map(len, runs)):,} transitions."
    )
    notes = [*map(printable, draft.notes if draft else ()), *data.notes]
    return Proposal(
        limited if len(limited.encode()) <= MAX_DESCRIPTION_BYTES else text, summary, notes
    )


def _draft(
    recordings: Sequence[Recording],
    rate: float | None = None,
    msg_paths: Sequence[Path] = (),
    report: Report = silent,
) -> Draft | None:
    """Choose the sources. Plain vectors need no choice."""
    first, draft = recordings[0], Draft()
    check_rate(rate)
    for other in recordings:
        if other.problem or (other.kind == "table") != (first.kind == "table"):
            mixed = f"it is not of the same kind as {first.path}. Give recordings of one kind."
            raise MonitorError(f"{other.path}: {other.problem or mixed}")
    if first.kind == "arrays" or (
        first.kind == "bag" and not first.bag(msg_paths).missing([GYM_STATE])
    ):
        return None
    if first.kind == "table":
        groups, relations = table_groups(draft, recordings, rate)
    else:
        groups = bag_groups(draft, [each.bag(msg_paths) for each in recordings], report)
        relations = Relations([signal for each in groups for signal in each.signals.values()])
    Chooser(draft, groups, relations).choose()
    if not (states := draft.chosen("state")):
        raise MonitorError(
            f"{first.path}: nothing in it changes and arrives steadily, as a robot's state does. "
            + " ".join(draft.remarks)
        )
    if rate or (states[0].rate > _FASTEST and not states[0].whole):
        _set_rate(draft, states[0].rate, rate)
    return draft


def _try(
    draft: Draft | None,
    recordings: Sequence[Recording],
    rate: float | None = None,
    msg_paths: Sequence[Path] = (),
    report: Report = silent,
) -> Dataset:
    """Read some of the recordings as `train` would. The rate, if still open, is the one found."""
    description = parse_description(draft.render(""), "the proposal") if draft else None
    paths = [each.path for each in recordings]
    if description and description.files:  # a run once, and no file that is of no use
        paths = [each.path for each in find_recordings(paths, description)]
    paths = spread(paths, _TRIAL_RUNS)
    end = _TRIAL_SECONDS / len(paths)
    data = load_dataset(paths, description, end=end, rate=rate, msg_paths=msg_paths, report=report)
    if draft and "rate" not in draft.settings:
        _set_rate(draft, data.layout.rate, None)
    return data


def _set_rate(draft: Draft, lead: float, given: float | None) -> None:
    """Take every message of the first state source, or every n-th of a very fast one."""
    rate = float(f"{lead / math.ceil(lead / _FASTEST or 1):.3g}")
    rate = given or (round(rate) if abs(rate - round(rate)) <= 0.006 * rate else rate)
    reason = f"Transitions a second. The first state source runs at {lead:.4g} Hz."
    others = {key: value for key, value in draft.settings.items() if key != "rate"}
    draft.settings = {"rate": (rate, reason)} | others


def _explain_clocks(draft: Draft, sources: Sequence[SourceLayout]) -> None:
    for entry, source in zip(draft.chosen("state") + draft.chosen("action"), sources, strict=True):
        if not (source.stamp_path and source.stamped):
            clock = "Placed by arrival time: its stamps are absent, zero or stuck."
        elif not (source.by_stamp or source.skew):
            clock = "Placed by arrival time, as the first state source is."
        elif source.by_stamp:
            clock = "Paired by stamp."
        else:
            side = "ahead" if source.skew > 0 else "behind"
            offset = f"{abs(source.skew):.3g} s {side}"
            clock = f"Placed by arrival time: its stamps are on another clock, {offset}."
        entry.comments = [entry.comments[0], clock, *entry.comments[1:]]
