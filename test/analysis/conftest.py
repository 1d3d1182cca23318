import json
import sys
from typing import NamedTuple

import pytest
from support.signals import drive, robot_model, write_messages

from ood_monitor.cli.main import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def recordings(self):
        return json.loads(self.out)["recordings"]


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    pytest.importorskip("torch")
    folder = tmp_path_factory.mktemp("analysis") / "model"
    robot_model().save(folder)
    return folder


@pytest.fixture(scope="session")
def bags(tmp_path_factory):
    """A nominal bag, and one whose left wheel weakens at 3 s."""
    folder = tmp_path_factory.mktemp("bags")
    runs = {"nominal": drive(4, seed=1), "weak": drive(9, seed=1, weak_from=3)}
    return [write_messages(folder / f"{name}.mcap", run) for name, run in runs.items()]


@pytest.fixture
def analyze(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["ood-monitor", "analyze", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return Outcome(ended.value.code, *capsys.readouterr())

    return run
