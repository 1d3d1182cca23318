"""An evaluation in words and tables, for the terminal and the page alike."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from statistics import median
from typing import NamedTuple

from ood_monitor.evaluation.evaluate import Evaluation
from ood_monitor.evaluation.faults import Signal
from ood_monitor.evaluation.labelled import Labelled
from ood_monitor.evaluation.smallest import Caught, Smallest
from ood_monitor.inputs.counts import counted
from ood_monitor.model.summary import duration

NO_FEEDBACK = (
    "Edited recordings have no feedback: the controller never reacts to these faults. On the robot "
    "it may hide a fault or make it worse, so check the figures that matter with a real one."
)
_LISTED = 10  # false stops


class Section(NamedTuple):
    """Sentences, then tables whose first row is the header."""

    title: str
    sentences: list[str]
    tables: list[list[list[str]]]


def sections(evaluation: Evaluation) -> list[Section]:
    """Return the whole evaluation, in reading order."""
    parts = [_healthy(evaluation)]
    if evaluation.smallest:
        parts += [Section("Blind spots", _blind_spots(evaluation), []), _smallest(evaluation)]
    if evaluation.faulty:
        parts.append(_faulty(evaluation.faulty))
    if evaluation.notes:
        parts.append(Section("Notes", evaluation.notes, []))
    return parts


def _healthy(evaluation: Evaluation) -> Section:
    healthy, budget = evaluation.healthy, evaluation.model.manifest.calibration.false_stops_per_hour
    sentences = [
        f"{counted(len(healthy.stops), 'false stop')} in {duration(healthy.hours)} from "
        f"{counted(healthy.recordings, 'recording')}: {_figure(healthy.per_hour)} an hour, and at "
        f"most {_figure(healthy.at_most_per_hour)} with 90% confidence if stops are "
        f"independent; sessions that differ can give far more. The budget is {budget:g}.",
        f"In WARNING for {healthy.warning_share:.1%} of that time.",
        *(f"{s.path}, at {s.time:.2f} s: {s.detail}" for s in healthy.stops[:_LISTED]),
    ]
    if len(healthy.stops) > _LISTED:
        sentences.append("`ood-monitor analyze` lists the other stops.")
    return Section("Healthy recordings", sentences, [])


def _smallest(evaluation: Evaluation) -> Section:
    tables = []
    for role, of_role in groupby(evaluation.smallest, lambda each: each.fault.signal.role):
        rows = [list(row) for _, row in groupby(of_role, lambda each: each.fault.signal)]
        header = [role.capitalize(), "Level", *(each.fault.kind.title for each in rows[0])]
        tables.append(table := [header])
        for row in rows:
            table.append([row[0].fault.signal.name, "warns", *(_cell(e, e.warns) for e in row)])
            table.append(["", "stops", *(_cell(each, each.stops) for each in row)])
    method = (
        f"Each fault was edited into {counted(evaluation.places, 'place')} of the healthy "
        f"recordings, and counts if it is noticed within {evaluation.wait:.3g} s in most of them. "
        "Sizes are in the signal's own unit; * marks the smallest that was tried."
    )
    return Section(
        "The smallest fault that is noticed, and how soon", [method, NO_FEEDBACK], tables
    )


def _cell(smallest: Smallest, caught: Caught | None) -> str:
    amount = caught.amount if caught else smallest.tried[-1]
    size = {
        "signal": _figure(amount, 2),
        "share": f"{amount:.0%}",
        "seconds": f"{1000 * amount:.0f} ms",
        "none": "",
    }[smallest.fault.kind.unit]
    if caught:
        least = "*" if size and amount == smallest.tried[0] else ""
        return f"{size}{least} in {caught.seconds:.2g} s".lstrip()
    return f"not at {size}" if size else "not noticed"


def _blind_spots(evaluation: Evaluation) -> list[str]:
    groups = {
        "Blind: no fault that was tried warns or stops on": evaluation.blind,
        "Faults warn, but none stops, on": evaluation.warning_only,
        "Constant in these recordings, and so not tried:": evaluation.constant,
    }
    sentences = [f"{text} {_names(signals)}." for text, signals in groups.items() if signals]
    total = len(evaluation.smallest)
    sentences.insert(
        0, f"Of {total} edited faults, {evaluation.stopped} stop the robot at some size."
    )
    missed: dict[str, list[Signal]] = {}
    for each in evaluation.smallest:
        if not each.warns and each.fault.signal not in evaluation.blind:
            missed.setdefault(each.fault.kind.name, []).append(each.fault.signal)
    return sentences + [
        f"Never noticed: `{kind}` on {_names(signals)}." for kind, signals in missed.items()
    ]


def _faulty(recordings: Sequence[Labelled]) -> Section:
    faulty = [each for each in recordings if each.onset is not None]
    folders: dict[str, list[Labelled]] = {}
    for each in faulty:
        folders.setdefault(str(Path(each.path).parent), []).append(each)
    sentences = [_tally(faulty)]
    if len(folders) > 1:
        sentences += [f"{folder}: {_tally(found)}" for folder, found in folders.items()]
    if early := sum(each.early_stops for each in recordings):
        sentences.append(f"{counted(early, 'stop')} came before any fault, and so were false.")
    header = ["Recording", "Fault from", "Warns after", "Stops after", "AUC", "Finding"]
    rows = [
        [
            each.path,
            _seconds(each.onset, "no label"),
            _seconds(each.warning_delay),
            _seconds(each.stop_delay),
            "-" if each.auc is None else f"{each.auc:.2f}",
            " ".join([each.stop.kind, *each.stop.signals[:1]]) if each.stop else "-",
        ]
        for each in recordings
    ]
    return Section("Faulty recordings", sentences, [[header, *rows]])


def _tally(faulty: Sequence[Labelled]) -> str:
    delays = [each.stop_delay for each in faulty if each.stop_delay is not None]
    noticed = sum(each.warning is not None for each in faulty)
    when = f", after a median of {median(delays):.2f} s" if delays else ""
    return f"Stopped {len(delays)} of {len(faulty)}{when}. Stopped or warned: {noticed}."


def _seconds(seconds: float | None, otherwise: str = "-") -> str:
    return otherwise if seconds is None else f"{seconds:.2f} s"


def _figure(value: float, digits: int = 3) -> str:
    return f"{float(f'{value:.{digits}g}'):,g}"


def _names(signals: Sequence[Signal]) -> str:
    return ", ".join(f"{signal.role} `{signal.name}`" for signal in signals)
