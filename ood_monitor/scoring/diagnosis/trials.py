"""Causes that are tried on the next-state model, to see whose errors match those that were seen."""

from collections.abc import Iterator

import numpy as np

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.diagnosis.scene import Cause, Scene

_FIRST = 0.5, 12  # seconds, and the least rows, from the onset: later errors are only consequences
_DELAYS = 1, 2, 4  # rows
_SENSORS = 6  # that are tried for a bias
_PROBE = 0.2  # the size at which a fault's effect is measured, as a share of a full one
_LEAST_GAIN = 0.1


class Trials:
    """Fits each fault's size to the errors. A fault's `share` is how much of them that explains."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        count = max(round(_FIRST[0] * scene.shape.rate), _FIRST[1])
        self._rows = slice(scene.onset, scene.onset + count)
        self._errors = scene.errors[self._rows]
        # A row of huge errors, as in a fall, must not drown the others.
        self._weights = (1 + (self._errors**2).mean(axis=1, keepdims=True)) ** -0.25
        self._order = np.argsort(-((self._errors * self._weights) ** 2).sum(axis=0)).tolist()
        self._from = scene.batch.depth + scene.onset  # in the batch's table

    def causes(self) -> Iterator[Cause]:
        """Yield every fault, with its best size."""
        yield from self._gains()
        yield from self._delays()
        yield from self._biases()
        yield from self._noise()
        yield from self._forces()

    def _fit(self, *effects: Floats) -> tuple[Floats, float]:
        """Return the sizes of `effects` that best give the errors, and the share explained."""
        parts = np.column_stack([(each[self._rows] * self._weights).ravel() for each in effects])
        errors = (self._errors * self._weights).ravel()
        sizes = np.linalg.lstsq(parts, errors, rcond=None)[0]
        usual = float((self._weights**2).sum()) * self._errors.shape[1]
        explained = errors @ errors - np.sum((errors - parts @ sizes) ** 2) - 3 * len(effects)
        return sizes, float(explained / max(errors @ errors - 0.5 * usual, 0.5 * usual))

    def _drive(self, column: int) -> Floats:
        """Return what a command's strength acts on: for a servo, its distance from its target."""
        table, angle = self._scene.batch.table, self._scene.angle(column)
        return np.asarray(table[:, column] - (0.0 if angle is None else table[:, angle]))

    def _nudge(self, column: int, amount: Floats | float) -> Floats:
        table = self._scene.batch.table.copy()
        table[:, column] += amount * (np.arange(len(table)) >= self._from)
        return self._scene.change(table)

    def _commands(self) -> range:
        shape = self._scene.shape
        return range(shape.states, shape.states + shape.actions * (not shape.discrete))

    def _gains(self) -> Iterator[Cause]:
        scene = self._scene
        if scene.shape.discrete:  # its strength is what sets its choices apart
            tables = np.repeat(scene.batch.table[None], len(scene.dynamics.arrays["choices"]), 0)
            tables[..., scene.shape.states] = scene.dynamics.arrays["choices"][:, None]
            effect = -np.mean([scene.change(table) for table in tables], axis=0)
            yield self._gain([scene.shape.states], effect)
        effects = {x: self._nudge(x, -_PROBE * self._drive(x)) / -_PROBE for x in self._commands()}
        for column, effect in effects.items():
            yield self._effort(column, effect) or self._gain([column], effect)
        if len(effects) > 1:
            order = sorted(effects, key=lambda column: -np.abs(effects[column][self._rows]).sum())
            cause = self._gain(order, np.sum([*effects.values()], axis=0))
            words = f"{cause.words}, as do the others"
            if len(scene.dynamics.servos.states) > 1:  # servos do not all weaken at once
                side = "heavier" if cause.kind == "weak" else "lighter"
                cause, words = cause._replace(kind="load"), f"acts as if the load were {side}"
            yield cause._replace(words=words, share=0.9 * cause.share)

    def _effort(self, column: int, effect: Floats) -> Cause | None:
        """Try a servo whose measured effort is a share of what its gap should give."""
        scene, servos = self._scene, self._scene.dynamics.servos
        state = int(np.abs(effect[self._rows]).sum(axis=0).argmax())
        if not servos.joints or state in servos.states or state != self._order[0]:
            return None
        scaled = np.zeros_like(effect)
        scaled[:, state] = (scene.expected / scene.spread)[:, state]
        cause = self._gain([column], scaled)
        series = scene.readings[:, state], scene.expected[:, state]
        return cause._replace(series=series, labels=("effort", "effort asked for"))

    def _gain(self, columns: list[int], effect: Floats) -> Cause:
        ([change], share), scene = self._fit(effect), self._scene
        kind, side = ("weak", "weaker") if change < 0 else ("strong", "stronger")
        words = f"acts about {abs(change):.0%} {side} than in training"
        words = "has next to no effect" if change < -0.9 else words
        share *= abs(change) > _LEAST_GAIN and -1.3 < change < 3
        if scene.shape.discrete:
            return Cause(kind, columns, words, share)
        asked = self._drive(columns[0])[scene.batch.depth :]
        power = (effect**2).sum(axis=1)
        lost = (effect * scene.errors).sum(axis=1) / (
            power + 0.1 * power[self._rows].mean() + 1e-300
        )
        labels = "effect that it had", "effect asked for"
        return Cause(kind, columns, words, share, (asked * (1 + lost), asked), labels)

    def _delays(self) -> Iterator[Cause]:
        scene, columns = self._scene, list(self._commands())
        for delay in _DELAYS if columns else ():
            table = scene.batch.table.copy()
            table[self._from :, columns] = table[self._from - delay : len(table) - delay, columns]
            [size], share = self._fit(scene.change(table))
            late = 1000 * size * delay / scene.shape.rate
            busiest = np.abs(table - scene.batch.table)[:, columns].sum(0) / (
                table[:, columns].std(0) + 1e-12
            )
            order = [columns[at] for at in np.argsort(-busiest)]
            words = f"takes effect about {late:.0f} ms later than in training"
            yield Cause("delay", order, words, share * (0.2 < size < 2))

    def _biases(self) -> Iterator[Cause]:
        """Try a bias in each reading that jumped: it sets in as a jump of its own size."""
        scene, end = self._scene, self._scene.shape.states + self._scene.shape.actions
        first = max(scene.onset - 3, 0)
        near = np.abs(scene.errors[first : scene.onset + 2])
        for state in np.argsort(-near.max(axis=0))[:_SENSORS].tolist():
            row = first + int((near[:, state] > 0.7 * near[:, state].max()).argmax())
            jump, servos = (scene.readings - scene.expected)[row, state], scene.dynamics.servos
            if servos.joints and state not in servos.states:  # an effort jumps for many reasons
                continue
            table = scene.batch.table.copy()
            table[scene.batch.depth + row :, end + state] -= jump
            table[scene.batch.depth + row + 1 :, state] -= jump
            [size], share = self._fit(scene.change(table))
            words = f"reads about {abs(size * jump):.2g} too {'high' if jump > 0 else 'low'}"
            yield Cause("bias", [state], words, share * (0.5 < size < 1.5))

    def _noise(self) -> Iterator[Cause]:
        """Try noise in the readings, which comes back, reversed, in the next error."""
        errors = (self._errors * self._weights)[1:]
        if len(errors) >= 6:
            reversal = -(errors[1:] * errors[:-1]).sum() / ((errors**2).sum() + 1e-300)
            words = "jumps back and forth far more than in training"
            yield Cause("noise", self._order, words, min(float(3 * reversal), 0.9))

    def _forces(self) -> Iterator[Cause]:
        """Try a steady force on the joints. It has many free sizes, and can mimic other faults."""
        scene, columns = self._scene, list(self._commands())
        if not columns:
            return
        units = 0.05 * scene.dynamics.arrays["scale"][columns]
        effects = [self._nudge(column, unit) for column, unit in zip(columns, units, strict=True)]
        sizes, share = self._fit(*effects)
        parts = np.abs(sizes) * np.linalg.norm(np.array(effects)[:, self._rows], axis=(1, 2))
        order = [columns[at] for at in np.argsort(-parts)]
        words = "moves its joint as if something outside pushed or loaded the robot"
        if len(columns) > 1:
            share *= 0.75 * (np.sort(parts)[-2] > 0.3 * parts.max())
        yield Cause("push", order, words, share)
