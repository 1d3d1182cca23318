import re
import runpy
import shlex
from pathlib import Path

import pytest
from support.cli import QUICK, cli, code_blocks

from ood_monitor.sim.environments import find_environment
from ood_monitor.sim.faults import parse_fault

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/start.md"


def test_its_commands_run_and_do_what_it_says(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    pytest.importorskip("mujoco")
    monkeypatch.chdir(tmp_path)
    results = {}
    for program, *arguments in map(shlex.split, code_blocks(PAGE, "sh").splitlines()):
        if program == "python":
            runpy.run_path(str(ROOT / arguments[0]))
            continue
        assert program == "ood-monitor"
        result = cli(*arguments, *(QUICK if arguments[0] == "train" else []))
        faulty = arguments[0] == "analyze" and arguments[2] != "more"
        assert result.status == faulty, result
        results[" ".join(arguments[:3])] = result.out

    for command, fault, signal in ("model today", 25, "left_wheel"), ("arm weak.npz", 6, "elbow"):
        first_stop = re.search(r"([\d.]+) s, step .*", results[f"analyze {command}"])
        assert fault < float(first_stop[1]) < fault + 7
        assert signal in first_stop[0]
    assert "<html" in (tmp_path / "today.html").read_text()


def test_every_fault_in_its_table_is_one():
    table = PAGE.read_text().partition("| Term |")[2]
    terms = re.findall(r"`(.*?)`", " ".join(re.findall(r"^\| (.*?) \|", table, re.MULTILINE)))
    assert len(terms) > 10
    for term in terms:
        robot = find_environment("hopper" if re.search("leg|pitch", term) else "arm")
        whole = f"dead,{term}" if term.startswith(("ramp", "for")) else term
        assert parse_fault(whole, robot).effects
