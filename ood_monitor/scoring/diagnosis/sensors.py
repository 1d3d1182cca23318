"""Faults in what the robot reports: a bias, noise, a stuck reading or joint, and timing."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.diagnosis.actuators import Actuators
from ood_monitor.scoring.diagnosis.episode import Episode, loss
from ood_monitor.scoring.diagnosis.fitting import Cause, Claim, Fault, fit, fit_each_row, undo
from ood_monitor.scoring.diagnosis.servos import Servos

_MOST_SENSORS, _JUMPED = 40, 3  # how many sensors are tried for a bias; for a jump or noise
_ERRATIC = 0.8  # the weight of a fault that is free in each row
_JAMMED = 1.5  # the weight of a joint that is seen to stand still
# A weak joint, too, can stall for some rows. If that explains as much, it is the simpler answer.
_STALL_ROWS, _AS_WELL = 6, 0.9
# Only the part of noise that reverses can be explained, about an eighth, so it weighs more. Errors
# that reverse more than that have another cause, such as a command that switches in every row.
_ROUGH, _ROUGHEST = 5.0, 0.4
_STILL_ROWS = 4
_NOISE_BAND = 6.0  # deviations of a reading's noise that a still signal stays within
_FLEETING = 0.2  # correlation of successive errors, under which they can be a reading's noise


class Sensors:
    """Tries the states whose errors are largest."""

    def __init__(self, episode: Episode, servos: Servos | None) -> None:
        self._episode, self._servos = episode, servos
        self._ratios = episode.errors.raw / episode.errors.spread
        strangeness = np.log1p(self._ratios[episode.chosen] ** 2)
        self._order = np.argsort(-strangeness.max(axis=0) - strangeness.mean(axis=0))[
            :_MOST_SENSORS
        ]

    def biases(self, onset: int) -> Iterator[Fault]:
        """Yield a bias in each sensor, from the s' of row `onset` on; 0 is from before all rows."""
        episode, columns = self._episode, self._episode.states[self._order]
        biased = (episode.chosen[:, None] - episode.ages >= onset) | (onset == 0)
        effects = episode.effects(biased, columns)
        if servos := self._servos:
            # A servo follows its own encoder, so the joint misses its target by the same amount.
            followed = episode.effects(biased, servos.angles)
            followed += episode.effects(np.ones(len(episode.ages)), servos.commands)
            columns, effects = np.append(columns, servos.angles), np.dstack((effects, followed))
        # A bias that sets in shows as a jump of its own size.
        at = np.searchsorted(episode.states, columns)
        jumps, doubts = episode.errors.raw[onset, at], 3 * episode.errors.spread[onset, at]
        alone = (
            self._alone(onset, effects[episode.since(onset)][0].T) if onset else np.ones(len(at))
        )
        for index, column in enumerate(columns.tolist()):
            doubt = doubts[index] if onset else np.inf
            bounds = jumps[index] - doubt, jumps[index] + doubt
            yield Fault(effects[..., [index]], partial(_biased, column), alone[index], bounds)

    def jumped(self, onset: int) -> Iterator[Cause]:
        """Yield a bias as large as its jump, for the readings that jumped most at row `onset`."""
        episode, servos = self._episode, self._servos
        biased, row = episode.chosen[:, None] - episode.ages >= onset, episode.since(onset).start
        for at in np.argsort(-np.abs(self._ratios[onset]))[:_JUMPED]:
            column, size = int(episode.states[at]), episode.errors.raw[onset, [at]]
            change = size * biased * (episode.signals == column)
            commands = servos.commands[servos.angles == column] if servos else ()
            for each in change, *(change + size * (episode.signals == at) for at in commands):
                [alone] = self._alone(onset, (episode.slopes[row] @ each[row])[None])
                merit = alone * undo(episode, each, onset)
                yield Cause(merit, onset, partial(_biased, column, size))

    def _alone(self, row: int, effects: Floats) -> Floats:
        """Return, for each of (n, states) `effects`, how nearly it is all that happened in a row.

        A push makes a gyro jump too, but the joints with it.
        """
        white = self._episode.errors.white[row]
        sizes = effects @ white / ((effects**2).sum(axis=1) + 1e-300)
        left = np.maximum(loss(white - sizes[:, None] * effects), 0)
        return np.asarray(1 - left / (max(float(loss(white)), 0.0) + len(white)))

    def rough(self) -> Cause:
        """Return the fault of noise in all sensors: an error in s' comes back, reversed, in s."""
        episode, start = self._episode, self._episode.start
        before = episode.errors.white[np.maximum(episode.chosen - 1, 0)]
        reversal = -before * (episode.chosen > start)[:, None]
        words = "jumps back and forth far more than in training, as do other readings"
        claim = Claim("noise", episode.states[self._order], words)
        [cause] = fit(
            episode, [Fault(reversal[..., None], lambda _: claim, _ROUGH, (0, 0.6))], [start]
        )
        return cause._replace(merit=min(cause.merit, _ROUGHEST * episode.unexplained(start)))

    def erratic(self) -> Iterator[Cause]:
        """Yield each sensor whose errors are large, and change from row to row."""
        episode, start = self._episode, self._episode.start
        ratios = self._ratios[start:]
        fleeting = (ratios[1:] * ratios[:-1]).sum(axis=0) < _FLEETING * (ratios**2).sum(axis=0)
        noisy = fleeting & ((np.abs(ratios) > 2).mean(axis=0) > 0.4) & (len(ratios) >= _STILL_ROWS)
        for at in self._order[noisy[self._order]][:_JUMPED]:
            # Each sample's error is one size, which shows wherever a tap reads that sample.
            own = episode.signals == episode.states[at]
            samples = episode.chosen[:, None] - episode.ages[own]
            effects = episode.slopes[..., own] @ (
                samples[..., None] == episode.chosen[episode.chosen >= start]
            )
            claim = partial(_noisy, int(episode.states[at]), float(ratios[:, at].std()))
            yield from fit(episode, [Fault(effects, claim, _ERRATIC)], [start])

    def timing(self) -> Cause:
        """Return the fault of steps that take more or less time than they should."""
        episode, rows = self._episode, self._episode.rows[self._episode.chosen]
        states, _, next_states = episode.shape.split(rows)
        expected = np.zeros(rows.shape)
        expected[:, episode.states] = (next_states - states)[:, episode.states]
        expected[:, episode.states] -= episode.errors.raw[episode.chosen]
        effects = episode.slopes @ (expected[:, episode.signals] * (episode.ages == 0))[..., None]
        words = "moves as if the samples came at other times than they should, as do the others"
        claim = Claim("timing", episode.states[self._order], words)
        # Uneven times average out. Motion that always falls short has some other cause.
        [steady] = fit(episode, [Fault(effects, lambda _: claim)], [episode.start])
        merit = _ERRATIC * (fit_each_row(episode, effects, episode.start) - max(steady.merit, 0))
        return Cause(merit, episode.start, lambda: claim)

    def jammed(
        self, command: int, angle: int, noise: float, actuators: Actuators
    ) -> Iterator[Cause]:
        """Yield a jam, if the joint has stood still, within its `noise`, while its target moved."""
        episode, band = self._episode, _NOISE_BAND * noise
        angles = episode.shape.split(episode.rows)[2][:, angle]
        still = _still_rows(angles, band)
        since = len(angles) - still
        if still < _STILL_ROWS or np.ptp(episode.rows[since:, command]) <= 2 * band:
            return
        explained = fit_each_row(episode, actuators.torque(command), since)
        [weak] = fit(episode, [actuators.stalling(command)], [since])
        if still > _STALL_ROWS or weak.merit < _AS_WELL * explained:
            words = f"is stuck at {angles[-1]:.4g} while its target moves"
            yield Cause(
                (_JAMMED if still > _STALL_ROWS else 1.0) * explained,
                since,
                partial(Claim, "stuck", [angle, command], words),
            )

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
