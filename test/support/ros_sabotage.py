"""`ood-monitor`, but scoring fails while the file `raise` exists.

A model does not finish loading while the file `linger` exists.
"""

import time
from pathlib import Path

from ood_monitor.cli.main import main
from ood_monitor.model.folder import Model
from ood_monitor.scoring.scorer import Scorer

honest_step, honest_load = Scorer.step, Model.load


def step(*arguments, **options):
    if Path("raise").exists():
        raise ZeroDivisionError("sabotage")
    return honest_step(*arguments, **options)


def load(name):
    while Path("linger").exists():
        time.sleep(0.01)
    return honest_load(name)


Scorer.step, Model.load = step, load
main()
