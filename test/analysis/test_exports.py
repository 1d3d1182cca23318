import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from support.cli import cli, refusal
from support.models import cart_model
from support.plants import CART, cart

from ood_monitor.analysis.destinations import exported_signals
from ood_monitor.errors import MonitorError
from ood_monitor.paths import share_dir
from ood_monitor.recordings.npz import write_npz


def record(path, run):
    write_npz(path, run, CART[0], CART[1], False, CART[2])
    return path


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    cart_model().save(folder := tmp_path_factory.mktemp("cart") / "model")
    return folder


@pytest.fixture(scope="module")
def exported(trained, tmp_path_factory):
    """A run whose left motor weakens, its rows of --scores, and its status bag by topic."""
    folder, run = tmp_path_factory.mktemp("exports"), cart(200, seed=7, at=100, gain=(0.6, 1))
    outputs = "--scores", folder / "scores.csv", "--bag", folder / "status", "--residuals"
    assert cli("analyze", trained, record(folder / "run.npz", run), *outputs).status == 1
    topics = {}
    with AnyReader([folder / "status"]) as reader:
        for connection, _, data in reader.messages():
            message = reader.deserialize(data, connection.msgtype)
            topics.setdefault(connection.topic, []).append(message)
    return run, list(csv.DictReader((folder / "scores.csv").read_text().splitlines())), topics


def test_the_scores_file_has_each_signals_measured_and_expected_value(exported):
    run, rows, _ = exported
    measured, expected, residuals = (
        np.array([float(row[f"{kind}/left"]) for row in rows])
        for kind in ("measured", "expected", "residuals")
    )
    assert measured == pytest.approx(run.actions[:, 0])
    assert np.abs(expected - measured)[10:100].mean() < 0.1  # of a command of size 1
    assert np.polyfit(measured[110:], expected[110:], 1)[0] == pytest.approx(0.6, abs=0.15)
    assert np.abs(residuals[100:]).mean() > 3 * np.abs(residuals[:100]).mean()


def test_the_bag_has_the_same_residuals_and_the_finding(exported):
    _, rows, topics = exported
    last = topics["/ood_monitor/residuals"][-1]
    assert len(topics["/ood_monitor/residuals"]) == len(rows)
    assert last.expected.tolist() == [float(rows[-1][f"expected/{name}"]) for name in last.names]
    stop = next(each for each in topics["/ood_monitor/finding"] if each.state == "STOPPED")
    assert stop.severity in ("degraded", "critical")


def test_the_foxglove_layout_names_only_what_the_bag_holds(exported):
    layout = json.loads((share_dir() / "config/foxglove.json").read_text())
    for name, panel in layout["configById"].items():
        assert name in json.dumps(layout["layout"])
        for path in [each["value"] for each in panel.get("paths", ())] or [panel["topicPath"]]:
            topic, _, field = path.removesuffix("[$signal]").partition(".")
            assert hasattr(exported[2][topic][0], field or "header"), path


def test_residuals_need_an_output_and_a_model_that_predicts(stored):
    assert "--scores and --bag" in refusal("analyze", "hopper", "run.npz", "--residuals")
    plain = replace(stored, manifest=stored.manifest.model_copy(update={"detectors": ("regime",)}))
    with pytest.raises(MonitorError, match="no dynamics detector"):
        exported_signals(plain, has_output=True)


def test_a_wearing_motor_and_its_robot_are_named(trained, tmp_path):
    for week in range(5):
        record(tmp_path / f"worn/{week}.npz", cart(400, week, at=0, gain=(1 - 0.01 * week, 1)))
        record(tmp_path / f"sound/{week}.npz", cart(400, 10 + week))
    found = json.loads(cli("analyze", trained, tmp_path, "--group-by", "folder", "--json").out)
    assert {trend["robot"] for trend in found["trends"]} == {"worn"}
    assert found["trends"][0]["signal"] in ("left", "speed", "turn")  # the motor, or what it drives
    assert [robot["robot"] for robot in found["robots"]] == ["worn", "sound"]


def test_runs_beyond_all_calibration_are_still_ranked(trained, tmp_path):
    runs = [
        record(tmp_path / f"{gain}.npz", cart(40, 3, at=0, gain=(gain, gain))) for gain in (1.5, 3)
    ]
    mild, wild = (each["summary"] for each in cli("analyze", trained, *runs, "--json").recordings)
    assert wild["strangeness"] > mild["strangeness"] > 4
