"""The ROS side of the benchmarks."""

import os
from pathlib import Path

# A sandbox starts its nodes in another folder, from where they must still find `echo`.
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, (os.environ.get("PYTHONPATH"), str(Path(__file__).parents[2])))
)
