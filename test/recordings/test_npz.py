import numpy as np
import pytest

from ood_monitor.errors import MonitorError
from ood_monitor.recordings.npz import read_npz, write_npz

STATES = np.arange(14.0).reshape(7, 2)
GOOD = {
    "observations": STATES[:-1],
    "actions": np.arange(6) % 2,
    "next_observations": STATES[1:],
    "dt": 0.1,
}


def save(tmp_path, **changes):
    arrays = {key: value for key, value in (GOOD | changes).items() if value is not None}
    np.savez(tmp_path / "run.npz", **arrays)
    return tmp_path / "run.npz"


def test_episodes_end_at_terminals_and_timeouts_and_survive_writing(tmp_path):
    first = read_npz(save(tmp_path, terminals=np.arange(6) == 1, timeouts=np.eye(6)[3]))
    assert first.transitions.starts.tolist() == [True, False, True, False, True, False]
    assert (first.discrete, first.rate, first.state_names) == (True, 10, ["state_0", "state_1"])
    write_npz(tmp_path / "copy.npz", first.transitions, ["x", "v"], ["push"], True, 10)
    copy = read_npz(tmp_path / "copy.npz")
    assert (copy.discrete, copy.state_names, copy.action_names) == (True, ["x", "v"], ["push"])
    np.testing.assert_equal(vars(copy.transitions), vars(first.transitions))


def test_only_one_column_of_integers_is_discrete(tmp_path):
    assert not read_npz(save(tmp_path, actions=np.zeros(6))).discrete
    assert not read_npz(save(tmp_path, actions=np.zeros((6, 2), dtype=int))).discrete


def test_the_rate_comes_from_the_option_then_the_file_then_the_model(tmp_path):
    assert read_npz(save(tmp_path), 50, 20).rate == 50
    assert read_npz(save(tmp_path), None, 20).rate == 10
    assert read_npz(save(tmp_path, dt=None), None, 20).transitions.times[-1] == 0.3


def test_an_unmarked_reset_starts_an_episode_but_noise_does_not(tmp_path):
    shift = 100 * (np.arange(6) >= 3)[:, None]
    reset = read_npz(
        save(tmp_path, observations=STATES[:-1] + shift, next_observations=STATES[1:] + shift)
    )
    assert np.flatnonzero(reset.transitions.starts).tolist() == [0, 3]
    assert "no `terminals`" in reset.notes[0]
    assert read_npz(save(tmp_path, observations=STATES[:-1] + 0.1)).transitions.starts.sum() == 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"actions": None}, "needs the arrays actions. It has: observations, next_observations"),
        ({"actions": np.zeros(5)}, r"`actions` is \(5,\)"),
        ({"actions": np.array(["a"] * 6)}, "`actions` must be numbers"),
        ({"observations": np.zeros((6, 2, 2))}, "`observations` must be numbers of shape"),
        ({"terminals": np.zeros(2)}, "one flag for each of 6 rows"),
        ({"dt": None}, "--rate"),
        ({"dt": 0}, "`dt` must be one positive"),
        ({"dt": np.nan}, "`dt` must be one positive"),
        ({"state_names": ["x"]}, "`state_names` must be 2 strings"),
    ],
)
def test_bad_arrays_are_named(tmp_path, changes, message):
    with pytest.raises(MonitorError, match=message):
        read_npz(save(tmp_path, **changes))


def test_nothing_is_unpickled(tmp_path):
    class Marker:
        def __reduce__(self):
            return (tmp_path / "unpickled").mkdir, ()

    assert len(read_npz(save(tmp_path, infos=np.array([Marker()]))).transitions) == 6
    with pytest.raises(MonitorError, match="plain arrays of numbers"):
        read_npz(save(tmp_path, actions=np.array([Marker()] * 6)))
    assert not (tmp_path / "unpickled").exists()


def test_a_cut_file_is_one_message(tmp_path):
    path = save(tmp_path)
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(MonitorError, match=r"not a readable \.npz"):
        read_npz(path)


def test_too_many_signals_are_refused(tmp_path):
    wide = np.zeros((3, 1024))
    np.savez(path := tmp_path / "a.npz", observations=wide, next_observations=wide, actions=[1] * 3)
    with pytest.raises(MonitorError, match="1,025 states and actions, and the limit is 1024"):
        read_npz(path, 10)


def test_n_plus_one_states_go_with_n_actions_in_each_episode(tmp_path):
    one = read_npz(save(tmp_path, observations=STATES, next_observations=None)).transitions
    np.testing.assert_equal([one.states, one.next_states], [STATES[:-1], STATES[1:]])
    two = {"observations": STATES, "actions": np.ones(5), "terminals": np.arange(5) == 1}
    run = read_npz(save(tmp_path, **two, next_observations=None)).transitions
    assert (run.states[:, 0].tolist(), run.starts.sum()) == ([0, 2, 6, 8, 10], 2)
    with pytest.raises(MonitorError, match="one observation more than actions"):
        read_npz(save(tmp_path, next_observations=None))


def test_a_step_is_the_physics_step_times_the_decimation(tmp_path):
    assert read_npz(save(tmp_path, dt=0.005, decimation=4)).rate == pytest.approx(50)


def test_its_own_frame_times_beat_dt_and_show_lost_frames(tmp_path):
    found = read_npz(save(tmp_path, timestamps=[0, 0.05, 0.1, 0.15, 0.5, 0.55, 0.6]))
    assert (found.rate, found.transitions.starts.tolist()) == (20, [1, 0, 0, 1, 0])
    np.testing.assert_allclose(found.transitions.times, [0.05, 0.1, 0.15, 0.55, 0.6])
