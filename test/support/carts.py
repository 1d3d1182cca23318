"""Carts that differ from the one that a model knows, as files and as data sets."""

import numpy as np
from support.plants import CART, cart, signals

from ood_monitor.recordings.dataset import Dataset
from ood_monitor.recordings.npz import write_npz

LOADED = {"at": 0, "gain": (0.6, 0.6)}


def dataset(*runs, robot=CART):
    return Dataset(*signals(*robot), {f"run {n}": run for n, run in enumerate(runs)}, [])


def save_npz(path, run, robot=CART, **more):
    write_npz(path, run, *robot[:2], False, robot[2])
    with np.load(path) as arrays:
        np.savez(path, **arrays, **more)
    return path


def save_csv(path, run, header="speed,turn,tilt,left,right", **more):
    """Write a row a step, with the time `t` first and the columns in `more` last."""
    columns = [run.times, *run.states.T, *run.actions.T, *more.values()]
    lines = [",".join(map(str, row)) for row in zip(*columns, strict=True)]
    path.write_text("\n".join([",".join(["t", header, *more]), *lines]))
    return path


def loaded(steps, seed):
    return cart(steps, seed, **LOADED)
