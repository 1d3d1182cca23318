from pathlib import Path

import pytest
from support.carts import save_csv, save_npz
from support.cli import QUICK, cli, refusal
from support.models import cart_model
from support.plants import arm, cart

from ood_monitor.model.folder import Model
from ood_monitor.recordings.npz import write_npz
from ood_monitor.sim import pick

FAULT = "- {recording: weak.npz, mark: fault, start: 20}\n"


@pytest.fixture(scope="module")
def trained():
    return cart_model()


@pytest.fixture(autouse=True)
def folder(trained, tmp_path, monkeypatch):
    """The cart's `model`, a healthy run of 30 s, and one whose motor weakens at 20 s."""
    monkeypatch.chdir(tmp_path)
    trained.save(tmp_path / "model")
    save_npz(Path("run.npz"), cart(600, 77))
    save_npz(Path("weak.npz"), cart(600, 78, at=400, gain=(0.5, 1)))
    return tmp_path


def calibrate(words, marks=None):
    if marks is not None:
        Path("marks.yaml").write_text(marks)
    outcome = cli("calibrate", "model", *words.split(), *["--marks", "marks.yaml"] * bool(marks))
    assert outcome.status == 0, outcome
    return outcome.out


def seconds():
    return Model.load("model").manifest.calibration.hours * 3600


def stops(name):
    return cli("analyze", "model", name).status == 1


def test_it_adds_to_its_evidence_once_and_can_be_restored(trained, folder):
    before = seconds()
    calibrate(f"{folder}/run.npz --skip run.npz:5-15 --false-stops-per-hour 3")
    assert seconds() == pytest.approx(before + 20, abs=0.2)
    assert Model.load("model").manifest.calibration.false_stops_per_hour == 3
    assert not any(
        str(folder).encode() in file.read_bytes() for file in folder.glob("model/*.json")
    )
    assert "calibrated on 1 recording already" in refusal("calibrate", "model", "run.npz")
    calibrate("--restore")
    restored = Model.load("model")
    assert restored.files["calibration.npz"] == trained.files["calibration.npz"]
    assert restored.manifest.calibration == trained.manifest.calibration


def test_a_stop_is_left_out_and_listed_until_it_is_marked_fine():
    before = seconds()
    assert "\n  weak.npz, 20." in calibrate("weak.npz")
    assert (seconds(), stops("weak.npz")) == (pytest.approx(before + 15, abs=0.5), True)
    said = calibrate("weak.npz", "- {recording: weak.npz, mark: fine}")
    assert "False stops, marked fine: 1 before, 0 after" in said
    assert seconds() == pytest.approx(before + 30, abs=0.5)


def test_a_marked_fault_is_never_lost_not_even_by_a_later_calibration():
    save_npz(Path("same.npz"), cart(600, 79, at=100, gain=(0.3, 1)))
    fine, words = "- {recording: same.npz, mark: fine}\n", ("calibrate", "model", "--marks", "m")
    Path("m").write_text(FAULT + fine)
    assert "would miss 1 marked fault" in refusal(*words, "weak.npz", "same.npz")
    assert "Marked faults caught: 1 of 1 before, 1 of 1 after" in calibrate("weak.npz", FAULT)
    Path("weak.npz").rename("gone.npz")
    Path("m").write_text(fine)
    before = Model.load("model").hash
    assert "weak.npz from 20 s" in refusal(*words, "same.npz")
    assert Model.load("model").hash == before
    Path("gone.npz").rename("weak.npz")
    calibrate("weak.npz same.npz", FAULT.replace("fault", "fine") + fine)  # a change of mind
    assert not stops("same.npz")


def test_a_fault_that_was_learned_as_normal_is_not_passed_over():
    calibrate("run.npz")
    Path("m").write_text("- {recording: run.npz, mark: fault, start: 3, end: 9}")
    assert "--restore" in refusal("calibrate", "model", "run.npz", "--marks", "m")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("none run.npz", "none: no such model"),
        ("model none.npz", "none.npz: no such file"),
        ("model arm.npz", "arm.npz: it has 2 states"),
        ("model", "at least one recording"),
        ("model weak.npz --start 19", "nothing new and healthy"),
        ("model run.npz --false-stops-per-hour -1", "--false-stops-per-hour"),
        ("model run.npz --marks typo", "no recording `rnu.npz`"),
        ("model run.npz --marks late", "only 30.0 s long"),
        ("model --restore", "has not been calibrated"),
    ],
)
def test_a_mistake_writes_nothing(words, message):
    write_npz(Path("arm.npz"), arm(10, 0), ["a", "b"], ["c", "d"], False, 20)
    Path("typo").write_text("- {recording: rnu.npz, mark: fault}")
    Path("late").write_text("- {recording: run.npz, mark: fault, start: 300}")
    assert message in refusal("calibrate", *words.split(), "-o", "new")
    assert not Path("new").exists()


def test_a_shipped_model_is_not_changed():
    assert "with -o" in refusal("calibrate", "cartpole", "run.npz")


def test_it_takes_the_limits_of_the_robot_file_that_init_wrote():
    for seed in (1, 2):
        save_csv(Path(f"{seed}.csv"), cart(1000, seed), "speed,turn,tilt,cmd_left,cmd_right")
    assert cli("train", "1.csv", "-o", "model", "--detectors", "dynamics", *QUICK).status == 0
    assert cli("init", "2.csv", "-o", "robot.yaml").status == 0
    calibrate("2.csv --config robot.yaml")
    text = Path("robot.yaml").read_text()
    Path("other.yaml").write_text(text.replace("tilt", "lean"))
    assert "not watch the same signals" in refusal("calibrate", "model", "--config", "other.yaml")
    Path("robot.yaml").write_text(text + "\nlimits: [{signal: speed, max: 9}]\n")
    calibrate("--config robot.yaml")
    Path("typo.yaml").write_text(text + "\nlimits: [{signal: sped, max: 9}]\n")
    assert "`sped`" in refusal("calibrate", "model", "--config", "typo.yaml")
    Path("robot.yaml").write_text(text)
    assert cli("calibrate", "model", "--config", "robot.yaml", "-o", "kept").status == 0
    assert Model.load("kept").description.limits[0].max == 9
    calibrate("--restore")
    assert not Model.load("model").description.limits


def test_no_part_of_a_failed_roll_out_is_learned():
    demos = [pick.demo(seed) for seed in range(6)]
    faults = None, "miss", "stall"
    runs = [pick.rollout(pick.Policy(demos), 1000, fault=fault) for fault in faults]
    runs[0] = pick.rollout(pick.Policy(demos), 1001)
    pick.write("demos", demos)
    pick.write("day1", runs)
    assert cli("train", "demos", "-o", "model", "--detectors", "dynamics", *QUICK).status == 0
    before = seconds()
    said = calibrate("day1", "- {recording: day1@1, mark: fault, start: 7, end: 7.5}")
    assert "\n  day1@2, " in said
    assert seconds() - before == pytest.approx(len(runs[0].actions) / pick.FPS, abs=0.2)
    assert stops("day1@2")
