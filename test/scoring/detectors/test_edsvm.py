import pickle
from pathlib import Path

import numpy as np
import pytest

from benchmarks.common import auc
from ood_monitor.errors import MonitorError
from ood_monitor.scoring.detectors.base import Shape
from ood_monitor.scoring.detectors.edsvm import FILE, Edsvm

SHAPE = Shape(2, 1, False, 10.0)


@pytest.mark.parametrize("protocol", [3, 4, 5])
@pytest.mark.parametrize("steps", ["scaler pca", "scaler whiten", "pca", "scaler", ""])
def test_it_equals_scikit_learn_at_a_large_c(steps, protocol):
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
    scores = Edsvm({FILE: pickle.dumps(fitted, protocol)}, SHAPE).score(rows)
    np.testing.assert_allclose(
        scores, fitted.decision_function(inputs)[:, None] * [-1, 1], atol=1e-7
    )


def test_a_pickle_that_names_other_code_is_refused_unrun(tmp_path):
    class Touching:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    with pytest.raises(MonitorError, match="which is refused"):
        Edsvm({FILE: pickle.dumps(Touching())}, SHAPE)
    assert not (tmp_path / "ran").exists()


def test_a_cut_pickle_and_other_signals_are_named(stored):
    with pytest.raises(MonitorError, match="damaged"):
        Edsvm({FILE: stored.files[FILE][:2000]}, SHAPE)
    with pytest.raises(MonitorError, match=r"takes 8 values.*has 5"):
        Edsvm(stored.files, SHAPE)


@pytest.mark.parametrize(
    ("name", "semantic", "noise"), [("cartpole", 0.83, 0.81), ("halfcheetah", 0.75, 0.59)]
)
def test_the_authors_pipelines_give_their_aucs(data, name, semantic, noise):
    pytest.importorskip("mujoco")
    from support.models import rows_of

    from ood_monitor.sim.environments import find_environment
    from ood_monitor.sim.paper_faults import EDSVM_FAULTS
    from ood_monitor.sim.rollout import rollout

    env = find_environment(name)
    shape = Shape(len(env.state_names), len(env.action_names), env.discrete, env.rate)
    svm = Edsvm({FILE: (data / "edsvm-reference" / f"{env.id}.pkl").read_bytes()}, shape)
    nominal, *faulty = (
        svm.score(rows_of(rollout(env, 4000, seed, data / "policies", fault)))[:, 0]
        for seed, fault in enumerate((None, *EDSVM_FAULTS[name].values()))
    )
    assert [auc(nominal, each) for each in faulty] == pytest.approx([semantic, noise], abs=0.05)
