"""Picking up a cube: teleoperated demonstrations, a chunked policy, and faults.

A seed always gives the same run.
"""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.robot.transitions import Floats
from ood_monitor.sim.pick_arm import FPS, HOME, NAMES, SCALE, TICK, Arm, Run, joints

__all__ = ["BIN", "FAULTS", "FPS", "NAMES", "Policy", "Run", "demo", "rollout", "write"]

BIN = np.array([0.17, 0.14])
FAULTS = {
    "table": "the table is 25 mm higher",
    "obstacle": "a wall is in the way",
    "stall": "a servo seizes",
    "limp": "a servo cuts out",
    "miss": "the cube is elsewhere",
    "drop": "the cube falls through the fingers",
    "frozen": "the policy repeats one command",
    "dither": "the policy swings by 3 degrees, at 3 Hz",
    "spike": "one command is 40 degrees off",
    "wild": "a chunk is 40 degrees off",
    "offset": "the shoulder's zero is 5 degrees off from the start",
}
_CUBES = [0.17, -0.13], [0.23, -0.05]  # corners of the area in which a cube lies


def demo(seed: int, day: int = 0, goal: Floats = BIN) -> Run:
    """Record a person at a leader arm: uneven pace, hesitation, tremor and poor aim."""
    rng = np.random.default_rng(seed)
    arm = Arm(rng, cube := rng.uniform(*_CUBES), day)
    wide, tight, pace = rng.uniform(75, 95), rng.uniform(5, 20), rng.uniform(0.8, 1.3)
    plan = [  # place, gripper, seconds, aim in metres
        ((*cube, 0.08), wide, 1.6, 0.006),
        ((*cube, 0.012), wide, 1.1, 0.0015),
        ((*cube, 0.012), tight, 0.6, 0.001),
        ((*cube, 0.09), tight, 0.9, 0.008),
        ((*goal, 0.09), tight, 1.8, 0.008),
        ((*goal, 0.018), tight, 1.0, 0.002),
        ((*goal, 0.018), wide, 0.5, 0.002),
        ((*goal, 0.09), wide, 0.8, 0.008),
        (tuple(HOME), 5, 1.4, 0.005),
    ]
    times = np.arange(30 * FPS) / FPS
    last, start = arm.data.ctrl * SCALE, rng.uniform(0.3, 1)
    path = np.tile(last, (len(times), 1))
    for place, grip, seconds, aim in plan:
        target = joints(place + rng.normal(0, aim, 3), grip)
        target[4] += rng.normal(0, 2)
        seconds *= pace * rng.lognormal(0, 0.15)
        u = np.clip((times - start) / seconds, 0, 1)[:, None]
        path += (target - last) * (10 * u**3 - 15 * u**4 + 6 * u**5)  # least jerk
        last, start = target, start + seconds * rng.uniform(0.85, 1) + rng.exponential(0.15)
    tremor, speed = np.zeros((2, 6))
    for action in path[: round((start + 0.7) * FPS)]:
        speed = 0.7 * speed - 0.06 * tremor + rng.normal(0, 0.035, 6)
        tremor = tremor + speed
        arm.send(np.round((action + tremor) / TICK) * TICK, 1 / FPS + rng.normal(0, 0.001))
    return arm.result(goal)


class Policy:
    """Nearest-neighbour cloning. Each chunk continues one of the demos with the nearest cubes."""

    def __init__(self, demos: Sequence[Run]) -> None:
        self.demos = [each for each in demos if each.success]
        self.cubes = np.array([each.cube for each in self.demos])

    def chunk(
        self,
        rng: np.random.Generator,
        state: Floats,
        cube: Floats,
        progress: float,
        size: int,
        speed: float,
    ) -> tuple[Floats, float]:
        """Return the next `size` commands, and the share of the task that is done after them."""
        nearest, matches = np.argsort(np.linalg.norm(self.cubes - cube, axis=1))[:5], []
        for run in (self.demos[i] for i in rng.permutation(nearest)[:3]):
            grasp = joints((*run.cube, 0.012), 0)
            near = np.exp(-(((run.actions[:, 0] - grasp[0]) / 14) ** 4))[:, None]
            shift = near * (joints((*cube, 0.012), 0) - grasp)
            late = np.arange(len(shift)) / len(shift) - progress
            apart = (run.states[:-1] + shift - state) * [1, 1, 1, 1, 0, 0.5]
            cost = (apart**2).sum(1) + (60 * late) ** 2
            matches.append((cost.min(), cost.argmin(), run.actions + shift))
        _, at, actions = min(matches, key=lambda match: match[0])
        frames = at + speed * np.arange(size)
        chunk = np.array([np.interp(frames, range(len(actions)), each) for each in actions.T]).T
        return chunk, (at + speed * size) / len(actions)


def rollout(
    policy: Policy,
    seed: int,
    day: int = 0,
    *,
    size: int = 50,
    speed: float = 1.0,
    hz: tuple[float, float] = (30, 30),
    pause: float = 0.0,
    hold: bool = False,
    smooth: float = 0.0,
    cube: Sequence[float] | None = None,
    goal: Floats = BIN,
    fault: str | None = None,
    amount: float = 1.0,
) -> Run:
    """Run the policy. Inference takes `pause` s, in which the loop blocks or, with `hold`, repeats.

    `smooth` low-passes the commands, as temporal ensembling does. `amount` scales the `fault`.
    """
    rng = np.random.default_rng(seed)
    seen = rng.uniform(*_CUBES) if cube is None else np.array(cube)
    arm = _set_up(rng, seen, day, fault, amount)
    queue: list[Floats] = []
    action, progress, gripped = arm.rows[0][0], 0.0, False
    onset = 0 if fault == "offset" else None
    while (queue or progress < 0.98) and (step := len(arm.sent)) < 25 * FPS:
        state, seconds = arm.rows[-1][0], 1 / rng.uniform(*hz) + rng.normal(0, 0.001)
        if not queue:
            aim = seen + rng.normal(0, 0.002, 2)
            chunk, progress = policy.chunk(rng, state, aim, progress, size, speed)
            wait = pause * rng.uniform(0.8, 1.2)
            queue = [action] * round(wait * FPS * hold) + list(chunk)
            if wait and not hold:  # LeRobot's order: read, infer, send
                arm.wait(wait)
        target = queue.pop(0).copy()
        gripped = gripped or (state[0] < -10 and target[5] < 35 and arm.data.xpos[-2, 2] < 0.06)
        due = gripped and (fault == "miss" or state[0] > 0)
        if onset is None and due and fault not in (None, "table", "obstacle"):
            onset = step
        if fault and onset is not None:
            arm.damage(fault)
            since = step - onset
            if fault in ("frozen", "dither"):
                swing = 3 * amount * np.sign(np.sin(since * 6 * np.pi / FPS + 0.1))
                shares = np.array([1, 0.5, -0.5, 0, 0, 0]) * (fault == "dither")
                target = arm.sent[onset - 1][0] + swing * shares
                queue, progress = queue or [target] * (since < 10 * FPS), 1
            elif since < {"spike": 1, "wild": size}.get(fault, 0):
                target[1] += 40 * amount
        action = smooth * action + (1 - smooth) * target
        arm.send(action, seconds)
        # On the way to the wall, the arm may graze the table.
        meant = fault == "table" or (fault == "obstacle" and due)
        if onset is None and meant and arm.sent[-1][1] > 0:
            onset = step
    return arm.result(goal, onset)


def _set_up(
    rng: np.random.Generator, seen: Floats, day: int, fault: str | None, amount: float
) -> Arm:
    if fault is not None and fault not in FAULTS:
        raise MonitorError(f"There is no fault `{fault}`. Choose from: {', '.join(FAULTS)}.")
    arm = Arm(rng, seen + np.array([0.06 * (fault == "miss"), 0]), day)
    if fault == "offset":
        arm.offset[1] = 5 * amount
        arm.rows = [arm.read()]
    elif fault == "table":
        arm.data.mocap_pos[1, 2], arm.data.qpos[9] = 0.025 * amount, 0.025 * amount + 0.015
    elif fault == "obstacle":
        arm.data.mocap_pos[0] = 0.24, 0.06, 0.1
    return arm


def write(folder: str | Path, runs: Sequence[Run], loads: bool = False) -> None:
    """Write a LeRobot v2.1 data set. As in LeRobot, a timestamp is the frame over FPS."""
    import pandas as pd

    folder = Path(folder)
    for part in ("meta", "data/chunk-000"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    pattern = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
    for i, run in enumerate(runs):
        states, frame = (
            np.c_[run.states, run.loads] if loads else run.states,
            np.arange(len(run.actions)),
        )
        table = {
            "observation.state": list(states[:-1].astype(np.float32)),
            "action": list(run.actions.astype(np.float32)),
            "timestamp": (frame / FPS).astype(np.float32),
            "frame_index": frame,
            "episode_index": i,
        }
        pd.DataFrame(table).to_parquet(folder / pattern.format(episode_chunk=0, episode_index=i))
    names = [f"{name}.pos" for name in NAMES]
    signals = {
        "observation.state": names + [f"{name}.load" for name in NAMES] * loads,
        "action": names,
    }
    features = {
        key: {"dtype": "float32", "shape": [len(each)], "names": each}
        for key, each in signals.items()
    }
    info = {
        "codebase_version": "v2.1",
        "robot_type": "so101_follower",
        "fps": FPS,
        "chunks_size": 1000,
    }
    info |= {"total_episodes": len(runs), "data_path": pattern, "features": features}
    (folder / "meta/info.json").write_text(json.dumps(info, indent=1))
