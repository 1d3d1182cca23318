import json
from pathlib import Path

import numpy as np
import pytest
from support.models import ALL, cart_model, with_arrays, with_manifest

from ood_monitor import Monitor, MonitorError
from ood_monitor.model.arrays import unpack
from ood_monitor.model.folder import MANIFEST, SHIPPED, Model


@pytest.fixture
def folder(stored, tmp_path):
    stored.save(tmp_path / "model")
    return tmp_path / "model"


def test_the_hash_covers_the_timeouts_and_the_modes(stored):
    sources = [each.model_copy(update={"timeout": 9.0}) for each in stored.layout.sources]
    layout = stored.layout.model_copy(update={"sources": tuple(sources)})
    others = with_manifest(stored, layout=layout), with_manifest(stored, modes=("empty",))
    assert len({each.hash for each in (stored, *others)}) == 3


def test_the_shipped_models_are_small_and_open_by_name_with_every_detector():
    assert 0 < sum(path.stat().st_size for path in SHIPPED.rglob("*")) < 15e6
    for name in "arm", "CartPole", "pendulum", "lunarlander", "hopper":
        assert Model.load(name).manifest.detectors == ALL["detectors"]


@pytest.mark.parametrize(
    "name", ["nothing", "./pendulum", "a/arm", Path("./arm"), "hopper", "cartpole"]
)
def test_a_wrong_path_never_loads_a_shipped_model(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("hopper").symlink_to("unmounted")
    Path("cartpole").mkdir()
    with pytest.raises(MonitorError, match="or a shipped model: arm, cartpole"):
        Model.load(name)


@pytest.mark.parametrize("name", ["cotd.onnx", "edsvm.pkl", "calibration.npz", "robot.yaml"])
def test_a_changed_or_missing_file_is_named_and_can_be_saved_over(stored, folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-1])
    with pytest.raises(MonitorError, match=f"{name}: it has changed"):
        Model.load(folder)
    (folder / name).unlink()
    with pytest.raises(MonitorError, match=f"{name}: No such file"):
        Model.load(folder)
    (folder / MANIFEST).unlink()
    stored.save(folder)
    assert Model.load(folder).hash == stored.hash


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 4}, "format 4.*Upgrade"),
        ({"format": "3"}, "not a model's manifest"),
        ({"seed": "x"}, "manifest.json: seed"),
        ({"ood_level": float("nan")}, "manifest.json: ood_level"),
        ({"detectors": ["regime"]}, "do not match"),
        ({"rule": "bocpd"}, "Choose one of cusum"),
        ({"files": {}}, "do not match"),
        ({"files": {"../other": "0"}}, "outside the model"),
    ],
)
def test_a_wrong_manifest_is_named(folder, change, message):
    (folder / MANIFEST).write_text(json.dumps(json.loads((folder / MANIFEST).read_text()) | change))
    with pytest.raises(MonitorError, match=message):
        Monitor.load(folder)


@pytest.mark.parametrize(
    ("file", "name"),
    [
        *(("calibration.npz", x) for x in ("thresholds", "bounds", "tables")),
        ("dynamics.npz", "effect"),
    ],
)
def test_nan_or_an_array_of_another_size_is_refused_at_load(stored, folder, file, name):
    array = unpack(stored.files[file])[name]
    with_arrays(stored, file, **{name: array[1:]}).save(folder)
    with pytest.raises(MonitorError, match="do not match"):
        Monitor.load(folder)
    array.flat[-1] = np.nan
    with_arrays(stored, file, **{name: array}).save(folder)
    with pytest.raises(MonitorError, match=f"`{name}` of {file} holds NaN"):
        Model.load(folder)


def test_a_file_of_another_robot_or_an_empty_one_is_refused_though_its_hash_is_right(folder):
    model, other = cart_model(**ALL), Model.load("pendulum")
    for name in model.files:
        for content in other.files[name], b"", model.files[name][:20]:
            model.with_files({name: content}).save(folder)
            with pytest.raises(MonitorError, match=r"do not match|robot\.yaml"):
                Monitor.load(folder)


@pytest.mark.parametrize("name", ["notes.txt", "robot.yaml", "cotd.onnx", MANIFEST])
def test_saving_never_replaces_a_users_file(stored, folder, name):
    folder = folder if name == "notes.txt" else folder.with_name("mine")
    folder.mkdir(exist_ok=True)
    (folder / name).write_text("mine")
    with pytest.raises(MonitorError, match=f"it holds {name}"):
        stored.save(folder)
    assert (folder / name).read_text() == "mine"


def test_a_linked_folder_stays_a_link(stored_2, folder):
    (link := folder.with_name("current")).symlink_to(folder)
    stored_2.save(link)
    assert link.is_symlink()
    assert Model.load(folder).hash == stored_2.hash
