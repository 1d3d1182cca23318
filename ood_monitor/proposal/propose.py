"""Draft a description, try it on the recording, and write down what that showed."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ood_monitor.errors import MonitorError
from ood_monitor.progress import Report, silent
from ood_monitor.proposal.draft import Draft
from ood_monitor.proposal.from_bag import draft_from_bag
from ood_monitor.proposal.from_tables import draft_from_tables
from ood_monitor.recordings.dataset import load_dataset
from ood_monitor.recordings.recording import Recording
from ood_monitor.robot.description import dump_description, gym_description, parse_description
from ood_monitor.robot.layout import SourceLayout

_TRIAL_SECONDS = 600.0


class Proposal(NamedTuple):
    """A robot.yaml, and what the trial of it found."""

    text: str
    summary: str
    notes: list[str]


def propose(
    recordings: Sequence[Recording],
    rate: float | None = None,
    msg_paths: Sequence[Path] = (),
    report: Report = silent,
) -> Proposal:
    """Describe the robot of the first recording. Further tables complete or narrow its columns."""
    path, draft = recordings[0].path, None
    if recordings[0].kind == "arrays":
        raise MonitorError(f"{path}: an .npz needs no description. Give it to `ood-monitor train`.")
    if recordings[0].kind == "table":
        tables = [recording.path for recording in recordings if recording.kind == "table"]
        draft, path = draft_from_tables(tables, rate)
    elif signals := recordings[0].bag(msg_paths).signals():
        text = "# The Gymnasium bridge's topics.\n" + dump_description(gym_description(*signals))
    else:
        draft = draft_from_bag(recordings[0].bag(msg_paths), report)
    heading = [f"Proposed by `ood-monitor init` from {path}. Edit it freely."]
    if draft:
        draft.choose_rate(rate)
        draft.remarks.append("To monitor only while airborne or enabled, add `monitor_when`.")
        text = draft.render(heading)

    try:
        description = parse_description(text, "the proposal")
        trial = load_dataset(
            [path], description, end=_TRIAL_SECONDS, msg_paths=msg_paths, report=report
        )
    except MonitorError as error:
        raise MonitorError(str(error)) from error
    layout = trial.layout
    if draft and not description.tabular:
        _explain_clocks(draft, layout.sources)
        text = draft.render(heading)
    summary = (
        f"{len(layout.state_names)} states and {len(layout.action_names)} commands at "
        f"{layout.rate:.4g} Hz. A trial gave {sum(map(len, trial.runs.values())):,} transitions."
    )
    return Proposal(text, summary, trial.notes)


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
        entry.comments.insert(1, clock)
