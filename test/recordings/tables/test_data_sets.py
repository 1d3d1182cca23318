"""LeRobot, Parquet and HDF5: the values that were written, by episode, with no description."""

import json
import sys
import tracemalloc

import numpy as np
import pytest
from support.datasets import JOINTS, episode, frames, write_hdf5, write_lerobot
from support.proposals import proposed, read_back

from ood_monitor.errors import MonitorError
from ood_monitor.proposal.propose import load_or_propose
from ood_monitor.recordings.dataset import load_dataset
from ood_monitor.recordings.sources import find_recordings
from ood_monitor.robot.description import gym_description, parse_description
from ood_monitor.robot.layout import gym_layout

pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
pytest.importorskip("h5py")


def assert_episode(run, number, steps=40):
    angles, targets = episode(number, steps)
    np.testing.assert_equal(run.states[:, :2], angles[:-1])
    np.testing.assert_equal(run.actions, targets[:-1])
    np.testing.assert_equal(run.next_states[:, :2], angles[1:])


@pytest.mark.parametrize("version", ["v2.1", "v3.0"])
def test_lerobot_gives_the_chosen_episodes_in_any_order(tmp_path, version):
    folder = write_lerobot(tmp_path / "arm", version, 7, 40)
    assert [each.episode for each in find_recordings([tmp_path])] == list(range(7))
    data = load_dataset([f"{folder}/@5-,0,2-3"], None)
    assert list(data.runs) == [f"{folder}@{number}" for number in (5, 6, 0, 2, 3)]
    assert (data.layout.action_names, data.layout.rate) == (("action.shoulder", "action.elbow"), 30)
    for name, run in data.runs.items():
        assert_episode(run, int(name[-1]))
    assert load_dataset([f"{folder}@1"], None, rate=15).layout.rate == 15
    with pytest.raises(MonitorError, match=r"no episode 9-12\. Its episodes run from 0 to 6"):
        load_dataset([f"{folder}@9-12"], None)


def test_a_damaged_data_set_names_its_file_and_a_short_episode_costs_only_itself(tmp_path):
    folder = write_lerobot(tmp_path / "arm", "v2.1", 3, 40)
    pq.write_table(frames(0, 1), folder / "data/chunk-000/episode_000000.parquet")
    (folder / "data/chunk-000/episode_000002.parquet").write_text("version https://git-lfs")
    data = load_dataset([f"{folder}@0-1"], None)
    assert (len(data.runs), data.notes[-1].count("arm@0: Left out")) == (1, 1)
    with pytest.raises(MonitorError, match=r"episode_000002\.parquet: not a readable.*git lfs"):
        load_dataset([folder / "data/chunk-000/episode_000002.parquet"], None)
    (folder / "meta/info.json").write_text("{}")
    with pytest.raises(MonitorError, match=r"info\.json: it needs"):
        load_dataset([folder], None)


def test_lost_frames_are_a_gap_and_no_motion(tmp_path):
    folder = write_lerobot(tmp_path / "arm", "v2.1", 1, 40)
    kept = frames(0, 40).take([*range(20), *range(25, 40)])
    pq.write_table(kept, folder / "data/chunk-000/episode_000000.parquet")
    (run,) = load_dataset([folder], None).runs.values()
    np.testing.assert_allclose(run.times * 30, [*range(1, 20), *range(26, 40)])


def test_a_missing_library_is_named_with_its_extra(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "ood_monitor.recordings.tables.hdf5", raising=False)
    monkeypatch.setitem(sys.modules, "h5py", None)
    (tmp_path / "demo.hdf5").touch()
    with pytest.raises(MonitorError, match=r"needs `h5py`.*\[formats\]"):
        load_dataset([tmp_path], None)


def test_a_model_of_plain_arrays_takes_a_data_set_by_name(tmp_path):
    folder = write_lerobot(tmp_path / "arm", "v3.0", 2, 40)
    signals = (["shoulder", "elbow"], ["elbow", "shoulder"], False, 30)
    data = load_dataset([f"{folder}@1"], gym_description(*signals), layout=gym_layout(*signals))
    (run,) = data.runs.values()
    np.testing.assert_equal(run.actions, episode(1, 40)[1][:-1, ::-1])


def test_plain_parquet_with_dates_structs_and_a_broken_array(tmp_path):
    angles, targets = episode(0, 40)
    columns = {
        "stamp": np.datetime64("2024-03-01") + np.arange(40) * np.timedelta64(50, "ms"),
        "arm": [{"q": list(row)[: 2 - (k == 39)]} for k, row in enumerate(angles)],
        "cmd": targets[:, 0],
        "remark": ["fine"] * 40,
    }
    pq.write_table(pa.table(columns), path := tmp_path / "log.parquet")
    found, data = read_back(proposed(path)[0], path)
    assert (list(found), data.layout.rate) == (["arm.q[0]", "arm.q[1]", "cmd"], 20)
    np.testing.assert_equal(found["arm.q[1]"], angles[:39, 1])
    assert np.isnan(data.runs[str(path)].next_states[-1]).all()


def test_aloha(tmp_path):
    for number in (0, 10):
        angles, targets = episode(number, 40)
        arrays = {"observations/qpos": angles, "observations/effort": -angles, "action": targets}
        arrays["observations/images/top"] = np.zeros((40, 6, 8, 3), "u1")
        arrays["observations/images/packed"] = np.zeros((40, 99), "u1")
        write_hdf5(tmp_path / f"episode_{number}.hdf5", arrays | {"compress_len": np.ones((1, 40))})
    data = load_dataset([f"{tmp_path}@10"], None)
    assert (len(data.layout.state_names), data.layout.rate) == (4, 50)
    assert "taken to run at 50 Hz" in data.notes[0]
    assert_episode(*data.runs.values(), 10)
    assert load_dataset([tmp_path], None, rate=30).layout.rate == 30


def test_robomimic(tmp_path):
    arrays = {"mask/train": [b"demo_2"]}
    for number in (2, 10):
        angles, targets = episode(number, 40)
        own = {"obs/joint_pos": angles, "next_obs/joint_pos": angles, "actions": targets}
        own |= {"states": np.ones((40, 9)), "rewards": np.zeros(40)}
        arrays |= {f"data/demo_{number}/{name}": values for name, values in own.items()}
    settings = json.dumps({"env_kwargs": {"control_freq": 20}})
    data = load_dataset([write_hdf5(tmp_path / "lift.hdf5", arrays, env_args=settings)], None)
    assert data.layout.state_names == ("obs/joint_pos[0]", "obs/joint_pos[1]")
    assert data.layout.rate == 20
    assert_episode(data.runs[f"{tmp_path}/lift.hdf5@10"], 10)


def test_d4rl_has_no_transition_across_the_end_of_an_episode(tmp_path):
    angles, targets = map(np.concatenate, zip(*(episode(n, 40) for n in range(3)), strict=True))
    ends = {"terminals": np.arange(120) == 39, "timeouts": np.arange(120) == 79}
    path = write_hdf5(tmp_path / "a.hdf5", {"observations": angles, "actions": targets} | ends)
    runs = load_dataset([path], None, rate=25).runs
    for number, run in zip(range(3), runs.values(), strict=True):
        assert_episode(run, number)


def test_minari_has_one_state_more_and_no_rate(tmp_path):
    angles, choices = episode(0, 121)[0], np.arange(120) % 3
    arrays = {"episode_0/observations": angles, "episode_0/actions": choices}
    path = write_hdf5(tmp_path / "main_data.hdf5", arrays | {"episode_0/rewards": np.ones(120)})
    with pytest.raises(MonitorError, match="--rate"):
        load_dataset([path], None)
    for description in (None, proposed(path, rate=25)[0]):
        data = load_dataset([path], description, rate=25)
        (run,) = data.runs.values()
        assert data.layout.discrete
        np.testing.assert_equal(run.next_states, angles[1:])
        np.testing.assert_equal(run.actions[:, 0], choices)
    path.write_bytes(path.read_bytes()[:999])
    with pytest.raises(MonitorError, match="not a readable HDF5"):
        load_dataset([path], None)


@pytest.mark.parametrize("ending", ["parquet", "hdf5", "csv.gz"])
def test_memory_does_not_grow_with_the_file(tmp_path, ending, monkeypatch):
    monkeypatch.setattr("ood_monitor.recordings.tables.table._FRAME_CELLS", 1000)
    monkeypatch.setattr("ood_monitor.recordings.tables.table._HEAD_ROWS", 400)
    description, peaks = parse_description("{rate: 9, state: {columns: x}}"), []
    for rows in (9, 2100, 8400):  # the first reading imports libraries
        path, columns = tmp_path / f"{rows}.{ending}", dict.fromkeys("xy", np.arange(rows) / 7)
        if ending == "hdf5":
            write_hdf5(path, columns)
        else:
            frame = pa.table(columns).to_pandas()
            getattr(frame, f"to_{ending.split('.')[0]}")(path)
        tracemalloc.start()
        try:
            assert sum(1 for _ in find_recordings([path])[0].messages(description)) == rows
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


@pytest.mark.parametrize("version", ["v2.1", "v3.0"])
def test_an_unfinished_recording_gives_its_complete_episodes_and_names_the_rest(tmp_path, version):
    folder = write_lerobot(tmp_path / "arm", version, 4, 40)
    info = json.loads((folder / "meta/info.json").read_text()) | {"total_episodes": 4}
    (folder / "meta/info.json").write_text(json.dumps(info))
    last = max(folder.rglob("*.parquet"))
    last.write_bytes(last.read_bytes()[:-200])
    for choice, kept in (("", 3), ("@1-", 2)):
        data = load_dataset([f"{folder}{choice}"], None)
        assert len(data.runs) == kept
        assert f"unfinished or missing: episode 3, {last.name}" in " ".join(data.notes)


def test_frame_times_beat_the_stated_rate(tmp_path):
    folder = write_lerobot(tmp_path / "arm", "v2.1", 1, 40)
    times = np.arange(40) / 20 + 0.3 * (np.arange(40) >= 20)
    table = frames(0, 40).set_column(3, "timestamp", pa.array(times))
    pq.write_table(table, next(folder.rglob("*.parquet")))
    data = load_or_propose([folder], None)
    assert data.layout.rate == 20
    np.testing.assert_allclose(data.runs[f"{folder}@0"].times, np.delete(times, [0, 20]))


def test_a_feature_with_two_axes_keeps_every_element_under_its_names(tmp_path):
    folder = write_lerobot(tmp_path / "arm", "v2.1", 1, 40)
    both = np.stack([episode(number, 40)[0] for number in range(3)], axis=1)
    table = frames(0, 40).set_column(0, "observation.state", pa.array(both.tolist()))
    pq.write_table(table, next(folder.rglob("*.parquet")))
    info = json.loads((folder / "meta/info.json").read_text())
    info["features"]["observation.state"]["names"] = [["left", "right", "top"], JOINTS]
    (folder / "meta/info.json").write_text(json.dumps(info))
    data = load_or_propose([folder], None)
    assert data.layout.state_names[2] == "observation.state.right.shoulder"
    np.testing.assert_equal(data.runs[f"{folder}@0"].states, both.reshape(40, 6)[:-1])


@pytest.mark.parametrize("state", ["obs", "obs/agent/qpos", "env_states/articulations/panda"])
def test_maniskill(tmp_path, state):
    angles, targets = episode(3, 41)
    own = {state: angles, "actions": targets[:-1], "terminated": np.zeros(40, bool)}
    own["env_states/actors/cube"] = np.ones((41, 13))
    if "agent" in state:
        own["obs/sensor_param/base_camera/intrinsic_cv"] = np.ones((41, 3, 3))
    path = write_hdf5(tmp_path / "trajectory.h5", {f"traj_3/{n}": x for n, x in own.items()})
    data = load_or_propose([path], None)
    assert (len(data.layout.state_names), data.layout.rate) == (2, 20)
    assert "taken to run at 20 Hz" in data.notes[0]
    assert_episode(data.runs[f"{path}@3"], 3, 41)
    settings = {"env_kwargs": {"sim_config": {"sim_freq": 200, "control_freq": 50}}}
    path.with_suffix(".json").write_text(json.dumps({"env_info": settings}))
    assert load_or_propose([path], None).layout.rate == 50


def test_isaac_lab_steps_by_its_decimation(tmp_path):
    arrays = dict(zip(("data/demo_0/obs/q", "data/demo_0/actions"), episode(0, 40), strict=True))
    settings = json.dumps({"sim_args": {"dt": 0.01, "decimation": 5}})
    path = write_hdf5(tmp_path / "a.hdf5", arrays, env_args=settings)
    assert load_dataset([path], None).layout.rate == 20


def test_an_hdf5_files_own_times_beat_the_assumed_rate(tmp_path):
    arrays = dict(zip(("observations/qpos", "action"), episode(0, 40), strict=True))
    arrays["observations/timestamp"] = 10**18 + np.arange(40) * 40_000_000
    data = load_dataset([write_hdf5(tmp_path / "episode_0.hdf5", arrays)], None)
    assert (len(data.layout.state_names), data.layout.rate) == (2, 25)
