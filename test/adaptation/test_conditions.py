from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.carts import loaded, save_csv, save_npz
from support.cli import cli, refusal
from support.models import cart_model, first_stop, steps_of, with_manifest
from support.plants import cart

from ood_monitor import MonitorError
from ood_monitor.model.conditions import FILE, read_conditions, with_conditions
from ood_monitor.model.folder import Model
from ood_monitor.recordings.dataset import load_dataset
from ood_monitor.robot.description import load_description
from ood_monitor.robot.transitions import Transitions
from ood_monitor.scoring.scorer import Scorer

pytest.importorskip("torch")

from ood_monitor.adaptation.add import MOST_CONDITIONS, check_name


@pytest.fixture(scope="module")
def original():
    return cart_model()


@pytest.fixture(scope="module")
def cart_folder(original, tmp_path_factory):
    original.save(folder := tmp_path_factory.mktemp("cart") / "model")
    return folder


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
    assert Scorer(original).replay(there_and_back(), 700, explain=False).alarms
    trace = Scorer(both).replay(there_and_back())
    assert not trace.alarms
    (there, first), (back, second) = trace.conditions
    assert (first, second) == ("payload", "original")
    assert 200 <= there < 240
    assert 500 <= back < 540


@pytest.mark.parametrize("gain", [(0.4, 1), (1, 0.4), (0.1, 0.1), (1.5, 1.5)])
def test_what_is_neither_condition_stops_as_soon_as_without_conditions(original, both, gain):
    run = cart(400, 7, at=100, gain=gain)
    assert 100 <= first_stop(both, run) <= first_stop(original, run) + 10


def test_episodes_too_short_to_compare_conditions_on_put_off_no_stop(original, both):
    run = replace(cart(300, 7, at=100, gain=(-3, 3)), starts=np.arange(300) % 3 == 0)
    assert first_stop(both, run) == first_stop(original, run) >= 100


@pytest.mark.parametrize(
    ("mode", "name", "stops"),
    [("Payload", "payload", False), ("original", "original", True), ("", "payload", False)],
)
def test_a_mode_chooses_the_condition_and_no_other_takes_over(both, mode, name, stops):
    scorer = Scorer(both)
    scorer.set_mode(mode)
    assert (steps_of(scorer, loaded(150, 8))[-1].stop, scorer.condition) == (stops, name)


def test_a_misspelt_mode_is_refused(original, both):
    for model in original, both:
        with pytest.raises(MonitorError, match=r"`paylod` names no condition.*: original"):
            Scorer(model).set_mode("paylod")


@pytest.mark.parametrize("rule", ["cusum", "adwin"])
@pytest.mark.parametrize("modes", [("original", "payload"), ("", "payload"), ("", "original")])
def test_a_mode_that_flaps_does_not_blind(both, modes, rule):
    scorer, run = Scorer(with_manifest(both, rule=rule)), cart(150, 8, at=0, gain=(-1, 1))
    for row in range(150):
        scorer.set_mode(modes[row % 2])
        verdict = steps_of(scorer, run[row : row + 1])[0]
    assert verdict.stop


def test_a_full_model_can_replace_a_condition_but_takes_no_more(both):
    (payload,) = read_conditions(both)
    full = with_conditions(both, [payload._replace(name=f"c{n}") for n in range(MOST_CONDITIONS)])
    check_name(full, "C3")
    with pytest.raises(MonitorError, match="at most 8"):
        check_name(full, "ice")


def test_a_damaged_list_of_conditions_is_refused(both):
    with pytest.raises(MonitorError, match=f"{FILE} is damaged"):
        Scorer(both.with_files({FILE: b"[{}]"}))


def test_the_seconds_of_an_incident_are_enough_to_accept_its_cause(cart_folder, tmp_path):
    incident = save_npz(tmp_path / "incident.npz", cart(180, 9, at=110, gain=(0.6, 0.6)))
    outcome = cli("adapt", cart_folder, incident, "--add", "payload", "-o", tmp_path / "model")
    assert "the earlier model stops in 1, and this one in 0" in outcome.out
    assert "may hide faults as large as itself" in outcome.out

    model, both_ways = Model.load(tmp_path / "model"), there_and_back()
    assert first_stop(model, loaded(1000, 10)) is None
    for fault in {"gain": (1.4, 1.4)}, {"gain": (0, 0)}, {"stuck": 1}:
        assert first_stop(model, cart(300, 11, at=100, **fault)) >= 100
    trace, scorer = Scorer(model).replay(both_ways), Scorer(model)
    assert [name for _, name in trace.conditions] == ["payload", "original"]
    assert [each.score for each in steps_of(scorer, both_ways)] == pytest.approx(trace.score)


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

    save_csv(Path("new.csv"), cart(100, 10), load=["none"] * 100)
    assert "`none` names no condition" in "".join(cli("analyze", "model", "new.csv")[1:])
    assert cli("adapt", "model", "new.csv", "--add", "original", "-o", "model").status == 0
    assert cli("analyze", "model", "new.csv").status == 0
