import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.models import ALL, cart_model, rows_of
from support.plants import cart

from benchmarks.common import auc
from ood_monitor.errors import MonitorError
from ood_monitor.scoring.detectors.catalog import DETECTORS
from ood_monitor.scoring.detectors.edsvm import FILE, Edsvm, svm_inputs
from ood_monitor.scoring.history import Batch, History
from ood_monitor.scoring.rows import Shape
from ood_monitor.scoring.scorer import Scorer

SHAPE = Shape(2, 1, False, 10.0)
HARDENED = """
import ctypes, sys
if ctypes.CDLL(None).prctl(65, 1, 0, 0, 0):  # PR_SET_MDWE
    sys.exit(77)
from ood_monitor import Monitor
print(Monitor.load(sys.argv[1]).step([0, 0, 0], [1, 0], [0.2, 0.2, 0]).detector_scores)
"""


def measure(detector, shape, *batches):
    history, results = History(shape), []
    for rows in batches:
        results.append(np.column_stack(detector.measure(history.offer(rows))))
        history.take(len(rows))
    return np.vstack(results)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", DETECTORS)
def test_every_detector_conforms(name):
    model, rows = cart_model(**ALL, cotd_step=3, steps=600), rows_of(cart(300, 1))
    shape, random = Shape.of(model.layout), np.random.default_rng(0)
    detector = DETECTORS[name](model.files, shape)
    whole = measure(detector, shape, rows)
    assert whole.shape == (300, len(detector.channels) + 1)
    assert np.ptp(whole, axis=0).all()
    wild = random.normal(size=rows.shape) * 10 ** random.uniform(0, 29, rows.shape)
    assert np.isfinite(measure(detector, shape, wild)).all()

    cuts = np.unique([1, 2, 3, *random.integers(4, 300, 8)])
    for each in detector, pickle.loads(pickle.dumps(detector)):
        assert measure(each, shape, *np.split(rows, cuts)) == pytest.approx(whole, abs=1e-8)
    batch = History(shape).offer(rows)
    batch.table.flags.writeable = False
    detector.measure(batch)


def test_the_graph_on_disk_is_what_runs(stored):
    onnx = pytest.importorskip("onnx")

    def scores(graph):
        model = stored.with_files({"cotd.onnx": graph.SerializeToString()})
        return Scorer(model).replay(cart(20, 1)).detector_scores[:, 0]

    graph = onnx.load_from_string(stored.files["cotd.onnx"])
    before, nodes = scores(graph), graph.graph.node
    next(each for each in nodes if each.op_type == "Log").op_type = "Identity"
    assert scores(graph) == pytest.approx(np.exp(before))
    del nodes[:]
    with pytest.raises(MonitorError, match="no COTD ensemble"):
        scores(graph)


def test_it_runs_where_memory_may_not_be_both_writable_and_executable(stored):
    done = subprocess.run([sys.executable, "-c", HARDENED, stored.origin], capture_output=True)
    if done.returncode == 77:
        pytest.xfail("this kernel has no PR_SET_MDWE")
    scores = Scorer(stored).step([0, 0, 0], [1, 0], [0.2, 0.2, 0]).detector_scores
    assert done.stdout.decode().strip() == str(scores), done.stderr


@pytest.mark.parametrize("protocol", [3, 4, 5])
@pytest.mark.parametrize("steps", ["scaler pca", "scaler whiten", "pca", "scaler", ""])
def test_edsvm_equals_scikit_learn_at_a_large_c(steps, protocol):
    pytest.importorskip("sklearn")
    from sklearn import decomposition, pipeline, preprocessing, svm

    known = {
        "scaler": preprocessing.StandardScaler(),
        "pca": decomposition.PCA(0.95),
        "whiten": decomposition.PCA(3, whiten=True),
    }
    random = np.random.default_rng(0)
    rows = random.normal(size=(900, 5)) + 3
    inputs = np.hstack((rows[:, :2], rows[:, 3:] - rows[:, :2], rows[:, 2:3]))
    fitted = pipeline.make_pipeline(*map(known.get, steps.split()), svm.SVC(C=1000))
    fitted.fit(inputs[:200], random.choice([-1, 1], 200))
    scores = Edsvm({FILE: pickle.dumps(fitted, protocol)}, SHAPE).measure(Batch(rows, 0, 0))[1]
    assert scores == pytest.approx(-fitted.decision_function(inputs), abs=1e-7)


def test_a_pickle_that_names_other_code_is_refused_unrun(tmp_path):
    class Touching:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    with pytest.raises(MonitorError, match="which is refused"):
        Edsvm({FILE: pickle.dumps(Touching())}, SHAPE)
    assert not (tmp_path / "ran").exists()


@pytest.mark.filterwarnings("ignore:Trying to unpickle")
@pytest.mark.parametrize(
    ("name", "semantic", "noise"), [("cartpole", 0.83, 0.81), ("halfcheetah", 0.75, 0.59)]
)
def test_the_authors_pipelines_give_their_scores_and_aucs(data, name, semantic, noise):
    pytest.importorskip("mujoco")
    pytest.importorskip("sklearn")
    from ood_monitor.sim.environments import find_environment
    from ood_monitor.sim.paper_faults import EDSVM_FAULTS
    from ood_monitor.sim.rollout import rollout

    env = find_environment(name)
    shape = Shape(len(env.state_names), len(env.action_names), env.discrete, env.rate)
    content = (data / "edsvm-reference" / f"{env.id}.pkl").read_bytes()
    svm, faults = Edsvm({FILE: content}, shape), enumerate((None, *EDSVM_FAULTS[name].values()))
    runs = [rows_of(rollout(env, 2000, seed, data / "policies", fault)) for seed, fault in faults]
    nominal, *faulty = (measure(svm, shape, *np.split(rows, 20))[:, 0] for rows in runs)
    assert [auc(nominal, each) for each in faulty] == pytest.approx([semantic, noise], abs=0.06)
    theirs = pickle.loads(content).decision_function(svm_inputs(runs[0][:200], shape))
    assert nominal[:200] == pytest.approx(-theirs, abs=1e-6)
