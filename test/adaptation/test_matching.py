import pytest

from ood_monitor import MonitorError
from ood_monitor.adaptation.matching import match_by_name
from ood_monitor.robot.layout import gym_layout


def match(old, new, allowed=(), commands=(["knee"], ["knee"])):
    layouts = (gym_layout(*names, False, 50) for names in zip((old, new), commands, strict=True))
    return match_by_name(*layouts, allowed)


def test_order_does_not_matter():
    assert match(["a", "b", "c"], ["c", "a", "b"]) == ([1, 2, 0], [0], [])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("left_knee_angle", "left_knee_joint.position"),
        ("LeftKnee dq", "left_knee_joint.velocity"),
        ("gyro_x", "angular_velocity.x"),
        ("Höhe", "höhe"),
    ],
)
def test_the_same_words_match_and_the_user_is_told(old, new):
    found = match(["x", old], [new, "x"], commands=(["knee_target"], ["knee_joint"]))
    assert (found.states, found.actions) == ([1, 0], [0])
    assert f"`{new}` as `{old}`" in found.notes[0]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (["gravity_x"], ["linear_acceleration.x"]),
        (["left_knee_angle"], ["right_knee_angle"]),
        (["knee_angle"], ["knee_velocity"]),
        (["joint1_angle"], ["joint11.position"]),
        (["knee_angle"], ["knee.position", "knee_q"]),
        (["knee_angle", "knee_q"], ["knee.position"]),
    ],
)
def test_a_doubtful_match_is_refused(old, new):
    with pytest.raises(MonitorError, match=f"no state named `{old[0]}`.* have `{new[0]}`"):
        match(["x", *old], ["x", *new])


def test_arrays_without_names_are_not_matched_by_position():
    with pytest.raises(MonitorError, match="as `state_names`"):
        match(["speed", "turn"], ["state_0", "state_1"])


def test_an_absent_signal_can_be_allowed():
    found = match(["x", "gravity_x", "gravity_y"], ["accel_x", "x"], ["gravity_*"])
    assert found.states == [1, None, None]
    assert "No longer watched" in found.notes[0]
    assert "`accel_x`" in found.notes[1]
    with pytest.raises(MonitorError, match="None of the model's states"):
        match(["x"], ["y"], ["*"])
