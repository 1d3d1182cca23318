"""Draft a description, try it on the recordings, and write down what that showed."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.counts import counted
from ood_monitor.progress import Report, silent
from ood_monitor.proposal.draft import FASTEST, Draft
from ood_monitor.proposal.from_bag import draft_from_bags
from ood_monitor.proposal.from_tables import draft_from_tables
from ood_monitor.proposal.limits import propose_limits
from ood_monitor.proposal.sampling import spread
from ood_monitor.recordings.dataset import Dataset, load_dataset
from ood_monitor.recordings.recording import Recording
from ood_monitor.recordings.sources import find_recordings
from ood_monitor.robot.description import dump_description, parse_description
from ood_monitor.robot.layout import SourceLayout
from ood_monitor.robot.sizes import MAX_DESCRIPTION_BYTES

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


def propose(
    recordings: Sequence[Recording],
    rate: float | None = None,
    msg_paths: Sequence[Path] = (),
    report: Report = silent,
) -> Proposal:
    """Describe the robot of the recordings, which are of the first one's kind."""
    first = recordings[0]
    for other in recordings:
        if other.problem or (other.kind == "table") != (first.kind == "table"):
            mixed = f"it is not of the same kind as {first.path}. Give recordings of one kind."
            raise MonitorError(f"{other.path}: {other.problem or mixed}")

    def trial(text: str | None) -> Dataset:
        description = parse_description(text, "the proposal") if text else None
        paths = [each.path for each in recordings]
        if description and description.files:  # a run once, and no file that is of no use
            paths = [each.path for each in find_recordings(paths, description)]
        paths = spread(paths, _TRIAL_RUNS)
        end, given = _TRIAL_SECONDS / len(paths), None if text else rate
        return load_dataset(
            paths, description, end=end, rate=given, msg_paths=msg_paths, report=report
        )

    more = f" and {len(recordings) - 1} more" * (len(recordings) > 1)
    heading = f"Proposed by `ood-monitor init` from {first.path}{more}. Edit it freely."
    if first.kind == "table":
        text, data = _tried(draft_from_tables(recordings, rate), heading, rate, trial)
    elif first.kind == "bag" and not first.bag(msg_paths).signals():
        draft = draft_from_bags([each.bag(msg_paths) for each in recordings], report)
        text, data = _tried(draft, heading, rate, trial)
    else:
        data = trial(None)
        text = "# Plain vectors, as on the Gymnasium bridge's topics.\n"
        text += dump_description(data.description)

    layout, runs = data.layout, list(data.runs.values())
    limited = f"{text}\n{propose_limits(runs, layout)}".rstrip() + "\n"
    summary = (
        f"{counted(len(layout.state_names), 'state')} and "
        f"{counted(len(layout.action_names), 'command')} at {layout.rate:.4g} Hz. "
        f"A trial gave {sum(map(len, runs)):,} transitions."
    )
    fits = len(limited.encode()) <= MAX_DESCRIPTION_BYTES
    return Proposal(limited if fits else text, summary, data.notes)


def _tried(
    draft: Draft, heading: str, rate: float | None, trial: Callable[[str], Dataset]
) -> tuple[str, Dataset]:
    """Leave the rate to the trial where possible, so that it is the one that `train` measures."""
    lead = draft.chosen("state")[0]
    untimed = "columns" in lead.keys and "time_column" not in draft.settings
    if rate or untimed or lead.rate > FASTEST:
        draft.choose_rate(lead.rate, rate)
    draft.remarks.append("To monitor only while airborne or enabled, add `monitor_when`.")
    try:
        data = trial(draft.render([heading]))
    except MonitorError as error:
        failure = TrialError(f"{error} The proposal is above, to edit by hand.")
        failure.text = draft.render([heading])
        raise failure from error
    if "rate" not in draft.settings:
        draft.choose_rate(data.layout.rate, None)
    if not data.description.tabular:
        _explain_clocks(draft, data.layout.sources)
    return draft.render([heading]), data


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
