"""The manual's path, from shadow recordings through the browser to "ready to arm"."""

import shlex
from pathlib import Path

from playwright.sync_api import expect
from support.cli import cli, code_blocks, refusal
from support.reviews import reviewing

PAGE = Path(__file__).resolve().parents[2] / "docs/deployment.md"


def review(words, visit):
    """Mark the staged fault as a person would, by its recording's name."""
    with reviewing(*words) as (url, _):
        page = visit(url)
        expect(page.locator("#item h2")).to_contain_text("run_2.npz", timeout=60_000)
        page.locator("#item .chart .line").first.wait_for(state="attached")
        page.keyboard.press("x")
        expect(page.locator("h1")).to_contain_text("no stops left", timeout=60_000)
        page.close()


def test_from_shadow_to_armed(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    said = {}
    for _, command, *words in map(shlex.split, code_blocks(PAGE, "sh").splitlines()):
        if command == "review":
            review(words, visit)
        else:
            outcome = cli(command, *words)
            assert outcome.status == (command == "analyze"), outcome
            said[command] = outcome.out
    assert "Marked faults caught: 1 of 1 before, 1 of 1 after" in said["calibrate"]
    assert "Marked faults caught: 1 of 1" in said["evaluate"]
    assert said["evaluate"].endswith("Answer: ready to arm\n")
    assert visit(tmp_path / "report.html").inner_text("h1").startswith("Stopped at 6.")

    unmarked = cli("evaluate", "model", "day2", "--false-stops-per-hour", 60).out
    assert unmarked.endswith("Answer: not yet\n")
    assert "calibrated on it" in refusal("evaluate", "model", "day1")
