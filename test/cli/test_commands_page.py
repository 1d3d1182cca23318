import shlex
from pathlib import Path

import pytest
from support.cli import QUICK, cli, code_blocks, refusal

from ood_monitor.model.folder import Model

PAGE = Path(__file__).resolve().parents[2] / "docs/commands.md"
SMALLER = {"20000": "2000", "100000": "2500"}


def test_its_commands_run(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    pytest.importorskip("gymnasium")
    monkeypatch.chdir(tmp_path)
    for program, command, *words in map(shlex.split, code_blocks(PAGE, "sh").splitlines()):
        assert program == "ood-monitor"
        quick = QUICK if command == "train" else ()
        outcome = cli(command, *(SMALLER.get(word, word) for word in words), *quick)
        assert outcome.status == (command == "analyze"), outcome
    assert Model.load("model2").manifest.calibration.false_stops_per_hour == 1
    assert "the model was fitted on" in refusal("calibrate", "model", "nominal.npz", "-o", "model3")
