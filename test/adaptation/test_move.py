from dataclasses import replace

import pytest
from support.carts import dataset, loaded, save_csv, save_npz
from support.cli import cli, refusal
from support.models import cart_model, first_stop
from support.plants import CART, cart

from ood_monitor import MonitorError
from ood_monitor.model.folder import Model

pytest.importorskip("torch")

from ood_monitor.adaptation.earlier import Earlier
from ood_monitor.adaptation.gap import measure_gaps, refuse_doubts
from ood_monitor.adaptation.matching import match_by_name
from ood_monitor.adaptation.move import move, settings_of
from ood_monitor.training.nominal import gather

YAML = (
    "{time_column: t, state: [{columns: [Tilt, speed, turn]}], action: [{columns: [right, left]}]}"
)


def gaps_of(model, run):
    match = match_by_name(model.layout, model.layout)
    earlier = Earlier(model, model.layout, run, match)
    return {gap.name: gap for gap in measure_gaps(earlier, gather([run], model.layout)[0])}


def scaled(run, factors):
    return replace(run, states=run.states * factors, next_states=run.next_states * factors)


def test_the_same_robot_has_no_gap_and_another_has_it_where_it_differs():
    model = cart_model()
    assert all(
        0.7 < gap.ratio < 1.5 for gap in gaps_of(model, cart(1000, 7)).values() if gap.errors
    )
    gaps = gaps_of(model, loaded(1000, 7))
    assert min(gaps["speed"].ratio, gaps["turn"].ratio) > 5 * gaps["tilt"].ratio
    refuse_doubts(list(gaps.values()), [])


@pytest.mark.parametrize(
    ("factor", "doubt"), [(57.3, "times as large"), (0.1, "times as large"), (-1, "moves against")]
)
def test_another_unit_or_sign_is_refused_unless_allowed(stored, factor, doubt):
    gaps = list(gaps_of(stored, scaled(cart(1000, 7), (1, factor, 1))).values())
    with pytest.raises(MonitorError, match=f"`turn` may be another quantity.*{doubt}"):
        refuse_doubts(gaps, [])
    refuse_doubts(gaps, ["turn"])


def test_a_robot_without_one_signal_can_be_allowed(stored):
    run = loaded(600, 1)
    run = replace(run, states=run.states[:, :2], next_states=run.next_states[:, :2])
    settings = settings_of(stored, effort=0.01, detectors=("dynamics",))
    moved, gaps = move(stored, dataset(run, robot=(CART[0][:2], *CART[1:])), settings, ["tilt"])
    assert moved.layout.state_names == ("speed", "turn")
    assert {gap.name for gap in gaps} == {"speed", "turn", "left", "right"}


def test_a_model_of_arrays_moves_to_tables_with_other_names(tmp_path):
    cart_model().save(cart_folder := tmp_path / "cart")

    def table(name, run):
        return save_csv(tmp_path / name, run, "speed,turn,Tilt,left,right")

    (tmp_path / "robot.yaml").write_text(YAML)
    moved, options = tmp_path / "moved", ("--config", tmp_path / "robot.yaml")
    outcome = cli("adapt", cart_folder, table("new.csv", loaded(1500, 1)), *options, "-o", moved)
    assert outcome.status == 0, outcome
    assert "`Tilt` as `tilt`" in outcome.out
    assert "The gap, by signal" in outcome.out
    assert Model.load(moved).layout.state_names == ("Tilt", "speed", "turn")

    healthy, faulty = loaded(600, 2), cart(300, 3, at=0, gain=(0.1, 0.6))
    assert first_stop(cart_model(), healthy) is not None
    assert cli("analyze", moved, table("healthy.csv", healthy)).status == 0
    assert cli("analyze", moved, table("faulty.csv", faulty)).status == 1


@pytest.mark.parametrize(
    ("robot", "words", "message"),
    [
        ((("speed", "turn", "accel"), *CART[1:]), "", "no state named `tilt`"),
        ((("speed", "turn", "accel"), *CART[1:]), "--add ice", "do not name the model's signals"),
        ((*CART[:2], 50.0), "", "50"),
        (CART, "--add Original", "is the trained condition"),
        (CART, "--add ice --allow tilt", "--allow is for moving"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(stored, tmp_path, robot, words, message):
    path, out = save_npz(tmp_path / "new.npz", cart(300, 1), robot), tmp_path / "out"
    assert message in refusal("adapt", stored.origin, path, "-o", out, *words.split())
    assert not out.exists()


def test_the_shipped_pendulum_moves_to_a_heavier_one_or_accepts_it_too(tmp_path, monkeypatch):
    pytest.importorskip("gymnasium")
    monkeypatch.chdir(tmp_path)
    model = Model.load("pendulum")
    model.manifest.training.settings.update(effort=0.3, edsvm_trials=1, edsvm_rows=200)
    model.save(tmp_path / "quick")
    commands = {
        "record pendulum -o robot.npz --steps 2400 --seed 1 --set mass=2": 0,
        "record pendulum -o later.npz --steps 1200 --seed 2 --set mass=2": 0,
        "record pendulum -o light.npz --steps 600 --seed 3": 0,
        "analyze pendulum later.npz": 1,
        "adapt quick robot.npz -o moved": 0,
        "analyze moved later.npz": 0,
        "adapt quick robot.npz --add payload -o both": 0,
        "analyze both later.npz light.npz": 0,
    }
    assert {command: cli(*command.split()).status for command in commands} == commands
    assert "Also accepts the condition `payload`, from 120 s" in cli("info", "both").out
