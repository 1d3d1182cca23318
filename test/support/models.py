from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from support.plants import CART, cart, signals

from ood_monitor.model.arrays import pack, unpack
from ood_monitor.robot.description import dump_description
from ood_monitor.scoring.scorer import Scorer

ALL = {"detectors": ("cotd", "edsvm", "dynamics", "regime"), "edsvm_rows": 300}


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


@cache
def cart_model(steps=2000, delay=0, **changes):
    return tiny_model([cart(steps, 0, delay)], *signals(*CART), **changes)


def steps_of(monitor, run):
    """The verdicts of `step` on each row of `run`. Only a scorer takes its `seconds`."""
    verdicts = []
    for at, seconds in enumerate(run.seconds):
        if run.starts[at]:
            monitor.new_episode()
        timed = {} if np.isnan(seconds) else {"seconds": seconds}
        verdicts.append(monitor.step(run.states[at], run.actions[at], run.next_states[at], **timed))
    return verdicts


def first_stop(model, run):
    """The row of `run` at which a new scorer stops, or None."""
    alarms = Scorer(model).replay(run, len(run), explain=False).alarms
    return alarms[0].row if alarms else None


def with_arrays(model, file, **arrays):
    return model.with_files({file: pack(unpack(model.files[file]) | arrays)})


def with_manifest(model, **fields):
    return replace(model, manifest=model.manifest.model_copy(update=fields))


def rows_of(run):
    return np.hstack((run.states, run.actions, run.next_states))
