"""Small tables, and what `init` and then `train` make of them."""

import csv

import numpy as np

from ood_monitor.proposal.propose import propose
from ood_monitor.recordings.dataset import load_dataset
from ood_monitor.recordings.sources import find_recordings
from ood_monitor.robot.description import parse_description


def proposed(*paths, **options):
    """The description, and its text with the comments unwrapped."""
    text = propose(find_recordings(paths), **options).text
    return parse_description(text), " ".join(text.replace("#", "").split())


def sources(found):
    return [(each.key, *each.joints, *each.fields, *each.columns) for each in found]


def write_rows(path, header, rows, separator=","):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([header, *rows])
    return path


def write_csv(path, **columns):
    return write_rows(path, columns, np.transpose([*columns.values()]).round(9).tolist())


def read_back(description, *paths):
    """Each signal's values, a row a transition, as `train` gets them; and the data set."""
    data = load_dataset(paths, description)
    run, layout = next(iter(data.runs.values())), data.layout
    names = (*layout.state_names, *layout.action_names)
    return dict(zip(names, np.hstack([run.states, run.actions]).T, strict=True)), data
