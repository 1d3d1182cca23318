"""Training from Python, the example and the manual's code."""

import re
import runpy
from functools import partial
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from support.cli import cli, code_blocks
from support.plants import cart

import ood_monitor
from ood_monitor import Monitor, MonitorError

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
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


@pytest.mark.parametrize("page", ["docs/python.md", "README.md"])
def test_the_manuals_code_runs(page, stored, tmp_path, monkeypatch):
    pytest.importorskip("gymnasium")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ood_monitor, "train", lambda _, rate: Monitor(stored), raising=False)
    run = cart(9, 0)
    robot = Mock(read=Mock(side_effect=[*run.states[:2], [np.nan] * 3]))
    step = {"state": run.states[0], "action": run.actions[0], "next_state": [np.nan] * 3}
    step["policy"] = lambda _: run.actions[0]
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
        ([([STATES[0]] * 11, ACTIONS)], {}, "every row is the same array"),
        ("nowhere", {}, "no such file"),
    ],
)
def test_bad_input_to_train_is_explained(quickly, episodes, options, message):
    with pytest.raises(MonitorError, match=message):
        ood_monitor.train(episodes, **{"rate": 50, **options})


def test_a_robot_with_no_commands_and_names_that_end_alike(quickly):
    torch = pytest.importorskip("torch")
    states = torch.tensor(cart(1500, 0).states[:, :2], requires_grad=True)
    monitor = ood_monitor.train([(states, None)], rate=20, state_names=["x", "goal.x"])
    assert monitor.model.layout.state_names == ("x", "goal.x")
    assert not monitor.check(states[0], None).stop
    assert not any(monitor.step(states[k], None, states[k + 1]).stop for k in range(100))
    assert any(monitor.step(states[k].flip(0), None, states[k + 1]).stop for k in range(100))
