"""Put a stop or a warning into words. A cause is named only if it stands clear of all others."""

import numpy as np

from ood_monitor.model.folder import Model
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.catalog import Detectors
from ood_monitor.scoring.detectors.cotd import Cotd
from ood_monitor.scoring.detectors.dynamics import Dynamics
from ood_monitor.scoring.detectors.regime import Regime
from ood_monitor.scoring.diagnosis.scene import Cause, Scene
from ood_monitor.scoring.diagnosis.signs import named_by_signs
from ood_monitor.scoring.diagnosis.trials import Trials
from ood_monitor.scoring.finding import Explanation, Suspect
from ood_monitor.scoring.history import Batch
from ood_monitor.scoring.rows import Shape

_SUSPECTS = 3
_SHOWN = 200  # rows that are looked at, and that a report can plot
_PLAUSIBLE, _CONVINCING = 0.15, 0.5  # of the errors, to point to a signal and to name a cause
_CLEAR = 0.8  # of that share: a rival that explains more leaves the answer open


class Explainer:
    """It changes no state, so it can work in one thread while another scores."""

    def __init__(self, model: Model, detectors: Detectors) -> None:
        self._model, self._detectors, self._shape = model, detectors, Shape.of(model.layout)
        self._names = model.layout.state_features + model.layout.action_features

    def explain(self, batch: Batch, shares: Floats, symptom: str, stop: bool) -> Explanation:
        """Explain an episode's latest rows, given each channel's share of its threshold."""
        if skipped := max(len(batch.rows) - _SHOWN, 0):
            batch = batch._replace(table=batch.table[skipped:], age=batch.age + skipped)
        by_signal = np.zeros(len(self._names))
        for channel, share in zip(self._detectors.channels, shares, strict=True):
            if channel.column is not None:
                by_signal[channel.column] = max(by_signal[channel.column], share)
        dynamics, scene, cause = self._detectors.by_name.get("dynamics"), None, None
        if isinstance(dynamics, Dynamics):
            lead = int(by_signal[: self._shape.states].argmax())
            scene = Scene(dynamics, self._shape, batch, lead)
            if by_signal[lead] > 0.7 * shares.max():
                cause = self._cause(scene, by_signal, stop)
        if not by_signal.any():
            by_signal[: self._shape.states] = self._strangest(batch)

        unusual = [at for at in np.argsort(-by_signal) if by_signal[at] >= 0.5 * by_signal.max()]
        columns = list(dict.fromkeys([*(cause.columns[:_SUSPECTS] if cause else ()), *unusual]))
        suspects = tuple(
            self._suspect(at, batch, scene, None if place else cause)
            for place, at in enumerate(columns[:_SUSPECTS])
        )
        first, *others = suspects
        detail = f"{first.kind} `{first.name}`: {first.finding}. {symptom}"
        if also := ", ".join(f"{each.kind} `{each.name}`" for each in others):
            detail += f" Also involved: {also}."
        signals = tuple(dict.fromkeys(each.name for each in suspects))
        return Explanation(detail, cause.kind if cause else "unknown", signals, suspects)

    def _cause(self, scene: Scene, shares: Floats, stop: bool) -> Cause | None:
        layout, servos = self._model.layout, scene.dynamics.servos
        bounds = dict(zip(layout.action_names, self._model.calibration["bounds"][0], strict=True))
        jumps = np.array([bounds.get(self._names[at], np.inf) for at in servos.commands])
        if sign := named_by_signs(scene, shares[: self._shape.states], jumps):
            return sign
        best, *others = sorted(Trials(scene).causes(), key=lambda cause: -cause.share)
        rivals = [
            each
            for each in others
            if each.share > _CLEAR * best.share
            and (each.kind, each.columns[: len(best.columns) == 1])
            != (best.kind, best.columns[: len(best.columns) == 1])
        ]
        # The errors of a mere warning are too small for a guess with many free sizes.
        if best.share > _CONVINCING and not rivals and (stop or len(best.columns) == 1):
            return best
        return Cause("unknown", best.columns[:1], "") if best.share > _PLAUSIBLE else None

    def _strangest(self, batch: Batch) -> Floats:
        """Rank the states with no next-state model: by COTD's errors, else by their steps."""
        latest = batch._replace(table=batch.table[-batch.depth - 10 :])
        cotd, (states, _, readings) = (
            self._detectors.by_name.get("cotd"),
            self._shape.split(latest.rows),
        )
        if isinstance(cotd, Cotd) and (errors := cotd.worst_states(latest)).any():
            return errors
        return np.asarray(np.abs(readings - states).mean(axis=0) / self._model.scales[1])

    def _suspect(
        self, column: int, batch: Batch, scene: Scene | None, cause: Cause | None
    ) -> Suspect:
        states, regime = self._shape.states, self._detectors.by_name.get("regime")
        is_state, labels = column < states, ("measured", "expected")
        measured = batch.rows[:, column - states if is_state else column]
        expected, spread = np.outer(
            self._model.calibration["signals"][:, column], np.ones(len(measured))
        )
        if scene and column in (servos := scene.dynamics.servos).states:
            at = servos.states.tolist().index(column)
            expected, labels = batch.rows[:, servos.commands[at]], ("measured", "target")
            spread = np.full(len(measured), servos.unit[at])
        elif scene and is_state:
            expected, spread = scene.expected[:, column], scene.spread[:, column]
        elif isinstance(regime, Regime) and not is_state:
            expected, spread = (each[:, column - states] for each in regime.expect(batch))

        errors = (measured - expected)[min(scene.onset, len(measured) - 4) if scene else -10 :]
        if abs(shift := errors.mean()) > 0.6 * np.abs(errors).mean():
            side = "above" if shift > 0 else "below"
            goal = "its target" if "target" in labels else "what is expected"
            words = f"is about {abs(shift):.2g} {side} {goal}"
        else:
            words = f"strays by about {np.abs(errors).mean():.2g} from what is expected"
        if cause and cause.series:
            (measured, expected), labels, spread = (
                cause.series,
                cause.labels,
                np.zeros(len(measured)),
            )
        role, words = "state" if is_state else "command", (cause and cause.words) or words
        series = np.array(measured), np.array(expected), np.array(spread)
        return Suspect(self._names[column], role, words, *series, labels=labels)
