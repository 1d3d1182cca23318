"""Training from Python, the Gymnasium wrapper, incidents from a plain loop, and the examples."""

import re
import runpy
import sys
from functools import partial
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from support.cli import cli, code_blocks
from support.datasets import write_lerobot
from support.plants import cart

import ood_monitor
from ood_monitor import Monitor, MonitorError, Recorder

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
STATES, ACTIONS = np.zeros((11, 2)), np.zeros((10, 1))


@pytest.fixture
def quickly(tmp_path, monkeypatch):
    """Work in an empty folder, with training cut short."""
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    quick = partial(ood_monitor.train, effort=0.15, detectors="dynamics")
    monkeypatch.setattr(ood_monitor, "train", quick, raising=False)


def test_the_plain_loop_stops_soon_after_its_fault_and_analyze_agrees(quickly, capsys):
    runpy.run_path(str(EXAMPLES / "plain_loop.py"))
    time, detail = re.fullmatch(r"Stopped at (.*?) s: (.*)\n", capsys.readouterr().out).groups()
    assert 10 <= float(time) < 13
    assert "torque" in detail
    (result,) = cli("analyze", "model", "incident.npz", "--json").recordings
    assert result["stops"][0]["time"] == pytest.approx(float(time) + 0.02)


def test_a_lerobot_data_set_gives_a_loop_that_stops_on_a_jam(quickly, capsys, monkeypatch):
    pytest.importorskip("pyarrow")
    monkeypatch.setattr(sys, "argv", ["", str(write_lerobot(Path("arm"), "v3.0", 5, 300))])
    runpy.run_path(str(EXAMPLES / "lerobot_loop.py"))
    stop, jam = map(int, re.findall(r"\d+", capsys.readouterr().out)[:2])
    assert jam <= stop < jam + 60
    results = cli("analyze", "model", "arm@0,3", "--json").recordings
    assert {each["path"]: each["transitions"] for each in results} == {"arm@0": 299, "arm@3": 299}


@pytest.mark.parametrize("page", ["docs/python.md", "README.md"])
def test_the_manuals_code_runs(page, stored, tmp_path, monkeypatch):
    pytest.importorskip("gymnasium")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ood_monitor, "train", lambda _, rate: Monitor(stored), raising=False)
    run, robot = cart(9, 0), Mock()
    step = {"state": run.states[0], "action": run.actions[0], "next_state": [np.nan] * 3}
    exec(code_blocks(EXAMPLES.parent / page, "python"), {"episodes": [], "robot": robot, **step})
    assert robot.halt.called
    assert Monitor.load("model").model.hash == stored.hash


@pytest.mark.parametrize(
    ("episodes", "options", "message"),
    [
        ([], {}, "at least one episode"),
        ([(STATES, ACTIONS)], {"rate": None}, "`rate=50`"),
        ([(STATES, ACTIONS)], {"rate": -1}, "must be a positive"),
        ([(STATES[1:], ACTIONS)], {}, "episode 0: it has 10 states and 10 actions"),
        ((STATES, ACTIONS), {}, r"a list of \(states, actions\)"),
        ([([{"q": 1}] * 11, ACTIONS)], {}, "not object"),
        ([(STATES, ACTIONS), (STATES[:, :1], ACTIONS)], {}, "episode 1: it has 1 states"),
        ([(STATES, ACTIONS)], {"state_names": ["x"]}, "must be 2 strings"),
        ([(np.zeros((11, 2000)), ACTIONS)], {}, "at most 1024"),
        ([(STATES, ACTIONS)], {"efort": 1}, "no `efort`. Choose from: .*effort"),
        ([(STATES, ACTIONS)], {"seed": "x"}, "`seed`"),
        ([(STATES, ACTIONS)], {"effort": 0}, "`effort` cannot be 0"),
        ([(STATES, ACTIONS)], {}, "too little data"),
        ("nowhere", {}, "no such file"),
    ],
)
def test_bad_input_to_train_is_explained(quickly, episodes, options, message):
    with pytest.raises(MonitorError, match=message):
        ood_monitor.train(episodes, **{"rate": 50, **options})


def test_a_recorder_keeps_a_bounded_past_and_the_stop_however_late_it_is_saved(stored, tmp_path):
    run, guard, state = cart(900, 3), Recorder(Monitor(stored), seconds=2), np.zeros(3)
    run.next_states[600, 0] = np.nan
    for row in range(900):
        state[:] = run.states[row]  # a loop that reuses its array
        guard.step(state, run.actions[row], run.next_states[row])
    guard.save(tmp_path / "incident.npz")
    saved, rate = np.load(tmp_path / "incident.npz"), stored.layout.rate
    stop = int(np.isnan(saved["next_observations"][:, 0]).argmax())
    assert 2 * rate <= stop <= 4 * rate
    np.testing.assert_equal(saved["observations"], run.states[600 - stop : 601 + round(2 * rate)])
    stored.save(tmp_path / "model")
    (result,) = cli("analyze", tmp_path / "model", tmp_path / "incident.npz", "--json").recordings
    assert [each["cause"] for each in result["stops"]] == ["invalid"]
    assert f"stopped at {(stop + 1) / rate:.2f} s (invalid)" in " ".join(result["notes"])
    guard.reset()
    with pytest.raises(MonitorError, match="no step since"):
        guard.save(tmp_path / "again.npz")


@pytest.mark.filterwarnings("ignore:.*WARN")
def test_the_wrapper_passes_gymnasiums_checker_and_gives_the_monitors_verdicts():
    gymnasium = pytest.importorskip("gymnasium")
    from gymnasium.utils.env_checker import check_env

    wrap = ood_monitor.wrappers.MonitorWrapper
    env = wrap(gymnasium.make("CartPole-v1"), Monitor.load("cartpole"), truncate=True)
    check_env(env, skip_render_check=True)
    assert isinstance(gymnasium.make(env.spec), wrap)

    plain, (state, _) = Monitor.load("cartpole"), env.reset(seed=0)
    for step in range(12):
        if step == 6:
            state, _ = env.reset()
            plain.new_episode()
        next_state, *_, info = env.step(step % 2)
        assert info["ood"] == plain.step(state, step % 2, next_state)
        state = next_state
    env.unwrapped.state = np.full(4, np.nan)
    assert env.step(0)[3]
    env.reset()
    assert env.step(0)[4]["ood"].stop
    env.reset(seed=1)
    assert not env.step(0)[4]["ood"].stop
    with pytest.raises(MonitorError, match=r"have \(3, 1\) values, but the model takes \(4, 1\)"):
        wrap(gymnasium.make("Pendulum-v1"), "cartpole")
