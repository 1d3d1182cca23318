"""Write the tutorial's bags, of a simulated wheeled base, into the current folder."""

from pathlib import Path

from ood_monitor.bench.wheeled_base import drive, save

save(Path("nominal/monday"), drive(seconds=90, seed=1))
save(Path("nominal/tuesday"), drive(seconds=90, seed=2))
save(Path("more/wednesday"), drive(seconds=200, seed=3))
save(Path("today"), drive(seconds=40, seed=4, weak_from=25))
