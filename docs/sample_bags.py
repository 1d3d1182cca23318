"""Write the bags of start.md, of a simulated wheeled base, into the current folder."""

from pathlib import Path

from ood_monitor.sim.wheeled_base import drive, save

for seed, day in enumerate(("monday", "tuesday", "wednesday", "thursday"), 10):
    save(Path("nominal", day), drive(seconds=60, seed=seed))
save(Path("more/friday"), drive(seconds=200, seed=3))
save(Path("today"), drive(seconds=40, seed=4, weak_from=25))
