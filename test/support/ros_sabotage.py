"""`ood-monitor`, but a detector fails while the file `raise`, `dawdle` or `nan` exists.

A model does not finish loading while the file `linger` exists.
"""

import math
import time
from pathlib import Path

from ood_monitor.cli.main import main
from ood_monitor.scoring.detectors.catalog import DETECTORS
from ood_monitor.scoring.monitor import Monitor

detector = DETECTORS["dynamics"]
honest_score, honest_load = detector.score, Monitor.load


def score(self, rows, weights=None):
    if Path("raise").exists():
        raise ZeroDivisionError("sabotage")
    if Path("dawdle").exists():
        time.sleep(0.1)
    return honest_score(self, rows, weights) * (math.nan if Path("nan").exists() else 1)


def load(*arguments, **options):
    while Path("linger").exists():
        time.sleep(0.01)
    return honest_load(*arguments, **options)


detector.score, Monitor.load = score, load
main()
