"""A control character in a name cannot forge a line of output, or steer the terminal."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from support.cli import cli, refusal
from support.plants import cart
from support.proposals import write_csv

from ood_monitor.errors import printable
from ood_monitor.recordings.dataset import load_dataset
from ood_monitor.recordings.npz import write_npz

NAME = "a\nFORGED\r\x1b[2J\u2028FORGED"


def assert_honest(text):
    assert "FORGED" in text
    assert "\x1b" not in text
    assert not any(line.startswith("FORGED") for line in text.splitlines())


@settings(derandomize=True, deadline=None)
@given(st.text())
def test_any_text_becomes_one_line_and_then_stays_the_same(text):
    once = printable(text)
    assert len(f"{once}.".splitlines()) == 1
    assert printable(once) == once


def test_in_a_signal(tmp_path):
    write_npz(path := tmp_path / "a.npz", cart(9, 0), [NAME, "é", "z"], ["u", "v"], False, 20)
    first, second, _ = load_dataset([path], None).layout.state_names
    assert_honest(first)
    assert second == "é"


def test_in_a_file(tmp_path, stored):
    assert_honest(refusal("init", tmp_path / NAME))
    times = np.arange(50) / 20
    table = write_csv(tmp_path / f"{NAME}.csv", t=times, v=np.sin(9 * times), spare=0 * times)
    outcome = cli("init", table, "-o", tmp_path / "robot.yaml")
    assert outcome.status == 0
    assert_honest(outcome.out + outcome.err)

    layout, run = stored.layout, cart(30, 0)
    write_npz(
        path := tmp_path / f"{NAME}.npz",
        run,
        layout.state_names,
        layout.action_names,
        False,
        layout.rate,
    )
    stored.save(tmp_path / "model")
    outcome = cli("analyze", tmp_path / "model", path, table)
    assert_honest(outcome.out)
    assert_honest(outcome.err)
