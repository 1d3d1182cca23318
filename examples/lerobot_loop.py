"""From a LeRobot data set to a guarded loop.

Run it with `python examples/lerobot_loop.py DATASET`. It trains on every episode but the first,
which then stands in for the robot. Halfway through, the joint that moves most jams.
"""

# ruff: noqa: T201
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import ood_monitor

dataset = Path(sys.argv[1])
monitor = ood_monitor.train(f"{dataset}@1-", false_stops_per_hour=1)
monitor.save("model")

frames = pd.read_parquet(min(dataset.glob("data/*/*.parquet"))).query("episode_index == 0")
states, actions = np.stack(frames["observation.state"]), np.stack(frames["action"])
jam = len(states) // 2
joint = states[jam:].std(axis=0).argmax()
states[jam:, joint] = states[jam, joint]

# On the robot, a state is the policy's `observation.state`, and an action is what it sends.
for step in range(len(states) - 1):
    verdict = monitor.step(states[step], actions[step], states[step + 1])
    if verdict.stop:
        print(f"Stopped at frame {step}; the jam began at {jam}: {verdict.detail}")
        break
else:
    print("No stop.")
