"""`ood-monitor`, but a detector raises or dawdles while the file `raise` or `dawdle` exists."""

import time
from pathlib import Path

from ood_monitor.cli.main import main
from ood_monitor.detectors.catalog import DETECTORS

detector = DETECTORS["dynamics"]
honest_score = detector.score


def score(self, rows):
    if Path("raise").exists():
        raise ZeroDivisionError("sabotage")
    if Path("dawdle").exists():
        time.sleep(0.1)
    return honest_score(self, rows)


detector.score = score
main()
