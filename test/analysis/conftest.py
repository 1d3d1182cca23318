from functools import partial

import pytest
from support.cli import cli
from support.signals import drive, robot_model, write_messages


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
def analyze():
    return partial(cli, "analyze")
