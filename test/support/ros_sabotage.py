"""`ood-monitor`, but a detector raises or dawdles while the file `raise` or `dawdle` exists.

A model does not finish loading while the file `linger` exists.
"""

import time
from pathlib import Path

from ood_monitor.cli.main import main
from ood_monitor.scoring.detectors.catalog import DETECTORS
from ood_monitor.scoring.monitor import Monitor

detector = DETECTORS["dynamics"]
honest_score, honest_load = detector.score, Monitor.load


def score(self, rows):
    if Path("raise").exists():
        raise ZeroDivisionError("sabotage")
    if Path("dawdle").exists():
        time.sleep(0.1)
    return honest_score(self, rows)


def load(*arguments, **options):
    while Path("linger").exists():
        time.sleep(0.01)
    return honest_load(*arguments, **options)


detector.score, Monitor.load = score, load
main()
