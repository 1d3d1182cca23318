from dataclasses import replace

import numpy as np
import pytest
from support.plants import CART, cart, signals

from ood_monitor.robot.description import dump_description


def tiny_model(runs, description, layout, **changes):
    """A model that trains in seconds: no search, few gradient steps, two detectors."""
    pytest.importorskip("torch")
    from ood_monitor.training.fit import fit_model
    from ood_monitor.training.settings import Settings

    settings = Settings(detectors=("dynamics", "regime"), effort=0.15, edsvm_trials=1)
    return fit_model(list(runs), description, layout, replace(settings, **changes))


def limited(model, *entries):
    """`model`, with these hard limits in its description."""
    text = dump_description(model.description) + f"limits: [{', '.join(entries)}]\n"
    return model.with_files({"robot.yaml": text.encode()})


def cart_model(steps=2000, delay=0, **changes):
    return tiny_model([cart(steps, 0, delay)], *signals(*CART), **changes)


def steps_of(monitor, run):
    """The verdicts of `Monitor.step` on each row of `run`."""
    verdicts = []
    for *transition, start in zip(
        run.states, run.actions, run.next_states, run.starts, strict=True
    ):
        if start:
            monitor.new_episode()
        verdicts.append(monitor.step(*transition))
    return verdicts


def rows_of(run):
    return np.hstack((run.states, run.actions, run.next_states))
