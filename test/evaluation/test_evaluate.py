import json
from pathlib import Path

import numpy as np
import pytest
from support.carts import save_npz
from support.cli import cli, refusal
from support.models import cart_model
from support.plants import cart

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
    assert len(found["faulty"]) == 3
    # The time before each fault is healthy too.
    assert found["healthy"]["hours"] * 3600 == pytest.approx(45 + 9.5 + 19 + 9.5, abs=0.2)


def test_labelled_faults_are_scored_from_their_onset(found):
    weak, early, harmless = found["faulty"]
    assert (weak["onset"], weak["stopped"], weak["early_stops"]) == (10.05, True, 0)
    assert 0 <= weak["warning_delay"] <= weak["stop_delay"] < 2
    assert early["early_stops"] > 0
    assert not harmless["stopped"]
    assert harmless["auc"] < 0.8 < weak["auc"]  # the score starts afresh after each stop


def test_the_page_escapes_names(found, folder):
    assert "Not yet" in (page := (folder / "page.html").read_text())
    assert "<b>weak" not in page


def answer(*words):
    outcome = cli("evaluate", MODEL, *words)
    assert outcome.status == 0, outcome
    return outcome.out


def test_it_is_ready_just_when_the_bound_meets_the_budget(folder):
    # With no event, the 90% bound on a Poisson mean is -ln(0.1).
    bound, words = -np.log(0.1) / (45 / 3600), (folder / "healthy.npz", "--false-stops-per-hour")
    assert answer(*words, bound + 0.1).endswith("Answer: ready to arm\n")
    said = answer(*words, bound / 2)
    assert said.endswith("Answer: not yet\n")
    assert "Record 45.0 s more" in said
    assert "nothing here shows that it catches one" in said


def test_a_stop_is_false_until_it_is_marked_as_a_fault(folder, tmp_path):
    marks, words = tmp_path / "marks.yaml", (folder / "early.npz", folder / "healthy.npz")
    words += "--false-stops-per-hour", 190, "--marks", marks
    for text, *sentences in [
        ("", "not reviewed", "Review 1 stop", "not yet"),
        ("- {recording: early.npz, mark: fine}", "marked fine", "not yet"),
        ("- {recording: early.npz, mark: fault, start: 5}", "caught: 1 of 1", "ready to arm"),
        ("- {recording: early.npz, mark: fault, end: 1}", "missed: ", "not yet"),
    ]:
        marks.write_text(text)
        said = answer(*words)
        assert all(sentence in said for sentence in sentences), said


def test_a_copy_and_a_skipped_stretch_add_no_hours(folder, tmp_path):
    words = folder / "healthy.npz", save_npz(tmp_path / "copy.npz", cart(900, 11))
    found = json.loads(answer(*words, words[0], "--skip", "healthy.npz:0-15", "--json"))
    assert found["healthy"]["hours"] == pytest.approx(30 / 3600)


def test_data_that_the_model_was_trained_on_is_refused(tmp_path):
    seen = save_npz(tmp_path / "seen.npz", cart(2000, 0))
    cart_model().save(tmp_path / "model")
    assert "seen.npz: the model was trained" in refusal("evaluate", tmp_path / "model", seen)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--label fault", "Give those too"),
        ("--faulty early.npz --label broken", "--label broken must be an array"),
        ("--faulty absent.npz", "absent.npz: no such file"),
        ("--false-stops-per-hour 0", "above 0"),
        ("--marks none.yaml", "none.yaml: No such file"),
        ("--html healthy.npz", "would change an input"),
    ],
)
def test_bad_options_are_refused(folder, monkeypatch, words, message):
    monkeypatch.chdir(folder)
    assert message in refusal("evaluate", MODEL, "healthy.npz", *words.split())
