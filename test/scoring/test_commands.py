import numpy as np
import pytest
from support.models import cart_model, tiny_model, with_arrays
from support.plants import ARM, arm, cart, parts, signals, transitions

from ood_monitor.model.conditions import Accepted, with_conditions
from ood_monitor.model.folder import Model
from ood_monitor.robot.encoding import Encoding
from ood_monitor.scoring.commands import CommandCheck
from ood_monitor.training.limits import command_bounds

HERE = np.array([0.2, -0.3])


@pytest.fixture(scope="module")
def model():
    return tiny_model([arm(3000, 0)], *signals(*ARM))


def test_healthy_commands_pass_alone_and_in_chunks(model):
    for trained, run in (model, arm(1000, 1)), (cart_model(), cart(1000, 1)):
        check = CommandCheck(trained)
        for size in 1, 30:
            assert not any(check.refusal(run.states[k], run.actions[k:][:size]) for k in range(999))


def test_a_jump_is_refused_by_name_wherever_in_the_chunk_it_is(model):
    check, chunk = CommandCheck(model), np.tile(HERE, (10, 1))
    bound = check.bounds["elbow_target"]
    assert bound.follower == "elbow"
    assert not check.refusal(HERE, chunk + np.array([0, 0.99 * bound.jump]))
    refusal = check.refusal(HERE, chunk[:1] - [0, 1.01 * bound.jump])
    assert (refusal.kind, refusal.signals) == ("command", ("elbow_target",))
    assert "from state `elbow`" in refusal.detail
    chunk[6, 0] += 1.5
    assert "`shoulder_target` in action 7 of 10: jumps 1.5" in check.refusal(HERE, chunk).detail


def test_a_smooth_move_far_into_a_new_region_passes(model):
    assert not CommandCheck(model).refusal(HERE, HERE + np.linspace([0, 0], [9, -9], 300))


def test_a_smooth_command_that_no_state_follows_has_a_range_too():
    stretches = np.array([[[0.1], [-2.0], [2.0]]])
    bounds = command_bounds(stretches, followed=np.array([False]))
    assert bounds.ravel() == pytest.approx([0.8, -22, 22])


def test_a_choice_far_from_those_of_training_is_refused():
    check = CommandCheck(Model.load("cartpole"))
    chunks = [[0.0], [1.0]], [[7.0]]
    assert [bool(check.refusal(np.zeros(4), np.array(each))) for each in chunks] == [False, True]


def test_a_torque_is_held_to_its_range_under_any_condition():
    model, torque = cart_model(), np.array([[0, 50.0]])
    assert "`right`: is 50" in CommandCheck(model).refusal(np.zeros(3), torque).detail
    strong = with_arrays(model, "calibration.npz", bounds=10 * model.calibration["bounds"])
    both = with_conditions(model, [Accepted("payload", "", strong)])
    assert not CommandCheck(both).refusal(np.zeros(3), torque)


@pytest.mark.parametrize(("half", "degrees"), [(np.pi, ()), (180, (0, 1))])
def test_an_angle_is_measured_the_short_way_round(half, degrees):
    wrapped = [(x * half / np.pi + 1.8 * half) % (2 * half) - half for x in parts(arm(3000, 0))]
    description, layout = signals(*ARM)
    angles = Encoding(angles=(0, 1), degrees=degrees)
    layout = type(layout)(**dict(layout) | {"state_encoding": angles, "action_encoding": angles})
    check = CommandCheck(tiny_model([transitions(*wrapped, 50.0)], description, layout))
    state = np.full(2, 0.99 * half)
    assert not check.refusal(state, -state[None])
    assert check.refusal(state, 0.4 * state[None])
