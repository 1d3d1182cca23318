"""The smallest fault of each kind, on each signal, that warns and that stops."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

from ood_monitor.evaluation.faults import Fault
from ood_monitor.evaluation.trials import Trials


class Caught(NamedTuple):
    """The least amount of a fault that is noticed, and how many seconds that takes."""

    amount: float
    seconds: float


@dataclass(frozen=True)
class Smallest:
    """What the monitor makes of one fault. A stop counts as a warning too."""

    fault: Fault
    tried: list[float]  # the amounts, rising
    warns: Caught | None
    stops: Caught | None


def find_smallest(trials: Trials, fault: Fault) -> Smallest:
    """Bisect the fault's amounts, taking it that a larger fault is no harder to see."""
    amounts, outcome = fault.amounts(trials.rate), cache(partial(trials.outcome, fault))
    stops = _least(amounts, lambda amount: outcome(amount).stops)
    below = [amount for amount in amounts if not stops or amount <= stops.amount]
    warns = _least_from_above(below, lambda amount: outcome(amount).warns)
    return Smallest(fault, amounts, warns, stops)


def _least(amounts: list[float], seconds: Callable[[float], float | None]) -> Caught | None:
    index = bisect_left(amounts, True, key=lambda amount: seconds(amount) is not None)
    time = seconds(amounts[index]) if index < len(amounts) else None
    return None if time is None else Caught(amounts[index], time)


def _least_from_above(
    amounts: list[float], seconds: Callable[[float], float | None]
) -> Caught | None:
    """Search down from the largest amount, since the least that warns is usually near it."""
    caught = None
    for amount in reversed(amounts):
        if (time := seconds(amount)) is None:
            break
        caught = Caught(amount, time)
    return caught
