import pickle
import signal
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from support.cli import cli, refusal
from support.plants import cart

from ood_monitor.model.folder import Model
from ood_monitor.scoring.scorer import Scorer

pytest.importorskip("torch")
TRAIN = ("train", "run.npz", "-o", "new", "--detectors", "edsvm")
OWN = (*TRAIN[:-1], "cotd", "--cotd", "own.onnx")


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


def save_graph(path, kind="f4", rows="rows", shape=("n", 8), weight=1.0, **saving):
    """An ensemble of one, whose log error is the tanh of the row's sum."""
    from onnx import helper, numpy_helper, save

    weights = numpy_helper.from_array(np.full((shape[1], 2), weight, kind), "w")
    nodes = [helper.make_node("MatMul", [rows, "w"], ["sum"])]
    nodes += [helper.make_node("Tanh", ["sum"], ["log_errors"])]
    ends = (rows, shape), ("log_errors", (shape[0], 2))
    ends = [[helper.make_tensor_value_info(x, weights.data_type, size)] for x, size in ends]
    graph, opsets = helper.make_graph(nodes, "own", *ends, [weights]), [helper.make_opsetid("", 17)]
    save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path, **saving)


@pytest.mark.parametrize("kind", ["f4", "f8"])
def test_a_users_graph_is_what_runs(folder, kind):
    save_graph("own.onnx", kind)
    assert cli(*OWN).status == 0
    model, run = Model.load("new"), cart(20, 1)
    assert model.files["cotd.onnx"] == (folder / "own.onnx").read_bytes()
    sums = np.hstack((run.states, run.actions, run.next_states)).sum(axis=1)
    assert Scorer(model).replay(run).detector_scores[:, 0] == pytest.approx(np.tanh(sums), abs=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rows": "input"}, "from `rows`, floats of shape (n, 8)"),
        ({"shape": ("n", 7)}, "shape (n, 8)"),
        ({"shape": (1, 8)}, "shape (n, 8)"),
        ({"kind": "f2"}, "float16"),
        ({"weight": np.nan}, "NaN"),
        ({"weight": 0.0}, "one constant"),
        ({"save_as_external_data": True, "size_threshold": 0}, "one file"),
    ],
)
def test_another_graph_is_refused(folder, change, message):
    save_graph("own.onnx", **change)
    assert "--cotd own.onnx: " in (said := refusal(*OWN))
    assert message in said
    assert not (folder / "new").exists()


def test_ctrl_c_leaves_no_traceback_and_the_earlier_model_whole(folder, stored):
    command = sys.executable, "-m", "ood_monitor", "train", "run.npz", "-o", "model"
    with subprocess.Popen(
        [*command, "--effort", "100", "--jobs", "1"], stderr=subprocess.PIPE
    ) as process:
        assert any(b"Fitting" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert sorted(path.name for path in folder.iterdir()) == ["model", "run.npz"]
    assert Model.load("model").hash == stored.hash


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
