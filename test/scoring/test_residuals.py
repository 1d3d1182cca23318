import numpy as np
import pytest
from support.models import cart_model, with_manifest
from support.plants import cart

from ood_monitor.model.conditions import Accepted, with_conditions
from ood_monitor.model.folder import Model
from ood_monitor.robot.encoding import Encoding, Quaternion
from ood_monitor.robot.transitions import Transitions
from ood_monitor.scoring.residuals import Predictor


def with_layout(model, **fields):
    layout = type(model.layout)(**(dict(model.layout) | fields))
    return with_manifest(model, layout=layout)


def test_healthy_residuals_are_of_the_usual_size_and_in_the_signals_units():
    run, predictor = cart(600, seed=5), Predictor(cart_model())
    measured, expected, residuals = predictor.predict(run)
    assert predictor.names == ["speed", "turn", "tilt", "left", "right"]
    assert measured == pytest.approx(np.hstack((run.next_states, run.actions)))
    assert np.abs(residuals).mean(axis=0) == pytest.approx(1, abs=0.4)
    # The plant's own noise is 0.005.
    assert np.median(np.abs(measured - expected)[:, :3]) == pytest.approx(0.004, abs=0.002)


@pytest.mark.parametrize("size", [1, 7])
def test_batches_do_not_matter_and_episodes_do(size):
    model, random = Model.load("hopper"), np.random.default_rng(0)
    states, starts = random.normal(size=(41, 11)), np.isin(np.arange(40), (0, 20))
    run = Transitions(states[:-1], random.normal(size=(40, 3)), states[1:], np.arange(40.0), starts)
    whole, predictor = Predictor(model).predict(run).residuals, Predictor(model)
    pieces = [predictor.predict(run[at : at + size]).residuals for at in range(0, 40, size)]
    assert np.vstack(pieces) == pytest.approx(whole)
    assert Predictor(model).predict(run[20:]).residuals == pytest.approx(whole[20:])


@pytest.mark.parametrize(("half_turn", "degrees"), [(np.pi, ()), (180, (0,))])
def test_an_angle_is_one_column_that_does_not_wrap_between_its_two_values(half_turn, degrees):
    pendulum = Model.load("pendulum")  # its three states stand in for the encoded ones
    encoding = Encoding(angles=(0,), degrees=degrees)
    names = {"state_names": ("angle", "speed"), "state_encoding": encoding}
    angles = np.linspace(-0.999, 0.999, 50) * half_turn
    states = np.column_stack((angles, 0 * angles))
    run = Transitions(states, np.zeros((50, 1)), states, angles, angles == angles[0])
    predictor = Predictor(with_layout(pendulum, **names))
    measured, expected, _ = predictor.predict(run)
    assert predictor.names[:2] == ["speed", "angle"]
    assert measured[:, 1] == pytest.approx(angles)
    assert np.abs(measured - expected)[:, 1].max() <= half_turn


def test_every_column_has_a_name_of_its_own():
    encoding = Encoding(quaternions=(Quaternion(name="pose", wxyz=(0, 1, 2, 3)),), nullable=(4,))
    layout = {"state_names": tuple("wxyzabcd"), "action_names": tuple("abe")}
    predictor = Predictor(with_layout(Model.load("hopper"), state_encoding=encoding, **layout))
    assert predictor.names[3:6] == ["d", "pose.xx", "pose.xy"]
    assert predictor.names[9:] == ["pose.zz", "a (command)", "b (command)", "e"]
    assert {column.signal for column in predictor.columns} == {*"abcde", "pose"}


def test_a_discrete_command_has_no_residual():
    model = Model.load("cartpole")
    assert Predictor(model).names == list(model.layout.state_names)


def test_a_model_that_predicts_nothing_has_no_columns(stored):
    predictor = Predictor(with_manifest(stored, detectors=("regime",)))
    assert predictor.predict(cart(5, seed=0)).residuals.shape == (5, 0)


def test_an_accepted_condition_has_its_own_expectations():
    original, other, run = cart_model(), cart_model(delay=1, steps=600), cart(20, seed=0)
    both = with_conditions(original, [Accepted("late", "", other)])
    for name, alone in (("original", original), ("late", other)):
        expected = Predictor(alone).predict(run).expected
        assert Predictor(both).predict(run, name).expected == pytest.approx(expected)
