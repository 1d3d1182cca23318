import json
from pathlib import Path

import numpy as np
import pytest
from support.carts import loaded, save_csv, save_npz
from support.cli import cli, refusal
from support.models import steps_of
from support.plants import cart

from ood_monitor import Monitor, MonitorError
from ood_monitor.model.conditions import FILE, read_conditions, with_conditions
from ood_monitor.model.folder import Model
from ood_monitor.recordings.dataset import load_dataset
from ood_monitor.robot.description import load_description
from ood_monitor.robot.transitions import Transitions

pytest.importorskip("torch")

from ood_monitor.adaptation.add import MOST_CONDITIONS, check_name


@pytest.fixture(scope="module")
def adding(cart_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("conditions")
    recording = save_npz(folder / "loaded.npz", loaded(1500, 1))
    outcome = cli("adapt", cart_folder, recording, "--add", "payload", "-o", folder / "model")
    assert outcome.status == 0, outcome
    return Model.load(folder / "model"), outcome.out


@pytest.fixture(scope="module")
def both(adding):
    return adding[0]


def there_and_back():
    return Transitions.join([cart(500, 5, at=200, gain=(0.6, 0.6)), cart(200, 6)])


def test_the_original_s_files_stay_as_they_were(original, adding):
    model, said = adding
    kept = original.files.keys()
    assert all(model.files[name] == original.files[name] for name in kept)
    assert "the earlier model stops in 1, and this one in 0" in said


def test_it_follows_the_robot_into_a_condition_and_back(original, both):
    assert Monitor(original).replay(there_and_back(), 700, explain=False).alarms
    trace = Monitor(both).replay(there_and_back())
    assert not trace.alarms
    (there, first), (back, second) = trace.conditions
    assert (first, second) == ("payload", "original")
    assert 200 <= there < 240
    assert 500 <= back < 540


@pytest.mark.parametrize("gain", [(0.6, 1), (0.8, 0.8), (0.3, 0.3), (1.3, 1.3)])
def test_what_is_neither_condition_still_stops(both, gain):
    alarms = Monitor(both).replay(cart(300, 7, at=100, gain=gain), 300, explain=False).alarms
    assert 100 <= alarms[0].row < 160


def test_steps_batches_and_a_restored_monitor_agree(both):
    run = there_and_back()
    trace, monitor, evidence = Monitor(both).replay(run), Monitor(both), []
    for first in range(0, len(run), 53):
        evidence += [verdict.evidence for verdict in steps_of(monitor, run[first : first + 53])]
        saved, monitor = json.loads(json.dumps(monitor.snapshot())), Monitor(both)
        monitor.restore(saved)
    np.testing.assert_allclose(evidence, trace.evidence, atol=1e-6)


@pytest.mark.parametrize(
    ("mode", "name", "stops"),
    [("Payload", "payload", False), ("other", "original", True), ("", "payload", False)],
)
def test_a_mode_chooses_the_condition_and_no_other_excuses_it(both, mode, name, stops):
    monitor = Monitor(both)
    monitor.set_mode(mode)
    assert steps_of(monitor, loaded(150, 8))[-1].stop == stops
    assert monitor.condition == name


def test_a_model_without_conditions_ignores_modes(original):
    monitor = Monitor(original)
    monitor.set_mode("payload")
    assert (monitor.condition, steps_of(monitor, cart(50, 8))[-1].stop) == ("", False)


def test_a_full_model_can_replace_a_condition_but_takes_no_more(both):
    (payload,) = read_conditions(both)
    full = with_conditions(both, [payload._replace(name=f"c{n}") for n in range(MOST_CONDITIONS)])
    check_name(full, "C3")
    with pytest.raises(MonitorError, match="at most 8"):
        check_name(full, "ice")


def test_a_damaged_list_of_conditions_is_refused(both):
    with pytest.raises(MonitorError, match=f"{FILE} is damaged"):
        Monitor(both.with_files({FILE: b"[{}]"}))


def test_the_seconds_of_an_incident_are_enough_to_accept_its_cause(cart_folder, tmp_path):
    incident = save_npz(tmp_path / "incident.npz", cart(170, 9, at=110, gain=(0.6, 0.6)))
    outcome = cli("adapt", cart_folder, incident, "--add", "payload", "-o", tmp_path / "model")
    assert "the earlier model stops in 1, and this one in 0" in outcome.out
    assert "may hide faults as large as itself" in outcome.out

    def stops(run):
        return bool(Monitor.load(tmp_path / "model").replay(run, len(run), explain=False).alarms)

    assert not stops(loaded(400, 10))
    assert stops(cart(300, 11, at=100, gain=(-1, 1)))
    assert stops(cart(300, 11, at=100, stuck=1))


def test_a_recording_that_ends_at_its_stop_is_refused(cart_folder, tmp_path):
    short = save_npz(tmp_path / "short.npz", loaded(15, 9))
    assert "hold only" in refusal("adapt", cart_folder, short, "--add", "x", "-o", tmp_path / "m")


def test_a_table_s_mode_column_picks_the_rows_to_learn_and_then_the_condition(
    original, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    signals = (
        "time_column: t\nstate: {columns: [speed, turn, tilt]}\naction: {columns: [left, right]}"
    )
    Path("plain.yaml").write_text(signals)
    Path("mode.yaml").write_text(f"{signals}\nmode: {{column: load}}")
    Path("other.yaml").write_text(signals.replace(", tilt", ""))
    run = cart(500, 9, at=200, gain=(0.6, 0.6))
    save_csv(Path("told.csv"), run, load=["empty"] * 200 + ["Full"] * 300)
    save_csv(Path("untold.csv"), run, load=["empty"] * 500)
    layout = load_dataset(["told.csv"], load_description("plain.yaml")).layout
    manifest = original.manifest.model_copy(update={"layout": layout})
    Model(manifest, original.files).with_files({"robot.yaml": signals.encode()}).save(Path("plain"))

    adding = "adapt", "plain", "told.csv", "-o", "model", "--config"
    assert "`state` does" in refusal(*adding, "other.yaml", "--add", "full")
    assert "several values in these recordings: `empty`, `full`" in refusal(
        *adding, "mode.yaml", "--add", "heavy"
    )
    assert "`full`, from 15 s of data" in cli(*adding, "mode.yaml", "--add", "full").out
    assert cli("analyze", "model", "told.csv").status == 0
    assert cli("analyze", "model", "untold.csv").status == 1
