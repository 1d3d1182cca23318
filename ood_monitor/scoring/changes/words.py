"""Put a member's deviation into words, signal by signal."""

from dataclasses import dataclass

import numpy as np

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.changes.features import Arrays
from ood_monitor.scoring.changes.members import WINDOWS, Member, Summaries
from ood_monitor.scoring.detectors.base import Blame, Shape
from ood_monitor.scoring.detectors.blame import SUSPECTS

# For each family: what it measures, and what is said of one signal.
_WORDS = {
    "states": ("state levels", "averages {shift:.3g} {side} than {reference}"),
    "commands": ("command levels", "averages {shift:.3g} {side} than {reference}"),
    "inverse": (
        "commands, given the motion,",
        "is {shift:.2g} {side} than this motion usually takes",
    ),
    "forward": ("motion, given the commands,", "ends each step {shift:.2g} {side} than predicted"),
    "inverse_size": (
        "commands' scatter",
        "is {times:.2g} times as far as usual from what this motion takes",
    ),
    "forward_size": ("motion's scatter", "is {times:.2g} times as hard to predict as usual"),
    "roughness": ("vibration", "is {times:.2g} times as rough as usual at this operating point"),
    "stuck": ("signals at rest", "does not change, though it should"),
    "errors": ("prediction errors", ""),
}


@dataclass(frozen=True)
class WindowChange:
    """One member at one moment."""

    window: int  # index into WINDOWS
    member: Member
    deviations: Floats  # of every feature, in units of its usual one
    summaries: Summaries
    arrays: Arrays
    shape: Shape

    @property
    def name(self) -> str:
        """What was measured."""
        blocks = self.arrays["spans"][WINDOWS[self.window].span]
        seconds = blocks * self.arrays["block"] / self.shape.rate
        return f"{_WORDS[self.member.family][0]} over {seconds:.2g} s"

    def symptoms(self) -> list[tuple[int, str]]:
        """Return the signals that deviate most, as columns of [s, a], each with its words."""
        # The detectors' errors belong to no signal, so the linear model's stand in for them.
        family = "forward_size" if self.member.family == "errors" else self.member.family
        first, end, _ = getattr(self.summaries.columns, family).indices(len(self.deviations))
        sizes = np.abs(self.deviations[first:end])
        ranked = np.argsort(-sizes, kind="stable")[:SUSPECTS].tolist()
        return [
            self._symptom(family, first + place, place)
            for place in ranked
            if sizes[place] >= sizes.max() / 2
        ]

    def blame(self, rows: Floats) -> list[Blame]:
        """Return the symptoms, each with its signal in `rows` against the range of training."""
        _, actions, next_states = self.shape.split(rows)
        signals, level = np.hstack((next_states, actions)), np.ones(len(rows))
        scales = self.arrays["units"]
        centres = -self.arrays["zero"] * scales[: signals.shape[1]]
        return [
            Blame(column, text, signals[:, column], level * centres[column], level * scales[column])
            for column, text in self.symptoms()
        ]

    def _symptom(self, family: str, feature: int, place: int) -> tuple[int, str]:
        spread, centre = (
            self.arrays["spread"][self.window, feature],
            self.arrays["centre"][-1, feature],
        )
        shift = self.deviations[feature] * spread
        units = self.arrays["units"]
        facts = {
            "side": "higher" if shift > 0 else "lower",
            "reference": "just before" if WINDOWS[self.window].sudden else "in training",
        }
        if feature < self.summaries.columns.forward.stop:
            facts["shift"] = abs(shift) * units[feature]
        elif family == "roughness":
            facts["times"] = np.exp(shift)
        else:
            facts["times"] = (1 + shift / max(centre, spread)) ** 2
        if family.startswith("inverse"):
            place = int(self.arrays["efforts"][place])
        column = place + self.shape.states * (family == "commands")
        return column, _WORDS[family][1].format(**facts)
