import pickle
from collections import Counter

import numpy as np
import pytest
from support.cli import cli, refusal

from ood_monitor.model.folder import Model

pytest.importorskip("torch")
TRAIN = ("train", "run.npz", "-o", "new", "--detectors", "edsvm")


def test_a_users_pipeline_is_stored_as_it_is(folder):
    outcome = cli(*TRAIN, "--edsvm", "model/edsvm.pkl", "--false-stops-per-hour", 2)
    assert outcome.status == 0, outcome
    assert "Budget: 2 false stops an hour" in outcome.out
    assert Model.load("new").files["edsvm.pkl"] == (folder / "model/edsvm.pkl").read_bytes()
    assert (folder / "new/report.html").exists()


def test_a_pipeline_that_cannot_be_used_is_refused(folder):
    (folder / "other.pkl").write_bytes(pickle.dumps(Counter()))
    (folder / "cut.pkl").write_bytes((folder / "model/edsvm.pkl").read_bytes()[:2000])
    assert "other.pkl: " in (message := refusal(*TRAIN, "--edsvm", "other.pkl"))
    assert "collections.Counter" in message
    assert "damaged" in refusal(*TRAIN, "--edsvm", "cut.pkl")
    with np.load("run.npz") as run:
        fewer = {key: run[key][:, :2] for key in ("observations", "actions", "next_observations")}
    np.savez("run.npz", dt=0.05, **fewer)
    assert "takes 8 values" in refusal(*TRAIN, "--edsvm", "model/edsvm.pkl")
    assert not (folder / "new").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--edsvm none.pkl", "--edsvm none.pkl: no such file"),
        ("--edsvm model/edsvm.pkl --detectors regime", "Add edsvm to --detectors"),
        ("--detectors svm", "cotd, edsvm, dynamics, regime"),
        ("--false-stops-per-hour 0", "--false-stops-per-hour"),
        ("--rule none", "choose one of cusum"),
    ],
)
def test_a_bad_option_is_refused_before_any_recording_is_read(folder, options, message):
    assert message in refusal("train", "absent.npz", "-o", "new", *options.split())
