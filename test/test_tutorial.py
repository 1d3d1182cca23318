import re
import runpy
import shlex
from pathlib import Path

import pytest
from support.cli import QUICK, cli, code_blocks

from ood_monitor.robot.description import load_description, parse_description

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/tutorial.md"


def test_its_commands_run_and_do_what_it_says(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    results = {}
    for program, *arguments in map(shlex.split, code_blocks(PAGE, "sh").splitlines()):
        if program == "python":
            runpy.run_path(str(ROOT / arguments[0]))
            continue
        assert program == "ood-monitor"
        quick = QUICK if arguments[0] == "train" else []
        result = cli(*arguments, *quick)
        assert result.status == ("today" in arguments), result
        results[" ".join(arguments[:3])] = result.out

    assert load_description("robot.yaml") == parse_description(code_blocks(PAGE, "yaml"))
    first_stop = re.search(r"([\d.]+) s, step .*", results["analyze model today"])
    assert 25 < float(first_stop[1]) < 32
    assert "left_wheel_joint.velocity" in first_stop[0]
    assert "no stop" in results["analyze model more"]
    for output in ("model/report.html", "today.html", "today_status/metadata.yaml", "model2"):
        assert (tmp_path / output).exists()
