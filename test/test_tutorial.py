import re
import runpy
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from ood_monitor.cli.main import app
from ood_monitor.signals.description import load_description, parse_description

ROOT = Path(__file__).resolve().parents[1]
PAGE = (ROOT / "docs/tutorial.md").read_text()
QUICK = ["--effort", "0.1", "--edsvm-trials", "1", "--edsvm-rows", "300"]


def blocks(language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL))


def test_its_commands_run_and_do_what_it_says(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    results = {}
    for program, *arguments in map(shlex.split, blocks("sh").splitlines()):
        if program == "python":
            runpy.run_path(str(ROOT / arguments[0]))
            continue
        assert program == "ood-monitor"
        quick = QUICK if arguments[0] == "train" else []
        result = CliRunner().invoke(app, [*arguments, *quick], catch_exceptions=False)
        assert result.exit_code == ("today" in arguments), result.output
        results[" ".join(arguments[:3])] = result.output

    assert load_description("robot.yaml") == parse_description(blocks("yaml"))
    first_stop = re.search(r"([\d.]+) s, step .*", results["analyze model today"])
    assert 25 < float(first_stop[1]) < 32
    assert "left_wheel_joint.velocity" in first_stop[0]
    assert "no stop" in results["analyze model more"]
    for output in ("model/report.html", "today.html", "today_status/metadata.yaml", "model2"):
        assert (tmp_path / output).exists()
