import os
import pickle
import random
from itertools import combinations

import numpy as np
import pytest
from support.models import ALL, cart_model, first_stop, rows_of, tiny_model
from support.plants import CART, cart, parts, signals, transitions

from ood_monitor.errors import MonitorError
from ood_monitor.model.arrays import unpack
from ood_monitor.robot.encoding import Encoding, Quaternion
from ood_monitor.scoring.commands import CommandCheck
from ood_monitor.scoring.scorer import Scorer

pytest.importorskip("torch")

import torch

from ood_monitor.training.fit import fit_model
from ood_monitor.training.settings import Settings
from ood_monitor.training.workers import workers

QUICK = ALL | {"effort": 0.05, "edsvm_rows": 200, "edsvm_trials": 1}
SUBSETS = [names for count in range(1, 5) for names in combinations(ALL["detectors"], count)]


def shaken(run, size=2.0):
    states, actions = parts(run)
    return transitions(states + np.random.default_rng(0).normal(0, size, states.shape), actions, 20)


def test_a_seed_gives_the_same_files_in_several_processes_and_one_that_dies_is_reported():
    with pytest.raises(MonitorError, match="--jobs 1"), workers(2) as spread:  # noqa: PT012
        first, other = (cart_model(400, seed=seed, **QUICK) for seed in (1, 2))
        settings = Settings(seed=1, **QUICK)
        shared = fit_model([cart(400, 0)], *signals(*CART), settings, spread=spread)
        list(spread(os._exit, [1, 1, *[bytes(10**6)] * 4]))  # the last jobs overfill the pipe
    assert shared.files == first.files != other.files


def test_training_leaves_the_callers_generators_threads_and_arithmetic_alone():
    def state():
        generators = torch.get_rng_state().tolist(), pickle.dumps(np.random.get_state())  # noqa: NPY002
        return generators, random.getstate(), torch.get_num_threads()

    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    before = state()
    with torch.no_grad():
        tiny_model([cart(200, 0)], *signals(*CART), **QUICK | {"edsvm_trials": 8})
    assert state() == before
    assert np.finfo(float).tiny / np.float64(4) > 0
    torch.set_num_threads(threads)


@pytest.mark.parametrize("names", SUBSETS, ids="+".join)
def test_every_subset_of_detectors_is_calibrated_and_stops_a_gross_fault(names):
    model = cart_model(1000, **QUICK | {"detectors": names})
    trace = Scorer(model).replay(cart(1500, 1), explain=False)
    assert (model.manifest.detectors, trace.alarms) == (names, [])
    assert (trace.p_value < 0.1).mean() < 0.3
    assert (trace.p_value < 0.5).mean() > 0.1
    assert first_stop(model, shaken(cart(200, 2))) is not None


def awkward(kind, run):
    """The cart's `run`, as another kind of robot would report it."""
    (states, actions), encodings = parts(run), {}
    if kind == "angles":
        states, encodings = (states + 6) % (2 * np.pi) - np.pi, {"state": Encoding(angles=(0, 1))}
    elif kind == "quaternion":
        turn, signs = 0.2 * states[:, 1:2], (-1) ** np.arange(len(states))[:, None]
        states = np.hstack((states, signs * np.cos(turn), 0 * turn, 0 * turn, signs * np.sin(turn)))
        encodings = {"state": Encoding(quaternions=(Quaternion(name="q", wxyz=(3, 4, 5, 6)),))}
    elif kind == "NaN commands":
        actions = np.column_stack((actions, np.where(actions[:, 0] > 0, 1.0, np.nan)))
        encodings = {"action": Encoding(nullable=(2,))}
    elif kind == "discrete":
        actions = np.digitize(actions.sum(axis=1, keepdims=True), (-1, 0, 1))
    states = states * (1e6, 1e-6, 1) + (0, 0, 1e5) if kind == "units" else states
    states = {"one state": states[:, :1]}.get(kind, states)
    if kind == "constant":
        states, actions = (np.column_stack((x, np.full(len(x), 3))) for x in (states, actions))
    actions = actions[:, :0] if kind == "no commands" else actions
    rate = {"1 Hz": 1.0, "1 kHz": 1000.0}.get(kind, 20.0)
    names = tuple("abcdefg"[: states.shape[1]]), tuple("uvw"[: actions.shape[1]])
    description, layout = signals(*names, rate, kind == "discrete")
    layout = type(layout)(**dict(layout) | {f"{k}_encoding": v for k, v in encodings.items()})
    return transitions(states, actions, rate), description, layout


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "kind",
    [
        *("no commands", "discrete", "NaN commands", "constant", "one state", "units"),
        *("angles", "quaternion", "1 Hz", "1 kHz", "200 rows", "two runs", "tiny runs"),
    ],
)
def test_an_awkward_robot_is_left_alone_when_healthy_and_stopped_for_a_gross_fault(kind, tmp_path):
    run, *robot = awkward(kind, cart(200 if kind == "200 rows" else 1500, 0))
    size = {"two runs": 1300, "tiny runs": 5}.get(kind, 1500)
    model = tiny_model([run[at : at + size] for at in range(0, 1500, size)], *robot, **QUICK)
    model.save(tmp_path / "model")
    healthy, check = awkward(kind, cart(600, 1))[0], CommandCheck(model)
    assert first_stop(model.load(tmp_path / "model"), healthy) is None
    assert not check.refusal(healthy.states[0], healthy.actions)
    faulty = awkward(kind, shaken(cart(200, 2), 4.0))[0]
    assert "failed" not in Scorer(model).replay(faulty, 200).alarms[0].detail


@pytest.mark.parametrize("kind", ["still", "shuffled", "sound"])
def test_a_blind_model_says_so(kind):
    states, actions = parts(cart(1000, 0))
    states = {"still": 0 * states, "shuffled": np.random.default_rng(0).permutation(states)}.get(
        kind, states
    )
    model = tiny_model([transitions(states, actions, 20.0)], *signals(*CART), **QUICK)
    assert ("this model is blind" in " ".join(model.manifest.training.notes)) == (kind != "sound")


def test_glitches_are_reported_and_do_no_harm():
    states, actions = parts(cart(2000, 0))
    states[[500, 1500], [1, 0]], actions[900, 0] = (-143.6, 1e29), 1e9
    model = tiny_model([transitions(states, actions, 20.0)], *signals(*CART))
    assert "state `turn` is -143.6 at 25.0 s" in " ".join(model.manifest.training.notes)
    assert 200 <= first_stop(model, cart(400, 1, at=200, gain=(0.5, 1))) < 230
    assert CommandCheck(model).bounds["left"].high < 30


@pytest.mark.parametrize("fault", [{"gain": (-1, 1)}, {"bias": (0, 0, 8)}], ids=["shove", "fall"])
def test_an_accident_in_the_data_sets_no_limit_unless_it_is_included(fault):
    runs = [*(cart(200, seed) for seed in range(9)), cart(200, 9, at=160, **fault)]
    model, wide = (tiny_model(runs, *signals(*CART), include_unusual=x) for x in (False, True))
    assert "left out of the limits: recording 10:" in model.manifest.calibration.notes[0]
    assert model.manifest.calibration.observed_stops == 1
    assert first_stop(model, cart(300, 11, at=200, gain=(0.5, 1))) >= 200
    assert first_stop(model, runs[-1]) >= 160
    assert first_stop(wide, runs[-1]) is None
    assert wide.calibration["ranges"].max() < 5


def test_a_model_holds_no_stretch_of_its_recordings():
    model, run = cart_model(**ALL), cart(2000, 0)
    assert sorted(model.files) == [
        *("calibration.npz", "cotd.onnx", "dynamics.npz", "edsvm.pkl", "regime.npz", "robot.yaml")
    ]
    arrays = [
        x for name in model.files if ".npz" in name for x in unpack(model.files[name]).values()
    ]
    stored = b"".join([*model.files.values(), *(each.tobytes() for each in arrays)])
    for kind in "f4", "f8":
        assert not any(row.tobytes() in stored for row in run.next_states[::10].astype(kind))


@pytest.mark.parametrize(("members", "action", "step"), [(5, False, 1), (1, True, 3)])
def test_the_exported_graph_equals_the_ensemble_in_torch(members, action, step):
    from ood_monitor.scoring.detectors.cotd import Cotd
    from ood_monitor.training import cotd
    from ood_monitor.training.nominal import gather

    data = gather([cart(300, 0)], list(signals(*CART))[1])[0]
    settings = Settings(effort=0.05, cotd_members=members, cotd_action=action, cotd_step=step)
    fitted, earlier = cotd.train(data, settings), np.maximum(np.arange(300) - step + 1, 0)
    table = np.hstack((data.rows[earlier, :5], data.rows[:, 5:])) @ fitted.transform + fitted.offset
    errors = fitted.ensemble.double()(*torch.tensor(table).tensor_split([3], dim=1))[0]
    detector = Cotd(cotd.fit(settings, data), data.shape)
    expected = (errors**2).mean(-1).log().detach().numpy().min(axis=0)
    assert data.apply(lambda batch: detector.measure(batch)[1]) == pytest.approx(expected, abs=1e-5)


def test_drifted_twins_follow_the_papers_two_equations():
    from ood_monitor.training.edsvm import drifted_pairs
    from ood_monitor.training.nominal import gather

    table, data = rows_of(cart(1000, 0)), gather([cart(1000, 0)], list(signals(*CART))[1])[0]
    plain, twins = drifted_pairs(data, np.arange(900), Settings(edsvm_noise=0))
    rows = np.array([np.flatnonzero(table[:, 0] == row[0])[0] for row in plain])

    def toward(other):
        rate = (twins[:, 3:6] - plain[:, 3:6]) / (other - table[rows, 5:])
        return (np.ptp(rate, axis=1) < 1e-6) & (rate[:, 0] >= 0.02) & (rate[:, 0] <= 0.05)

    back, ahead = toward(table[rows, :3]), toward(table[rows + 1, 5:])
    assert (back ^ ahead).all()
    assert 0.4 < ahead.mean() < 0.6


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"steps": 199}, "too little data: 199 usable"),
        ({"false_stops_per_hour": float("nan")}, "--false-stops-per-hour"),
        ({"confidence": 99}, "--confidence"),
        ({"cotd_step": 500}, "--cotd-step"),
    ],
)
def test_what_cannot_work_is_refused(change, message):
    with pytest.raises(MonitorError, match=message):
        cart_model(**change)
