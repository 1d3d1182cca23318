import json
from pathlib import Path

import numpy as np
import pytest
from support.carts import save_npz
from support.cli import cli, refusal
from support.plants import cart

from ood_monitor import Monitor

MODEL = Path(__file__).resolve().parents[1] / "data/format-1/model"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluate")
    save_npz(folder / "healthy.npz", cart(900, 11))
    save_npz(
        folder / "<b>weak.npz", cart(400, 12, at=200, gain=(0.3, 1)), fault=np.arange(400) >= 200
    )
    save_npz(
        folder / "early.npz", cart(400, 13, at=100, gain=(0.3, 1)), fault=np.arange(400) >= 390
    )
    save_npz(folder / "harmless.npz", cart(400, 14), fault=np.arange(400) >= 200)
    return folder


@pytest.fixture(scope="module")
def found(folder):
    faulty = [folder / f"{name}.npz" for name in ("<b>weak", "early", "harmless")]
    options = "--label", "fault", "--json", "--html", folder / "page.html"
    outcome = cli("evaluate", MODEL, folder / "healthy.npz", "--faulty", *faulty, *options)
    assert outcome.status == 0, outcome
    return json.loads(outcome.out)


def test_every_word_after_faulty_is_a_faulty_recording(found):
    assert (found["healthy"]["recordings"], len(found["faulty"])) == (1, 3)
    assert (found["healthy"]["false_stops"], found["healthy"]["hours"]) == (0, 45 / 3600)


def test_labelled_faults_are_scored_from_their_onset(found):
    weak, early, harmless = found["faulty"]
    assert (weak["onset"], weak["stopped"], weak["early_stops"]) == (10.05, True, 0)
    assert 0 <= weak["warning_delay"] <= weak["stop_delay"] < 2
    assert early["early_stops"] > 0
    assert not harmless["stopped"]
    assert 0.35 < harmless["auc"] < 0.65 < 0.9 < weak["auc"]


def test_a_stop_that_becomes_critical_counts_once(folder, tmp_path):
    run = cart(230, 15, at=200, gain=(0.3, 1))
    run.states[221:] += 100
    run.next_states[220:] += 100
    save_npz(path := tmp_path / "fall.npz", run, fault=np.zeros(230, bool))
    [result] = cli("analyze", MODEL, path, "--json").recordings
    assert [stop["severity"] for stop in result["stops"]] == ["degraded", "critical"]
    options = "--faulty", path, "--label", "fault", "--json"
    [scored] = json.loads(cli("evaluate", MODEL, folder / "healthy.npz", *options).out)["faulty"]
    assert scored["early_stops"] == 1


def test_the_smallest_weak_motor_is_near_what_the_plant_itself_needs(found, stored):

    (weak,) = (f for f in found["faults"] if (f["kind"], f["signal"]) == ("weak", "left"))
    loss = weak["stops"]["size"]
    assert weak["warns"]["size"] <= loss

    def stops(loss):
        return bool(Monitor(stored).replay(cart(200, 20, at=100, gain=(1 - loss, 1))).alarms)

    assert (stops(loss / 5), stops(2 * loss)) == (False, True)
    assert (len(found["faults"]), found["blind"]) == (3 * 3 + 2 * 4, [])


def test_the_page_says_that_there_is_no_feedback_and_escapes_names(found, folder):
    page = (folder / "page.html").read_text()
    assert "no feedback" in page
    assert "&lt;b&gt;weak.npz" in page


def test_another_robot_s_recording_gives_its_false_stops_and_no_sizes(tmp_path):
    other = save_npz(tmp_path / "other.npz", cart(600, 1, at=0, gain=(0.3, 2)))
    outcome = cli("evaluate", MODEL, other, "--skip", "other.npz:0-10")
    assert "false stops in 20 s" in outcome.out
    assert "No fault was tried" in outcome.out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--label fault", "Give those too"),
        ("--faulty early.npz --label broken", "--label broken must be an array"),
        ("--faulty absent.npz", "absent.npz: no such file"),
        ("--html healthy.npz", "would change an input"),
    ],
)
def test_bad_options_are_refused(folder, monkeypatch, words, message):
    monkeypatch.chdir(folder)
    assert message in refusal("evaluate", MODEL, "healthy.npz", *words.split())
