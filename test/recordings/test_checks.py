"""What would give a wrong model is refused, with the remedy."""

import os

import numpy as np
import pytest
from support.cli import cli
from support.proposals import write_csv

from ood_monitor import Monitor
from ood_monitor.errors import MonitorError
from ood_monitor.paths import share_dir
from ood_monitor.recordings.checks import check_units, match_signals
from ood_monitor.recordings.dataset import load_dataset
from ood_monitor.robot.description import parse_description

T = np.arange(300) / 25
ANGLES = np.sin(T[:, None] * [1, 2, 3])
ARM = parse_description("{time_column: t, state: {columns: [a, b, c]}}")


def test_signals_are_matched_by_name_and_only_numbered_ones_by_place():
    def match(*names):
        return match_signals("a.npz", (names, ["u"]), (["x.pos", "v.pos"], ["u"]))[0]

    assert match("v.pos", "x.pos") == match("obs.state.v.pos", "obs.state.x.pos") == [1, 0]
    assert match("state_0", "state_1") == match("obs[0]", "obs[1]") == [0, 1]
    with pytest.raises(MonitorError, match=r"no state `v\.pos`.*It has: x\.pos, gravity.*adapt"):
        match("x.pos", "gravity")


@pytest.mark.parametrize("runs", [2, 4])
def test_a_run_in_degrees_among_runs_in_radians_is_refused(tmp_path, runs):
    for run in range(runs):
        angles = np.degrees(ANGLES) if run == 1 else ANGLES
        write_csv(tmp_path / f"{run}.csv", t=T, **dict(zip("abc", angles.T, strict=True)))
    with pytest.raises(MonitorError, match=r"1\.csv: its angles seem to be in degrees"):
        load_dataset([tmp_path], ARM)


def test_radians_are_refused_by_a_model_of_degrees_but_rest_and_one_wild_joint_are_not():
    with pytest.raises(MonitorError, match="in radians, and those of the model in degrees"):
        check_units("a", ANGLES, np.degrees(ANGLES).std(axis=0))
    check_units("a", np.random.default_rng(0).normal(size=(300, 3)), np.degrees(ANGLES).std(axis=0))
    check_units("a", ANGLES * [1, 57, 1], ANGLES.std(axis=0))
    check_units("a", ANGLES * np.where(T > 4, 57, 1)[:, None], ANGLES.std(axis=0))


def test_analyze_refuses_degrees_with_a_model_of_radians(tmp_path):
    model = Monitor.load(folder := share_dir() / "models/arm").model
    states = np.sin(T[:, None] + np.arange(len(model.scales[0]))) * model.scales[0]
    actions = np.zeros((len(T) - 1, len(model.layout.action_names)))
    paths = tmp_path / "rad.npz", tmp_path / "deg.npz"
    for path, unit in zip(paths, (1, 57.3), strict=True):
        np.savez(path, observations=unit * states, actions=actions)
    same, other = cli("analyze", folder, *paths, "--json").recordings
    assert not same.get("error")
    assert "in degrees, and those of the model in radians" in other["error"]


def test_a_csv_too_large_for_memory_is_refused_before_it_is_read(tmp_path, monkeypatch):
    path = write_csv(tmp_path / "big.csv", t=T, **dict(zip("abc", ANGLES.T, strict=True)))
    os.truncate(path, 1 << 30)
    monkeypatch.setattr(os, "sysconf", lambda _: 1 << 15)  # pages and their size: 1 GiB
    with pytest.raises(MonitorError, match=r"big\.csv: it is too large .* --start and --end"):
        load_dataset([path], ARM)


def test_rows_that_run_backwards_are_refused(tmp_path):
    path = write_csv(tmp_path / "a.csv", t=T[::-1], **dict(zip("abc", ANGLES.T, strict=True)))
    with pytest.raises(MonitorError, match="Sort them by `t`, oldest first"):
        load_dataset([path], ARM)


def test_blank_flags_are_false_and_an_episodes_last_state_needs_no_action(tmp_path):
    rows = [
        f"{k / 10},{k},{'' if k % 10 == 9 else -k},{'' if k % 10 else k},{'TRUE' * (k == 15)}\n"
        for k in range(30)
    ]
    (path := tmp_path / "a.csv").write_text("".join(["t,x,u,run,moved\n", *rows]))
    text = "time_column: t\nstate: {columns: x}\naction: {columns: u}\n"
    data = load_dataset([path], parse_description(text + "episode: run\nno_transition: moved"))
    (run,) = data.runs.values()
    assert run.states[:, 0].tolist() == [k for k in range(29) if k not in (9, 14, 19)]
    np.testing.assert_equal(run.actions, -run.states)
