from pathlib import Path

import numpy as np
import pytest
from support.plants import CART, cart, signals

from ood_monitor.errors import MonitorError
from ood_monitor.recordings.dataset import Dataset
from ood_monitor.training.data import deal_folds
from ood_monitor.training.stretches import Stretch, leave_out, without_folders


def dataset(*names, notes=()):
    return Dataset(*signals(*CART), {name: cart(200, 0) for name in names}, list(notes))


@pytest.mark.parametrize(
    ("text", "stretch"),
    [
        ("run.csv:12-15.5", ("run.csv", 12, 15.5)),
        ("a-b/12:00.csv: 2 - 3 s", ("a-b/12:00.csv", 2, 3)),
        ("set@3:-4", ("set@3", 0, 4)),
        ("run:4-", ("run", 4, np.inf)),
    ],
)
def test_a_stretch_is_read_as_users_write_it(text, stretch):
    assert Stretch.parse(text) == stretch


def test_a_skipped_stretch_is_a_gap():
    runs = leave_out(dataset("a/x.csv", "a/y.csv"), [Stretch.parse("y.csv:2-4")]).runs
    run = runs["a/y.csv"]
    assert len(runs["a/x.csv"]) == 200
    assert not ((run.times >= 2) & (run.times <= 4)).any()
    assert run.times[run.starts].tolist() == [0.05, 4.05]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x.csv", "write FILE:START-END"),
        ("a/x.csv:5-2", "start must be before"),
        ("z.csv:1-2", "no recording has that name. Choose from: a/x.csv, b/x.csv"),
        ("x.csv:1-2", "several recordings"),
        ("a/x.csv:50-60", "nothing is there.*10.0 s"),
    ],
)
def test_a_stretch_that_is_not_there_is_refused(text, message):
    with pytest.raises(MonitorError, match=message):
        leave_out(dataset("a/x.csv", "b/x.csv"), [Stretch.parse(text)])


def test_names_and_notes_lose_the_computers_folders_but_topics_stay():
    notes = ["/home/me/mon/x.csv: /imu/data is slow.", "/mnt/copy/x.csv: it was given twice."]
    data = dataset("/home/me/mon/x.csv", "/home/me/tue/x.csv", notes=notes)
    short = without_folders(data, [Path("/mnt/copy/x.csv")])
    assert list(short.runs) == ["mon/x.csv", "tue/x.csv"]
    assert short.notes == ["mon/x.csv: /imu/data is slow.", "copy/x.csv: it was given twice."]


@pytest.mark.parametrize(
    ("names", "folds"),
    [
        ("a/x a/y a/z a/w b/x b/y c/x c/y", "00001122"),
        ("0 1 2 3 4 5 6 7", "00112233"),
        ("x y", "02"),
    ],
)
def test_whole_folders_are_left_out_or_else_whole_runs_or_else_time(names, folds):
    dealt = deal_folds(names.split(), [100] * len(folds))
    assert "".join(map(str, dealt[::100])) == folds
