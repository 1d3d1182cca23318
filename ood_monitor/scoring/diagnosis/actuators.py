"""Faults in what moves the robot: weak or late commands, a load, and a push."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.diagnosis.episode import Episode
from ood_monitor.scoring.diagnosis.experts import smooth_terms
from ood_monitor.scoring.diagnosis.fitting import Claim, Fault
from ood_monitor.scoring.diagnosis.predictor import Arrays, Indices
from ood_monitor.scoring.diagnosis.servos import Servos

_DELAYS = (1, 2, 3, 5, 8, 13)  # rows
_GAINS = (-1.0, 3.0)  # bounds of a change of gain; -1 is no torque at all
_DEAD = -0.85  # a change of gain below this counts as dead
_LOAD_SHARE = 0.5  # the most of a joint's present torque that a load is taken to cause
_HEAVIEST = 3.0  # the most that it adds, in multiples of the usual torque
# Weights on a fault's merit. A fault with more free sizes weighs less, as it can imitate others.
_LOAD, _LESS_USUAL, _PUSH = 0.92, 0.85, 0.66
_ANY_PUSH = 0.5  # with no servos, a push is free in nearly every state


class Actuators:
    """Works out, for each command, the errors that a unit of torque and a unit of gain make."""

    def __init__(self, episode: Episode, arrays: Arrays) -> None:
        self._episode, shape = episode, episode.shape
        self._columns = np.arange(shape.states, shape.states + shape.actions)
        self._sent = episode.rows[:, self._columns]
        # A discrete action's strength grows from an even mix of its choices.
        choices = max(int((episode.signals == shape.states).sum()), 1)
        neutral = len(set(episode.taps.lags[episode.signals == shape.states])) / choices
        self._scaled = -episode.effects(episode.values - neutral * shape.discrete, self._columns)
        self._torque = -episode.effects(np.ones(len(episode.signals)), self._columns)
        self._gain, self._weight = self._scaled.copy(), np.zeros_like(self._scaled)
        self._load = self._scaled.copy()
        self._drive, self._is_servo = self._sent.copy(), np.zeros(shape.actions, bool)
        self._body = np.intersect1d(episode.states, arrays["body"])
        if servos := Servos.read(arrays):
            self._add(servos, smooth_terms(arrays, episode.values) @ servos.usual_drive)
        elif not len(self._body):
            self._body = episode.states

    def _add(self, servos: Servos, usual_drive: Floats) -> None:
        """Let the servos' faults act on their drive, and not on their target."""
        episode = self._episode
        at, slopes = servos.commands - episode.shape.states, episode.slopes
        self._is_servo[at], self._drive[:, at] = True, episode.all_values @ servos.drive
        self._torque[..., at] = torque = slopes @ servos.torque
        drive, usual = episode.values @ servos.drive, np.abs(usual_drive)
        effort = slopes @ servos.effort * (episode.values @ servos.law)[:, None]
        self._gain[..., at] = torque * drive[:, None] + effort
        # A joint that usually bears nothing, such as a base that turns, does not feel a load.
        self._load[..., at] = (
            torque * np.clip(drive, -_HEAVIEST * usual, _HEAVIEST * usual)[:, None]
        )
        self._weight[..., at] = torque * usual_drive[:, None]

    def torque(self, column: int) -> Floats:
        """Return (chosen, states, 1): the errors of a unit of torque at one command's joint."""
        return self._torque[..., [column - self._episode.shape.states]]

    def stalling(self, column: int) -> Fault:
        """Return the fault of one command that is weak, though not dead."""
        at = column - self._episode.shape.states
        claim = partial(self._weakened, [at], self._drive)
        return Fault(self._gain[..., [at]], claim, bounds=(_DEAD, 0.0))

    def faults(self) -> Iterator[Fault]:
        """Yield every fault, those of one size first."""
        yield from self._gains()
        yield from self._delays()
        if self._is_servo.sum() > 1:  # with no servos, a load cannot be told from weak motors
            # A load takes a share of each joint's present torque, or adds to its usual one.
            for effects, most in (self._load, _LOAD_SHARE), (self._weight, _HEAVIEST):
                for bounds in (-most, 0.0), (0.0, min(most, 1.0)):
                    yield Fault(effects, partial(self._loaded, effects), _LOAD, bounds)
        yield self.push()

    def push(self, until: float = np.inf) -> Fault:
        """Return a steady force on the joints and the body, which ends before row `until`."""
        episode = self._episode
        parts = [episode.effects(episode.ages == 0, self._body)]
        columns = self._body
        if self._is_servo.any():  # elsewhere, the states' own changes cover a force on a joint
            parts, columns = [self._torque, *parts], np.append(self._columns, columns)
        effects = np.concatenate(parts, axis=2) * (episode.chosen < until)[:, None, None]

        def claim(sizes: Floats) -> Claim:
            order = _by_effect(effects, sizes)
            words = "moves as if something outside pushed the robot"
            if (at := columns[order[0]] - episode.shape.states) < 0:
                return Claim("push", columns[order], words)
            words = "moves its joint as if something outside pushed the robot"
            return Claim("push", columns[order], words, self._sent[:, at] + sizes[order[0]])

        return Fault(effects, claim, _PUSH if self._is_servo.any() else _ANY_PUSH)

    def _gains(self) -> Iterator[Fault]:
        for at in range(len(self._columns)):
            claim = partial(self._weakened, [at], self._drive)
            yield Fault(self._gain[..., [at]], claim, bounds=_GAINS)
            if self._is_servo[at]:  # a wheel's speed servo may settle short of its target
                claim = partial(self._weakened, [at], self._sent)
                yield Fault(self._scaled[..., [at]], claim, _PUSH, _GAINS)
        if len(self._columns) > 1:
            claim = partial(self._weakened, _by_effect(self._gain).tolist(), self._drive)
            yield Fault(self._gain.sum(axis=2, keepdims=True), claim, _LESS_USUAL, _GAINS)

    def _delays(self) -> Iterator[Fault]:
        episode, count = self._episode, len(self._columns)
        for delay in _DELAYS if count else ():
            late = episode.rows.copy()
            late[:, self._columns] = self._sent[np.maximum(np.arange(len(late)) - delay, 0)]
            change = episode.values - episode.taps.read_episode(late)[episode.chosen]
            effects = episode.effects(change, self._columns)
            claim = partial(self._delayed, _by_effect(effects).tolist(), delay)
            yield Fault(effects.sum(axis=2, keepdims=True), claim, bounds=(0.0, 1.5))
            for at in range(count) if count > 1 else ():
                claim = partial(self._delayed, [at], delay)
                yield Fault(effects[..., [at]], claim, _LESS_USUAL, (0.5, 1.5))

    def _weakened(self, which: list[int], drive: Floats, sizes: Floats) -> Claim:
        change, at = float(sizes[0]), which[0]
        side = "weaker" if change < 0 else "stronger"
        words = f"acts about {abs(change):.0%} {side} than in training"
        words = "has next to no effect" if change < -0.9 else words
        felt = None if self._episode.shape.discrete else self._sent[:, at] + change * drive[:, at]
        return Claim(
            "weak" if change < 0 else "strong", self._columns[which], words + _too(which), felt
        )

    def _delayed(self, which: list[int], delay: int, sizes: Floats) -> Claim:
        rows, index = delay * float(sizes[0]), np.arange(len(self._sent))
        late = 1000 * rows / self._episode.shape.rate
        words = f"takes effect about {late:.0f} ms later than in training"
        felt = np.interp(index - rows, index, self._sent[:, which[0]])
        return Claim("delay", self._columns[which], words + _too(which), felt)

    def _loaded(self, effects: Floats, sizes: Floats) -> Claim:
        order = _by_effect(effects, sizes)
        at, side = order[0], "heavier" if sizes.sum() < 0 else "lighter"
        words = f"moves the robot as if its load were {side} than in training"
        felt = self._sent[:, at] + sizes[at] * self._drive[:, at]
        return Claim("load", self._columns[order], words, felt)


def _by_effect(effects: Floats, sizes: Floats | float = 1.0) -> Indices:
    return np.argsort(-((effects * sizes) ** 2).sum(axis=(0, 1)))


def _too(which: list[int]) -> str:
    return ", as do the other commands" * (len(which) > 1)
