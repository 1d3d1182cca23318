import json

import numpy as np
import pytest
from typer.testing import CliRunner

from ood_monitor.bench.papers.cotd_variants import VARIANTS, Variant, fit_variant
from ood_monitor.bench.papers.gaps import readings, summarise
from ood_monitor.bench.papers.methods import rows_of
from ood_monitor.cli.main import app
from ood_monitor.robot.transitions import Transitions
from ood_monitor.scoring.detectors.base import Shape
from ood_monitor.training.data import Data
from ood_monitor.training.settings import Settings


def test_a_landing_hides_a_rare_start_from_the_highest_score_alone():
    touching = np.array([False, False, True])
    scores = {
        "nominal": [0, 0, 9],
        "state": [5, 0, 9],
        "parameters": [-1, -20, 10],
        "actions": [-1, 5, 8],
    }
    figures = readings(
        {kind: [summarise(np.array(each), touching)] for kind, each in scores.items()}
    )
    assert {name: estimate.value for name, estimate in figures.items()} == {
        "overall": 0.5,
        "state": 0.5,
        "state first": 1,
        "overall first": 0.75,
        "overall mean": 0.75,
        "peaks first": 0,
        "peaks touchdown": 1,
    }


@pytest.mark.parametrize(
    ("peak", "contact", "expected"), [(4, 5, False), (15, 5, True), (16, 5, False), (0, 99, False)]
)
def test_touchdown_is_the_first_contact_and_ten_steps(peak, contact, expected):
    steps = np.arange(20)
    assert summarise(1.0 * (steps == peak), steps >= contact).peaks_at_touchdown is expected


@pytest.mark.parametrize(
    ("variant", "peak"), [(Variant(), 0), (VARIANTS["raw"], 700), (VARIANTS["no-contacts"], 700)]
)
def test_a_column_that_settles_sets_the_peak_only_when_scaled(variant, peak):
    states = np.random.default_rng(0).normal(0, (1, 1e-3), (1001, 2))
    states[0, 1], states[701:, 0] = 0.5, states[701:, 0] + 30
    index = np.arange(1000)
    run = Transitions(states[:-1], np.zeros((1000, 1)), states[1:], index, index == 0)
    data = Data(rows_of(run), run.starts, index >= 0, Shape(2, 1, False, 50.0))
    score = fit_variant(variant, data, np.array([False, True]), Settings(effort=0.02))
    assert score(run[:701]).argmax() == peak


def test_a_tiny_run_of_each_method(tmp_path):
    words = (
        "bench gaps lunarlander humanoid --episodes 4 --runs 1 --steps 30 --svm-rows 100 "
        "--training-steps 400 --effort 0.01"
    )
    files = ["--cache", str(tmp_path), "--results", str(tmp_path / "results.json")]
    output = CliRunner().invoke(app, [*words.split(), *files], catch_exceptions=False).stdout
    results = json.loads((tmp_path / "results.json").read_text())["gaps"]
    assert list(results["lunarlander"]["methods"]) == ["cotd", *VARIANTS]
    shipped = results["humanoid"]["methods"].pop("shipped")
    assert not results["humanoid"]["methods"]
    assert 0 < shipped["at limit"][0] < 0.2
    assert shipped["semantic"] != shipped["unclipped"]
    assert all(text in output for text in ("Raw units", "*0.852*", "*0.69*"))
