"""Causes that show in the signals themselves: a wild command, a held joint, a frozen reading."""

import numpy as np

from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.diagnosis.scene import Cause, Scene

_STILL_ROWS = 4
_INVOLVED = 0.4  # of the highest window: a state whose own is higher has a part in the fault
_HELD = 0.3  # of its target's travel: a joint that moves less is held back
_GIVES = 0.7  # of its gap: a joint that made more of it by moving away has given way
_DEAD = 0.03  # of its target's travel: a joint that moves less does not move at all
_NOISE = 4.0  # usual errors: the band within which a joint stands still
_TRACKING = "measured", "target"


def frozen(scene: Scene, involved: Flags) -> Cause | None:
    """Name the few readings that repeat one value for longer than they ever did in training."""
    readings = scene.readings
    still = np.cumprod(readings[::-1] == readings[-1], axis=0).sum(axis=0)
    long = still > np.maximum(scene.dynamics.arrays["repeats"], _STILL_ROWS - 1)
    missed = np.abs(scene.errors[-_STILL_ROWS:]).mean(axis=0)  # one at rest is predicted well
    stuck = [at for at in np.argsort(-missed).tolist() if (long & involved)[at] and missed[at] > 2]
    if not 0 < len(stuck) <= len(still) / 2:
        return None
    return Cause("stuck", stuck, f"is stuck at {readings[-1, stuck[0]]:.4g}")


def seized(scene: Scene, involved: Flags) -> Cause | None:
    """Name a joint that has not moved at all, though its target has gone both ways or set off."""
    rows, rate = scene.batch.rows, scene.shape.rate
    for command in range(scene.shape.states, scene.shape.states + scene.shape.actions):
        if (angle := scene.angle(command)) is None:
            continue
        angles, targets = scene.readings[::-1, angle], rows[::-1, command]
        moved, asked = (
            np.maximum.accumulate(x) - np.minimum.accumulate(x) for x in (angles, targets)
        )
        noise = _NOISE * scene.dynamics.arrays["usual"][angle]
        still = int((moved < max(noise, _DEAD * asked[min(len(rows), 8) - 1])).sum())
        went = targets[:still] - targets[max(still - 1, 0)]
        # A wall stops a joint that was moving, and in one direction only.
        both_ways = still > max(0.2 * rate, _STILL_ROWS) and abs(went[0]) < 0.8 * asked[still - 1]
        set_off = still > 0.3 * rate and abs(went[-round(0.1 * rate) - 1]) < 0.05 * asked[still - 1]
        if scene.dynamics.servos.joints:  # a target can waver, or pause, while pressing on a wall
            gaps = (targets[:still] - angles[0]) * np.sign(targets[0] - angles[0])
            both_ways, set_off = (
                x and gaps.min(initial=np.inf) < noise for x in (both_ways, set_off)
            )
        usual = (
            involved[angle]
            or angle not in scene.dynamics.servos.states
            or not involved[scene.dynamics.servos.states].any()
        )
        if (both_ways or set_off) and usual and asked[still - 1] > 4 * noise:
            words = f"is stuck at {angles[0]:.4g} while its target moves"
            series = angles[::-1], targets[::-1]
            return Cause("stuck", [angle, command], words, 1.0, series, _TRACKING)
    return None


def held(scene: Scene, involved: Flags) -> Cause | None:
    """Name the joints that stay short of their targets while the targets move on.

    From its angles alone, a joint that seizes in mid-motion looks just like one that meets a wall.
    """
    servos = scene.dynamics.servos
    targets, angles = scene.batch.rows[:, servos.commands], scene.readings[:, servos.states]
    sign, involved = np.sign(targets[-1] - angles[-1]), involved[servos.states]
    gaps = (targets - angles) * sign / servos.unit
    opened = gaps[-1] - np.maximum(gaps.min(axis=0), 0)
    # From when each gap last began to open: how far the target went on, and the joint moved.
    since = len(gaps) - 1 - (gaps[::-1] <= gaps[-1] - 0.7 * opened).argmax(axis=0)
    asked, moved = ((x[-1] - x[since, np.arange(len(sign))]) * sign for x in (targets, angles))
    leapt = np.abs(np.diff(angles[max(scene.onset - 3, 0) :], axis=0)).max(axis=0, initial=0)
    behind = involved & (moved > -_GIVES * opened) & (leapt < _GIVES * gaps[-1] * servos.unit)
    if scene.lead not in servos.states:  # it is an effort that complains, as of many a fault
        behind = behind if involved.any() else opened == opened.max()
        behind &= (asked > 0.2 * servos.unit) & (np.abs(moved) < _HELD * asked)
    if not behind.any():
        return None
    order = [at for at in np.argsort(-opened).tolist() if behind[at]]
    series = angles[:, order[0]], targets[:, order[0]]
    gap = abs(series[1][-1] - series[0][-1])
    words = f"stays {gap:.3g} short of its target, as if something were in its way"
    return Cause("blocked", servos.states[order].tolist(), words, 1.0, series, _TRACKING)


def named_by_signs(scene: Scene, shares: Floats, jumps: Floats) -> Cause | None:
    """Return the first of these causes that shows. `shares` are those of each state's windows."""
    involved, servos = shares > _INVOLVED * shares.max(), scene.dynamics.servos
    found = wild(scene, jumps) or frozen(scene, involved) or seized(scene, involved)
    return found or (held(scene, involved) if servos.joints and len(servos.states) else None)


def wild(scene: Scene, jumps: Floats) -> Cause | None:
    """Name a target that has just leapt further than the check before sending allows."""
    servos, batch = scene.dynamics.servos, scene.batch
    leaps = np.abs(batch.rows - batch.earlier(1))[:, servos.commands] / jumps
    leaps = leaps[max(scene.onset - 4 * servos.span, 0) :].max(axis=0, initial=0)
    if not (leaps > 1).any():
        return None
    at = int(leaps.argmax())
    series = scene.readings[:, servos.states[at]], batch.rows[:, servos.commands[at]]
    words = f"leapt by {leaps[at] * jumps[at]:.3g} in one step, far more than any in training"
    return Cause("command", [int(servos.commands[at])], words, 1.0, series, _TRACKING)
