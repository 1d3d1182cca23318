"""Accept one more condition: a model of its own, beside those that are there."""

from ood_monitor.adaptation.earlier import Earlier
from ood_monitor.adaptation.matching import match_by_name
from ood_monitor.adaptation.move import refit
from ood_monitor.errors import MonitorError
from ood_monitor.evaluation.quick import checked_again
from ood_monitor.model.conditions import ORIGINAL, Accepted, read_conditions, with_conditions
from ood_monitor.model.folder import Model
from ood_monitor.progress import Report, silent
from ood_monitor.recordings.dataset import Dataset
from ood_monitor.robot.transitions import Transitions
from ood_monitor.scoring.conditions import mode_key
from ood_monitor.training.settings import Settings

MOST_CONDITIONS = 8  # besides the original: a review scores two seconds with each of them
_LONGEST_NAME = 64


def check_name(model: Model, name: str) -> None:
    """Refuse a name that cannot be added. A name that is there already will be replaced."""
    if not (name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME):
        raise MonitorError(f"--add: give a name of at most {_LONGEST_NAME} characters, as payload.")
    if mode_key(name) == ORIGINAL:
        raise MonitorError(f"--add {name}: that names the condition of training. Choose another.")
    if len(_others(model, name)) >= MOST_CONDITIONS:
        raise MonitorError(
            f"--add {name}: a model holds at most {MOST_CONDITIONS} added conditions. Train on "
            "recordings of several of them together."
        )


def add_condition(
    model: Model,
    data: Dataset,
    name: str,
    settings: Settings,
    mode: str = "",
    report: Report = silent,
) -> Model:
    """Return `model` with the condition in `data`, which the value `mode` will select."""
    check_name(model, name)
    others = _others(model, name)
    for other in others:
        if {mode_key(name), mode_key(mode or name)} & {mode_key(other.name), other.mode}:
            raise MonitorError(
                f"--add {name}: the mode {mode or name} already selects the condition "
                f"`{other.name}`. To replace that, give --add {other.name}."
            )
    match = match_by_name(model.layout, data.layout)
    earlier = Earlier(model, data.layout, Transitions.join(list(data.runs.values())), match)
    fitted = refit(earlier, data, settings, data.notes, report)
    return checked_again(with_conditions(model, [*others, Accepted(name, mode, fitted)]), report)


def _others(model: Model, name: str) -> list[Accepted]:
    return [each for each in read_conditions(model) if mode_key(each.name) != mode_key(name)]
