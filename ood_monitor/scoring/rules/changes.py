"""The rule's long memory: evidence from windows of up to five seconds.

A step only stores its row. All else is done once a block, about eight times a second. The windows
count the rows that they are given, so gaps and new episodes do not empty them.
"""

import base64
from typing import Any, NamedTuple

import numpy as np

from ood_monitor.model.arrays import unpack
from ood_monitor.model.folder import Model
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.changes.features import EARLIER, FILE, Features
from ood_monitor.scoring.changes.members import Members, Summaries, window_means
from ood_monitor.scoring.changes.words import WindowChange
from ood_monitor.scoring.detectors.base import shape_of
from ood_monitor.scoring.rules.base import Lead

_FADE = 0.02  # the most that evidence falls in a block, so that a warning does not flicker


class State(NamedTuple):
    """All that the windows hold. Its arrays are never written to."""

    blocks: Floats  # the mean features of the latest blocks
    largest: Floats  # see `Features.tame`
    seen: int = 0  # blocks since the windows were cleared
    evidence: float = 0.0
    top: int = 0  # the window and member that set the evidence, as one index
    deviations: Floats = np.empty(0)  # of that window, when it did


def shares(members: Floats, limits: Floats, warning_level: float) -> Floats:
    """Return evidence: 0 at a member's usual peak, then `warning_level` and 1 at its two limits."""
    usual, warning, stop = limits
    below = (members - usual) * (warning_level / (warning - usual))
    above = warning_level + (members - warning) * ((1 - warning_level) / (stop - warning))
    return np.asarray(np.where(members < warning, below, above))


class Changes:
    """Evidence is the highest member, against limits from the peaks of nominal runs."""

    def __init__(self, model: Model) -> None:
        arrays, shape = unpack(model.files[FILE]), shape_of(model.layout)
        self._arrays, self._shape = arrays, shape
        self._features, self._summaries = Features(arrays, shape), Summaries(arrays, shape)
        self._members = Members(arrays, self._summaries)
        self._limits, self._warning_level = model.calibration["changes"], model.warning_level
        self._block, self._spans = int(arrays["block"]), arrays["spans"].tolist()
        self._lengths = arrays["spans"][:, None, None]
        self._width = 2 * shape.states + shape.actions
        self.clear()

    def clear(self) -> None:
        """Empty the windows."""
        blocks = np.zeros((max(self._spans) - 1, len(self._arrays["usual"])))
        self.state = State(blocks, np.zeros(EARLIER))
        self.waiting: list[Floats] = []  # for each row of this block: the one before, it, channels
        self._lead: tuple[State, Lead] | None = None

    def update(self, rows: Floats, values: Floats) -> float:
        """Take the row before, the present row, and its channels; return the evidence."""
        self.waiting.append(np.concatenate((rows, values), axis=None))
        if len(self.waiting) == self._block:
            self._advance(np.array(self.waiting))
            self.waiting = []
        return self.state.evidence

    def scan(self, rows: Floats, values: Floats) -> Floats:
        """Do what `update` does for each of `rows` but the first."""
        before, evidence = len(self.waiting), [self.state.evidence]
        table = np.vstack((*self.waiting, np.hstack((rows[:-1], rows[1:], values))))
        if done := len(table) // self._block * self._block:
            evidence += self._advance(table[:done])
        self.waiting = list(table[done:])
        return np.array(evidence)[np.arange(before + 1, len(table) + 1) // self._block]

    def lead(self) -> Lead:
        """Say which member the evidence comes from, and when its worst feature shifted."""
        state, arrays = self.state, self._arrays
        if self._lead and self._lead[0] is state:
            return self._lead[1]
        window, index = divmod(state.top, len(self._summaries.members))
        member = self._summaries.members[index]
        change = WindowChange(
            window, member, state.deviations, self._summaries, arrays, self._shape
        )
        feature = member.columns.start + int(np.abs(state.deviations[member.columns]).argmax())
        totals = state.blocks[::-1, feature].cumsum()
        blocks = 1 + int((totals * totals / np.arange(1, len(totals) + 1)).argmax())
        self._lead = state, Lead("drift", 0, blocks * self._block - 1, change)
        return self._lead[1]

    def snapshot(self) -> dict[str, Any]:
        """Return the windows in a form that JSON holds."""
        state = self.state
        return {
            "blocks": _encode(state.blocks),
            "largest": state.largest.tolist(),
            "seen": state.seen,
            "evidence": state.evidence,
            "top": state.top,
            "deviations": _encode(state.deviations),
            "waiting": list(map(_encode, self.waiting)),
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Go on from a snapshot."""
        self.state = State(
            _decode(snapshot["blocks"]).reshape(self.state.blocks.shape),
            np.array(snapshot["largest"], float),
            int(snapshot["seen"]),
            float(snapshot["evidence"]),
            int(snapshot["top"]),
            _decode(snapshot["deviations"]),
        )
        self.waiting = list(map(_decode, snapshot["waiting"]))

    def _advance(self, table: Floats) -> list[float]:
        """Take whole blocks of rows; return the evidence after each."""
        state, width = self.state, self._width
        features = self._features.measure(
            table[:, :width], table[:, width : 2 * width], table[:, 2 * width :]
        )
        features, largest = self._features.tame(features, state.largest)
        new = features.reshape(-1, self._block, features.shape[1]).sum(axis=1) / self._block
        blocks = np.concatenate((state.blocks, new))
        seen = state.seen + len(new)
        filled = np.minimum(np.arange(state.seen + 1, seen + 1)[:, None] / self._lengths, 1.0)
        summaries = self._summaries(window_means(blocks, self._spans), filled)
        deviations = self._members.deviations(summaries)
        each = shares(self._members(deviations), self._limits, self._warning_level)
        each = each.reshape(len(new), -1)

        evidence, level, top, shown = [], state.evidence, state.top, state.deviations
        for at, highest in enumerate(each.argmax(axis=1).tolist()):
            level = max(level - _FADE, 0.0)
            if (share := each.item(at, highest)) > level:
                level, top = share, highest
                shown = deviations[top // len(self._summaries.members), at]
            evidence.append(level)
        self.state = State(blocks[len(new) :], largest, seen, level, top, shown)
        return evidence


def _encode(values: Floats) -> str:
    return base64.b64encode(values.astype("<f8").tobytes()).decode()


def _decode(text: str) -> Floats:
    return np.frombuffer(base64.b64decode(text), "<f8")
