from pathlib import Path

import pytest
from support.cli import cli, refusal
from support.plants import arm

from ood_monitor.model.folder import Model
from ood_monitor.recordings.npz import write_npz


def test_it_changes_the_calibration_and_nothing_else(folder, stored):
    outcome = cli("calibrate", "model", "run.npz", "-o", "new", "--false-stops-per-hour", 3)
    assert outcome.status == 0, outcome
    assert "Budget: 3 false stops an hour. Calibrated on 30 s of nominal data, new" in outcome.out
    files = Model.load("new").files
    assert [name for name in stored.files if files[name] != stored.files[name]] == [
        "calibration.npz"
    ]
    assert Model.load("model").hash == stored.hash

    assert cli("calibrate", "new", "run.npz", "-o", "new", "--end", 20).status == 0
    calibration = Model.load("new").manifest.calibration
    assert (calibration.false_stops_per_hour, calibration.hours * 3600) == pytest.approx((3, 20))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("none run.npz", "none: no such model"),
        ("model none.npz", "none.npz: no such file"),
        ("model arm.npz", "arm.npz: it has 2 states"),
        ("model run.npz --end 2", "too little data"),
        ("model none.npz --false-stops-per-hour -1", "--false-stops-per-hour"),
    ],
)
def test_a_mistake_writes_nothing(folder, words, message):
    write_npz(Path("arm.npz"), arm(10, 0), ["a", "b"], ["c", "d"], False, 50)
    assert message in refusal("calibrate", *words.split(), "-o", "new")
    assert not (folder / "new").exists()


def test_a_skipped_stretch_is_left_out_and_the_model_names_no_folder(folder):
    outcome = cli("calibrate", "model", folder / "run.npz", "-o", "new", "--skip", "run.npz:5-15")
    assert "Learned from 19.9 s" in outcome.out
    assert Model.load("new").manifest.calibration.transitions == 399
    assert str(folder) not in (folder / "new/manifest.json").read_text()


def test_a_description_may_change_its_limits_and_nothing_else(folder):
    text = (folder / "model/robot.yaml").read_text()
    Path("limits.yaml").write_text(text + "limits: [{signal: speed, max: 9}]\n")
    Path("other.yaml").write_text(text.replace("tilt", "lean"))
    words = "calibrate", "model", "run.npz", "-o", "new", "--config"
    assert "not watch the same signals" in refusal(*words, "other.yaml")
    assert cli(*words, "limits.yaml").status == 0
    assert Model.load("new").description.limits[0].max == 9
