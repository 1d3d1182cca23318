import shlex
from pathlib import Path

import pytest
from support.cli import cli, code_blocks

from ood_monitor.model.folder import Model

DOCS = Path(__file__).resolve().parents[2] / "docs"
SMALLER = {"2400": "1200", "3000": "600"}
QUICK = {"effort": 0.05, "edsvm_trials": 1, "edsvm_rows": 200}


def run_page(name):
    """Each command's outcome, in order."""
    pytest.importorskip("gymnasium")
    commands = [shlex.split(line) for line in code_blocks(DOCS / name, "sh").splitlines()]
    assert {words[0] for words in commands} == {"ood-monitor"}
    return [cli(*(SMALLER.get(word, word) for word in words[1:])) for words in commands]


@pytest.fixture
def quick_pendulum(tmp_path, monkeypatch):
    """A copy of the shipped model, found before it, whose settings make `adapt` quick."""
    pytest.importorskip("torch")
    model = Model.load("pendulum")
    model.manifest.training.settings.update(QUICK)
    model.save(tmp_path / "pendulum")
    monkeypatch.chdir(tmp_path)


def test_from_simulation_to_your_robot(quick_pendulum):
    outcomes = run_page("sim-to-real.md")
    assert [each.status for each in outcomes] == [0, 1, 0, 0, 0], outcomes


def test_it_stopped_and_the_robot_is_fine(quick_pendulum):
    outcomes = run_page("conditions.md")
    assert [each.status for each in outcomes] == [0, 0, 0], outcomes
    assert "`payload`" in outcomes[-1].out
