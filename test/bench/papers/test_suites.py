import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from ood_monitor.bench.papers.names import COTD_METHODS, EDSVM_METHODS
from ood_monitor.bench.papers.page import page_text
from ood_monitor.cli.main import app
from ood_monitor.errors import MonitorError

DOCS = Path(__file__).resolve().parents[3] / "docs"


@pytest.fixture
def bench(tmp_path):
    def run(words):
        tiny = ["--quick", "--training-steps", "400", "--effort", "0.01"]
        files = ["--cache", str(tmp_path / "cache"), "--results", str(tmp_path / "results.json")]
        arguments = ["bench", *words.split(), *tiny, *files]
        output = CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
        return output, json.loads((tmp_path / "results.json").read_text())

    return run


def test_a_tiny_edsvm_run_resumes_and_repeats(bench, tmp_path):
    command = "edsvm CartPole-v1 --steps 150 --runs 1 --svm-rows 100"
    output, results = bench(command)
    methods = results["edsvm"]["cartpole"]["methods"]
    assert tuple(methods) == EDSVM_METHODS
    assert methods["monitor"]["auc noise"][0] > 0.9
    assert "*0.83*" in output

    def written():
        return {path: path.stat().st_mtime_ns for path in (tmp_path / "cache").rglob("*.*")}

    before = written()
    assert bench(f"{command} --methods pedm,lof --redo pedm")[1] == results
    assert [path.name[:4] for path, time in written().items() if time != before[path]] == ["pedm"]


def test_a_tiny_cotd_run(bench):
    output, results = bench("cotd cartpole --episodes 8")
    methods = results["cotd"]["cartpole"]["methods"]
    assert tuple(methods) == COTD_METHODS
    cells = {name: estimate[0] for name, estimate in methods["cotd"].items()}
    assert cells["overall"] == pytest.approx((cells["state"] + cells["environment"]) / 2)
    assert cells["false 0.9"] > cells["false 0.999"]
    assert "*0.759*" in output
    assert "not run" not in output


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("edsvm ant", "no `ant`. Choose from: cartpole"),
        ("cotd --methods riqn", "--methods.*no `riqn`. Choose from: monitor"),
        ("cotd --methods pedm --redo cotd", "--redo.*no `cotd`. Choose from: pedm"),
        (f"cotd --policies {DOCS}", "LunarLander-v3.onnx: no such file"),
    ],
)
def test_bad_input_is_named(bench, words, message):
    with pytest.raises(MonitorError, match=message):
        bench(words)


def test_another_kind_of_file_is_not_overwritten(bench, tmp_path):
    (tmp_path / "results.json").write_text('{"mine": 1}')
    with pytest.raises(MonitorError, match="not a results file"):
        bench("cotd pendulum")
    assert (tmp_path / "results.json").read_text() == '{"mine": 1}'


def test_the_page_shows_the_results_file():
    assert page_text(DOCS) == (DOCS / "papers.md").read_text("utf-8"), "run: ood-monitor bench docs"


def test_the_page_follows_a_changed_figure(tmp_path):
    shutil.copy(DOCS / "papers.md", tmp_path)
    results = json.loads((DOCS / "results.json").read_text())
    results["cotd"]["ant"]["methods"]["pedm"]["state"] = [0.12, 0.11, 0.13]
    (tmp_path / "results.json").write_text(json.dumps(results))
    CliRunner().invoke(app, ["bench", "docs", str(tmp_path)], catch_exceptions=False)
    page = (tmp_path / "papers.md").read_text("utf-8")
    assert "0.12 (0.11-0.13)" in page
    pictures = [path.name for path in tmp_path.glob("*.png")]
    assert len(pictures) == 2
    assert all(f"({name})" in page for name in pictures)
