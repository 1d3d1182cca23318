import csv
import json
from pathlib import Path

import numpy as np
import pytest
from support.cli import cli
from support.models import steps_of

from ood_monitor import Monitor, MonitorError
from ood_monitor.model.folder import MANIFEST, SHIPPED, Model
from ood_monitor.robot.description import load_description
from ood_monitor.robot.transitions import Transitions

FORMAT_1 = Path(__file__).parents[1] / "data/format-1"


@pytest.fixture
def folder(stored, tmp_path):
    stored.save(tmp_path / "model")
    return tmp_path / "model"


def test_format_1_gives_the_verdicts_that_it_gave():
    expected = json.loads((FORMAT_1 / "verdicts.json").read_text())
    with np.load(FORMAT_1 / "run.npz") as arrays:
        verdicts = steps_of(Monitor.load(FORMAT_1 / "model"), Transitions(**arrays))
    for field in ("score", "p_value"):
        values = [getattr(each, field) for each in verdicts]
        np.testing.assert_allclose(values, expected[field], rtol=1e-4, atol=1e-5, err_msg=field)
    # The release counted some evidence wrongly, such as that of an episode's first rows.
    before = expected["cause"].count("")
    evidence = np.array([each.evidence for each in verdicts])
    assert (evidence[:before] <= np.array(expected["evidence"][:before]) + 1e-4).all()
    assert [each.cause for each in verdicts] == expected["cause"]
    assert verdicts[-1].detail.startswith("command `left`")


def test_format_2_gives_the_verdicts_that_it_gave(stored_2):
    folder = FORMAT_1.with_name("format-2")
    expected = json.loads((folder / "verdicts.json").read_text())
    with np.load(folder / "run.npz") as arrays:
        verdicts = steps_of(Monitor(stored_2), Transitions(**arrays))
    for field in ("score", "p_value", "evidence"):
        values = [getattr(each, field) for each in verdicts]
        np.testing.assert_allclose(values, expected[field], rtol=1e-4, atol=1e-5, err_msg=field)
    for field in ("cause", "warning"):
        assert [getattr(each, field) for each in verdicts] == expected[field]
    assert stored_2.hash == expected["hash"]


def test_the_hash_covers_the_timeouts(stored):
    sources = [each.model_copy(update={"timeout": 9.0}) for each in stored.layout.sources]
    layout = stored.layout.model_copy(update={"sources": tuple(sources)})
    other = Model(stored.manifest.model_copy(update={"layout": layout}), stored.files)
    assert other.hash != stored.hash
    assert other.format_1_hash == stored.format_1_hash


@pytest.mark.parametrize("version", ["format-1", "format-2"])
def test_an_incident_of_an_earlier_format_replays_to_its_stop(tmp_path, version):
    folder = FORMAT_1.with_name(version)
    live = json.loads((folder / "incident.json").read_text())
    bag, table = folder / "incident.mcap", tmp_path / "scores.csv"
    [result] = cli("analyze", folder / "model", bag, "--json", "--scores", table).recordings
    [stop] = result["stops"]
    assert stop["cause"] in ("ood", "drift")
    scores = list(csv.DictReader(table.read_text().splitlines()))
    assert len(scores) >= len(live["score"]) - 1


def test_a_robot_description_of_format_1_still_opens():
    description = load_description(FORMAT_1 / "robot.yaml")
    stored = json.loads((FORMAT_1 / "description.json").read_text())

    def holds(now, then):
        """A later release may add keys."""
        if isinstance(then, dict):
            return all(holds(now[key], value) for key, value in then.items())
        if isinstance(then, list):
            return all(holds(*pair) for pair in zip(now, then, strict=True))
        return now == then

    assert holds(description.model_dump(mode="json"), stored)


@pytest.mark.parametrize("name", ["cartpole", "pendulum", "lunarlander", "hopper"])
def test_a_shipped_model_opens_by_name_with_every_detector(name):
    assert set(Model.load(name).manifest.detectors) == {"cotd", "edsvm", "dynamics", "regime"}


def test_the_shipped_models_are_small():
    assert 0 < sum(path.stat().st_size for path in SHIPPED.rglob("*")) < 15e6


def test_an_unknown_model_lists_the_shipped_ones():
    with pytest.raises(MonitorError, match=r"no such model.*cartpole, hopper"):
        Model.load("nothing")


@pytest.mark.parametrize("name", ["cotd.onnx", "edsvm.pkl", "calibration.npz", "robot.yaml"])
def test_a_changed_or_missing_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-1])
    with pytest.raises(MonitorError, match=f"{name}: it has changed"):
        Model.load(folder)
    (folder / name).unlink()
    with pytest.raises(MonitorError, match=f"{name}: No such file"):
        Model.load(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 3}, "format 3.*Upgrade"),
        ({"seed": "x"}, "manifest.json: seed"),
        ({"detectors": ["regime"]}, "do not match"),
        ({"files": {"../other": "0"}}, "outside the model"),
    ],
)
def test_a_wrong_manifest_is_named(folder, change, message):
    (folder / MANIFEST).write_text(json.dumps(json.loads((folder / MANIFEST).read_text()) | change))
    with pytest.raises(MonitorError, match=message):
        Monitor.load(folder)


def test_saving_replaces_a_model_but_never_a_users_file(stored, folder):
    stored.save(folder)
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(MonitorError, match=r"notes\.txt"):
        stored.save(folder)
    assert (folder / "notes.txt").read_text() == "mine"
    assert Model.load(folder).hash == stored.hash
