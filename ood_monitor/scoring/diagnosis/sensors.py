"""Faults in what the robot reports: a bias, noise, a stuck reading or joint, and timing."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.diagnosis.actuators import Actuators
from ood_monitor.scoring.diagnosis.episode import Episode
from ood_monitor.scoring.diagnosis.fitting import Cause, Claim, Fault, fit, fit_each_row, undo
from ood_monitor.scoring.diagnosis.servos import Servos

_MOST_SENSORS, _JUMPED = 40, 3
_ERRATIC = 0.8  # the weight of a fault that is free in each row
_TIMING = 0.6
_JAMMED = 1.5  # the weight of a joint that is seen to stand still
_AS_WELL = 0.97  # of a jam's share, at which a weak joint is the simpler answer
_STILL_ROWS = 4
_NOISE_BAND = 6.0  # deviations of a reading's noise that a still signal stays within
_REVERSING = -0.25  # correlation of successive errors; -0.5 for a reading's own noise


class Sensors:
    """Tries the states whose errors are largest."""

    def __init__(self, episode: Episode, servos: Servos | None) -> None:
        self._episode, self._servos = episode, servos
        self._ratios = episode.errors.raw / episode.errors.spread
        strangeness = np.log1p(self._ratios[episode.chosen] ** 2)
        self._order = np.argsort(-strangeness.max(axis=0) - strangeness.mean(axis=0))[
            :_MOST_SENSORS
        ]

    def faults(self, onset: int) -> Iterator[Fault]:
        """Yield a bias in each sensor, from the s' of row `onset` on, then noise in all."""
        episode, columns = self._episode, self._episode.states[self._order]
        biased = (episode.chosen[:, None] - episode.ages >= onset) | (onset == 0)
        effects = episode.effects(biased, columns)
        for at, column in enumerate(columns.tolist()):
            yield Fault(effects[..., [at]], partial(_biased, column))
        if servos := self._servos:
            # A servo follows its own encoder, so the joint misses its target by the same amount.
            effects = episode.effects(biased, servos.angles)
            effects += episode.effects(np.ones(len(episode.ages)), servos.commands)
            for at, column in enumerate(servos.angles.tolist()):
                yield Fault(effects[..., [at]], partial(_biased, column))
        # Noise in s' is undone in the next row, where it is noise in s.
        before = episode.errors.white[np.maximum(episode.chosen - 1, 0)]
        reversal = -before * (episode.chosen > onset)[:, None]
        words = "jumps back and forth far more than in training, as do other readings"
        yield Fault(
            reversal[..., None], lambda _: Claim("noise", columns, words), bounds=(0.0, 0.6)
        )

    def jumped(self, onset: int) -> Iterator[Cause]:
        """Yield a bias as large as its jump, for the readings that jumped most at row `onset`."""
        episode, servos = self._episode, self._servos
        biased = episode.chosen[:, None] - episode.ages >= onset
        for at in np.argsort(-np.abs(self._ratios[onset]))[:_JUMPED]:
            column, size = int(episode.states[at]), episode.errors.raw[onset, [at]]
            change, claim = size * biased * (episode.signals == column), _biased(column, size)
            yield undo(episode, change, onset, claim)
            for command in servos.commands[servos.angles == column] if servos else ():
                yield undo(episode, change + size * (episode.signals == command), onset, claim)

    def erratic(self) -> Iterator[Cause]:
        """Yield each noisy sensor, and steps that took more or less time than they should."""
        episode, start = self._episode, self._episode.start
        ratios = self._ratios[start:]
        reversing = (ratios[1:] * ratios[:-1]).sum(axis=0) < _REVERSING * (ratios**2).sum(axis=0)
        noisy = reversing & ((np.abs(ratios) > 2).mean(axis=0) > 0.4) & (len(ratios) >= _STILL_ROWS)
        for at in self._order[noisy[self._order]]:
            # Each sample's error is one size, which shows wherever a tap reads that sample.
            own = episode.signals == episode.states[at]
            samples = episode.chosen[:, None] - episode.ages[own]
            effects = episode.slopes[..., own] @ (
                samples[..., None] == episode.chosen[episode.chosen >= start]
            )
            claim = partial(_noisy, int(episode.states[at]), float(ratios[:, at].std()))
            yield from fit(episode, [Fault(effects, claim, _ERRATIC)], start)
        if len(episode.states) > 2:
            steps = np.zeros((len(episode.chosen), episode.shape.states + episode.shape.actions))
            states, _, next_states = episode.shape.split(episode.rows[episode.chosen])
            expected = (next_states - states)[:, episode.states] - episode.errors.raw[
                episode.chosen
            ]
            steps[:, episode.states] = expected
            effects = episode.slopes @ (steps[:, episode.signals] * (episode.ages == 0))[..., None]
            words = "moves as if the samples came at other times than they should, as do the others"
            claim = Claim("timing", episode.states[self._order], words)
            yield fit_each_row(episode, effects, start, _TIMING, claim)

    def jammed(self, noise: Floats, actuators: Actuators) -> Iterator[Cause]:
        """Yield each joint that has stood still, within its `noise`, while its target moved."""
        episode, servos = self._episode, self._servos
        next_states = episode.shape.split(episode.rows)[2]
        for command, angle in zip(servos.commands, servos.angles, strict=True) if servos else ():
            band = _NOISE_BAND * noise[angle]
            since = len(next_states) - _still_rows(next_states[:, angle], band)
            if (
                len(next_states) - since >= _STILL_ROWS
                and np.ptp(episode.rows[since:, command]) > 2 * band
            ):
                words = f"is stuck at {next_states[-1, angle]:.4g} while its target moves"
                claim = Claim("stuck", [angle, command], words)
                jam = fit_each_row(episode, actuators.torque(command), since, _JAMMED, claim)
                # A weak joint, too, can stall for a moment.
                [weak] = fit(episode, [actuators.stalling(command)], since)
                if weak.share < _AS_WELL * jam.share:
                    yield jam

    def frozen(self, repeats: Floats) -> Claim | None:
        """Name the few readings that repeat one value for longer than they ever did in training."""
        episode = self._episode
        readings = episode.shape.split(episode.rows)[2][:, episode.states]
        still = np.array([_still_rows(reading, 0.0) for reading in readings.T])
        long = still > np.maximum(repeats[episode.states], _STILL_ROWS - 1)
        # A joint that is simply at rest is still predicted well.
        missed = [np.abs(self._ratios[-rows:, at]).max() > 2 for at, rows in enumerate(still)]
        stuck = self._order[(long & missed)[self._order]]
        if not 0 < len(stuck) <= len(still) / 2:
            return None
        return Claim("stuck", episode.states[stuck], f"is stuck at {readings[-1, stuck[0]]:.4g}")


def _still_rows(values: Floats, band: float) -> int:
    """Count the last values that lie within `band` of each other."""
    backwards = values[::-1]
    return int((np.maximum.accumulate(backwards) - np.minimum.accumulate(backwards) <= band).sum())


def _biased(column: int, sizes: Floats) -> Claim:
    side = "high" if sizes[0] > 0 else "low"
    return Claim("bias", [column], f"reads about {abs(sizes[0]):.2g} too {side}")


def _noisy(column: int, ratio: float, _sizes: Floats) -> Claim:
    return Claim("noise", [column], f"jumps back and forth, by {ratio:.0f} times its usual error")
