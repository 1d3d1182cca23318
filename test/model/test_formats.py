"""What users stored with each release. The fixtures in test/data are never changed."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support.carts import loaded, save_npz
from support.cli import cli
from support.models import first_stop, steps_of
from support.plants import cart

from ood_monitor import Monitor, MonitorError
from ood_monitor.model.arrays import pack, unpack
from ood_monitor.model.folder import MANIFEST, Model, digest
from ood_monitor.robot.description import load_description
from ood_monitor.robot.transitions import Transitions
from ood_monitor.training.calibration import calibrate
from ood_monitor.training.nominal import fitted_on

DATA = Path(__file__).parents[1] / "data"
FORMATS = sorted(DATA.glob("format-*"))
every_format = pytest.mark.parametrize("folder", FORMATS, ids=lambda path: path.name)


def run_of(folder):
    with np.load(folder / "run.npz") as arrays:
        return Transitions(**arrays)


def rewritten(source, target, **files):
    """A copy of a stored model with more or other files, and their hashes."""
    shutil.copytree(source, target)
    manifest = json.loads((target / MANIFEST).read_text())
    for name, content in files.items():
        (target / name).write_bytes(content)
        manifest["files"][name] = digest(content)
    (target / MANIFEST).write_text(json.dumps(manifest))
    return target


@every_format
def test_it_stops_its_fault_and_no_healthy_run_also_once_calibrated_and_saved(folder, tmp_path):
    model, causes = Model.load(folder / "model"), json.loads((folder / "verdicts.json").read_text())
    calibrate(model, [cart(1000, 71)]).save(tmp_path / "model")
    for each in model, Model.load(tmp_path / "model"):
        stops = [verdict.stop for verdict in steps_of(Monitor(each), run_of(folder))]
        assert stops.count(False) == pytest.approx(causes["cause"].count(""), abs=5)
        assert 100 <= first_stop(each, cart(200, 74, at=100, gain=(0.5, 1))) < 120
        assert first_stop(each, cart(6000, 72)) is None


@every_format
def test_it_knows_its_training_data(folder):
    model = Model.load(folder / "model")
    assert fitted_on(model, cart(model.manifest.training.transitions, 0)[300:600])
    assert not fitted_on(model, cart(2000, 73))


@every_format
def test_it_can_be_adapted(folder, tmp_path):
    pytest.importorskip("torch")
    path, moved = save_npz(tmp_path / "loaded.npz", loaded(1000, 1)), tmp_path / "moved"
    for more in (), ("--add", "payload", "--end", 10):
        outcome = cli("adapt", folder / "model", path, "-o", moved, "--effort", 0.05, *more)
        assert outcome.status == 0, outcome
        assert first_stop(Model.load(moved), loaded(400, 2)) is None


@pytest.mark.parametrize("bag", sorted(DATA.glob("*/incident.mcap")), ids=lambda x: x.parent.name)
def test_an_incident_replays_to_its_stop(bag):
    [result] = cli("analyze", bag.with_name("model"), bag, "--json").recordings
    assert [stop["cause"] for stop in result["stops"]] in (["ood"], ["drift"])


def test_a_condition_that_format_2_made_of_an_incident_is_still_accepted(tmp_path):
    source = DATA / "format-2/model"
    manifest = json.loads((source / MANIFEST).read_text())
    files = {f"condition-1.{name}": (source / name).read_bytes() for name in manifest["files"]}
    arrays = unpack(files["condition-1.calibration.npz"])
    arrays["tables"][:, 0] += 6.0  # as it shifted them: log(1 + z^2) for errors of about 30
    files["condition-1.calibration.npz"] = pack(arrays)
    files["conditions.json"] = json.dumps(
        [{"name": "p", "mode": "", "manifest": manifest}]
    ).encode()
    model = Model.load(rewritten(source, tmp_path / "model", **files))
    assert first_stop(model, cart(1000, 1, at=100, gain=(0.6, 0.6))) is None
    assert first_stop(model, cart(200, 1, at=100, gain=(-2, 1))) >= 100


def test_an_old_model_with_nan_in_its_limits_is_refused(tmp_path):
    source = DATA / "format-2/model"
    arrays = unpack((source / "calibration.npz").read_bytes())
    arrays["sums"][0, 0] = np.nan
    with pytest.raises(MonitorError, match="holds NaN"):
        Model.load(rewritten(source, tmp_path / "model", **{"calibration.npz": pack(arrays)}))


def test_format_3_gives_the_verdicts_that_it_gave():
    folder = DATA / "format-3"
    monitor, then = (
        Monitor.load(folder / "model"),
        json.loads((folder / "verdicts.json").read_text()),
    )
    verdicts, tolerance = steps_of(monitor, run_of(folder)), then["tolerance"]
    assert monitor.model.hash == then["hash"]
    for field in "score", "evidence":
        now = [getattr(each, field) for each in verdicts]
        assert now == pytest.approx(then[field], rel=tolerance, abs=tolerance)
    assert verdicts[-1].cause == then["cause"][-1] != ""


@pytest.mark.parametrize("name", ["format-1", "format-3"])
def test_a_stored_robot_description_still_opens(name):
    description = load_description(DATA / name / "robot.yaml")
    stored = json.loads((DATA / name / "description.json").read_text())

    def holds(now, then):
        """A later release may add keys."""
        if isinstance(then, dict):
            return all(holds(now[key], value) for key, value in then.items())
        if isinstance(then, list):
            return all(holds(*pair) for pair in zip(now, then, strict=True))
        return now == then

    assert holds(description.model_dump(mode="json"), stored)
