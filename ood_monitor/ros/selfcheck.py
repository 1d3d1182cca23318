"""The last step of scripts/setup-robot: whether the nodes could run here. It starts none."""

import sys
from importlib import import_module

import numpy as np
from rclpy.serialization import deserialize_message, serialize_message

from ood_monitor.monitor import Monitor
from ood_monitor.msg import GymVector

if __name__ == "__main__":
    for module in ("cli.main", "ros.monitor.node", "ros.gate.node", "ros.doctor.node"):
        import_module(f"ood_monitor.{module}")
    state = deserialize_message(serialize_message(GymVector(data=[0.0] * 4)), GymVector).data
    verdict = Monitor.load("cartpole").step(list(state), 0, list(state))
    if not np.isfinite(verdict.score):
        sys.exit(f"A shipped model gave the score {verdict.score}.")
    sys.stdout.write(
        "ood_monitor scores and has its messages, on Python "
        f"{sys.version.split()[0]} with numpy {np.__version__}.\n"
    )
