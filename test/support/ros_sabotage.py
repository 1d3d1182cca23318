"""`ood-monitor`, but a detector fails while the file `raise`, `dawdle` or `nan` exists.

A model does not finish loading while the file `linger` exists.
"""

import math
import time
from pathlib import Path

from ood_monitor.cli.main import main
from ood_monitor.scoring.monitor import Monitor
from ood_monitor.scoring.scorer import Scorer

honest_score, honest_load = Scorer.values, Monitor.load


def score(self, rows, weights=None):
    if Path("raise").exists():
        raise ZeroDivisionError("sabotage")
    if Path("dawdle").exists():
        time.sleep(0.1)
    values = honest_score(self, rows, weights)
    if Path("nan").exists():
        values[:, [name == "dynamics" for name, _ in self.channels]] = math.nan
    return values


def load(*arguments, **options):
    while Path("linger").exists():
        time.sleep(0.01)
    return honest_load(*arguments, **options)


Scorer.values, Monitor.load = score, load
main()
