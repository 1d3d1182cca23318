"""The monitor: one transition in, one verdict out."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ood_monitor.model.folder import Model
from ood_monitor.robot.transitions import Transitions
from ood_monitor.scoring.replay import Replay
from ood_monitor.scoring.rows import InvalidTransitionError, Rows
from ood_monitor.scoring.tally import Tally
from ood_monitor.scoring.verdict import Found, Trace, Verdict


class Monitor:
    """Scores transitions, accumulates evidence, and latches a stop. Not thread-safe.

    `load`, `save`, `step`, `new_episode`, `reset`, `condition` and `set_mode` are public. The rest
    serves the node and `analyze`.
    """

    def __init__(self, model: Model, rule: str | None = None) -> None:
        self.model = model
        self.detectors = model.manifest.detectors
        self._rows = Rows(model.layout)
        self._tally = Tally(model, rule)
        self._replay = Replay(self._tally)
        self.lags = self._tally.judge.scorer.lags

    @classmethod
    def load(cls, model: str | Path, *, rule: str | None = None) -> "Monitor":
        """Open a model folder, or a shipped model by name. `rule` replaces the model's own."""
        return cls(Model.load(model), rule)

    def save(self, folder: str | Path) -> None:
        """Write the model to `folder`, for `load`, the command line and the node."""
        self.model.save(Path(folder).expanduser())

    def step(self, state: ArrayLike, action: ArrayLike, next_state: ArrayLike) -> Verdict:
        """Judge one transition. Input that cannot be scored stops, with cause "invalid"."""
        try:
            row = self._rows.one(state, action, next_state)
        except InvalidTransitionError as error:
            return self._refuse("invalid", str(error))

        tally, scorer = self._tally, self._tally.judge.scorer
        values, whole = tally.past.values(row)
        surprise = scorer.surprise(values)[0]
        weighted = surprise - scorer.handicaps
        score = weighted.item(weighted.argmax())  # argmax finds a NaN too
        if math.isnan(score):
            return self._refuse("error", tally.judge.failure(values[0]))

        tally.weigh(values[0], surprise, whole is None or whole[0])
        over_limit = tally.guard.step(next_state, action)
        tally.decide(tally.past.recent(), 0 if over_limit else None)

        return self._verdict(
            score,
            scorer.p_value(score).item(),
            tally.judge.rule.lead().onset,
            tuple(values.take(scorer.headlines).tolist()),
            tuple(np.exp(-surprise.take(scorer.headlines)).tolist()),
        )

    def new_episode(self) -> None:
        """Forget the history; keep the evidence and the latch."""
        self._tally.new_episode()

    def reset(self) -> None:
        """Clear everything and re-arm."""
        self._tally.reset()
        self._replay.reset()

    @property
    def condition(self) -> str:
        """The accepted condition that the robot is taken to be in; empty if the model has none."""
        return self._tally.conditions.name

    def set_mode(self, mode: str) -> None:
        """Say which condition holds from now on. Empty: the monitor finds that out itself."""
        self._tally.set_mode(mode)

    def lose(self, transitions: int) -> None:
        """Note that so many transitions before the next one were lost. The episode goes on."""
        self._tally.past.lose(transitions)
        self._tally.guard.lose(transitions)

    def hold(self, transitions: int) -> None:
        """Score the next `transitions` but add nothing to the evidence. Hard limits still hold."""
        self._tally.held = transitions

    def replay(self, transitions: Transitions, settle: int = 0, explain: bool = True) -> Trace:
        """Do what `step` does for each row, in batches. Every row must be valid.

        An alarm does not latch: it clears the evidence, which is then held for `settle` rows. A
        degraded one raises a further alarm where it becomes critical. Without `explain`, alarms
        name no kind and no signals, and cost next to nothing.
        """
        trace = Trace.empty(len(transitions), len(self.detectors))
        self._replay.run(transitions, self._rows.many(transitions), trace, settle, explain)
        return trace

    def snapshot(self) -> dict[str, Any]:
        """Return all that `restore` needs to give the same verdicts, in a form that JSON holds."""
        return self._tally.snapshot()

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Go on from a snapshot of a monitor with the same model."""
        self._tally.restore(snapshot)
        self._replay.reset()

    def _refuse(self, cause: str, detail: str) -> Verdict:
        self._tally.refuse(cause, detail)
        count = len(self.detectors)
        return self._verdict(math.inf, 0.0, 0, (math.inf,) * count, (0.0,) * count)

    def _verdict(
        self,
        score: float,
        p_value: float,
        onset: int,
        scores: tuple[float, ...],
        p_values: tuple[float, ...],
    ) -> Verdict:
        tally = self._tally
        warning = tally.judge.rule.warning or tally.evidence >= 1
        found = tally.stop or (tally.warning(tally.past.recent()) if warning else None)
        cause, detail = (found.cause, found.known.detail) if found else ("", "")
        verdict = Verdict(
            score,
            p_value,
            p_value < tally.judge.ood_level,
            cause == "drift",
            bool(cause),
            cause,
            detail,
            warning,
            tally.evidence,
            onset,
            scores,
            p_values,
        )
        return Found.of(verdict, found) if found else verdict
