from dataclasses import replace

import numpy as np
import pytest

from ood_monitor.errors import MonitorError
from ood_monitor.recordings.dataset import load_dataset
from ood_monitor.recordings.mcap_writer import write_gym_bag
from ood_monitor.recordings.npz import write_npz
from ood_monitor.robot.description import parse_description
from ood_monitor.robot.transitions import Transitions
from ood_monitor.sim.wheeled_base import START, drive, save

BASE = parse_description("""
state: [{topic: /odom, fields: [twist.twist.linear.x]}]
action: [{topic: /cmd_vel, fields: [linear.x], idle: 0}]
""")
MISSPELT = parse_description("""
state: [{topic: /odom, fields: [twist.twist.linear.x]}]
action: [{topic: /cmdvel, fields: [linear.x], idle: 0}]
""")
TABLE = parse_description("{rate: 10, time_column: t, state: [{columns: [x]}]}")


def two_episodes():
    states = np.random.default_rng(0).normal(size=(2, 21, 2))
    rows = np.arange(40)
    before, after = states[:, :-1].reshape(40, 2), states[:, 1:].reshape(40, 2).copy()
    return Transitions(before, rows[:, None] % 3.0, after, (rows + 1) / 10, rows % 20 == 0)


def test_a_gym_bag_and_an_npz_give_the_same_with_no_description(tmp_path):
    run = two_episodes()
    for write, name in ((write_npz, "run.npz"), (write_gym_bag, "run")):
        write(tmp_path / name, run, ["x", "v"], ["push"], True, 10)
    arrays, bag = (load_dataset([tmp_path / name], None) for name in ("run.npz", "run"))
    assert (arrays.description, arrays.layout) == (bag.description, bag.layout)
    assert bag.layout.state_names == ("x", "v")
    for found in (*arrays.runs.values(), *bag.runs.values()):
        np.testing.assert_equal(
            vars(replace(found, times=run.times, seconds=run.seconds)), vars(run)
        )


def test_what_is_left_out_is_noted_and_breaks_the_run(tmp_path):
    run = two_episodes()
    run.next_states[9, 0], run.actions[10] = np.nan, 1e300
    write_npz(path := tmp_path / "run.npz", run, ["x", "v"], ["push"], False, 10)
    dataset = load_dataset([path, tmp_path], None, start=0.5, end=3)
    (kept,) = dataset.runs.values()
    assert (len(kept), np.flatnonzero(kept.starts).tolist()) == (23, [0, 4, 13])
    assert "given twice" in dataset.notes[0]
    assert "2 transitions with NaN" in dataset.notes[1]


def test_recordings_that_do_not_fit_are_refused(tmp_path):
    for name, rate in (("a.npz", 10), ("b.npz", 20)):
        write_npz(tmp_path / name, two_episodes(), ["x", "v"], ["push"], False, rate)
    save(tmp_path / "bag", drive(3, seed=0))
    (tmp_path / "head.mcap").write_bytes(next(tmp_path.glob("bag/*.mcap")).read_bytes()[:60])
    (tmp_path / "book.xlsx").write_bytes(b"PK")
    (tmp_path / "still.csv").write_text("t,x\n" + "1.71E+09,1\n" * 9)
    (tmp_path / "ms.csv").write_text("t,x\n" + "".join(f"{i}00,{i}\n" for i in range(9)))
    for paths, description, options, message in (
        (["a.npz", "b.npz"], None, {}, r"b\.npz: it has 2 states and 1 actions at 20 Hz"),
        (["a.npz"], BASE, {}, "Leave out --config"),
        (["a.npz"], None, {"start": 5, "end": 2}, "--start must be before --end"),
        (["a.npz"], None, {"start": 50}, "no usable transition between --start and --end"),
        (["bag"], None, {}, "ood-monitor init"),
        (["bag"], BASE, {"start": 50}, "bag: /odom has no message between --start and --end"),
        (["bag"], MISSPELT, {}, "/cmdvel has no message. Its topics: /cmd_vel, "),
        (["head.mcap"], BASE, {}, "Its topics: none. Warning: head.mcap is truncated"),
        (["book.xlsx"], BASE, {}, "Save a table as `CSV UTF-8`"),
        (["still.csv"], TABLE, {}, "no two messages at different times.*rounded the time"),
        (["ms.csv"], TABLE, {}, "Lower `rate`.*`time_unit`"),
        (["nowhere"], None, {}, "no such file"),
    ):
        with pytest.raises(MonitorError, match=message):
            load_dataset([tmp_path / path for path in paths], description, **options)


def test_a_row_is_counted_once_however_many_sources_read_it(tmp_path):
    rows = [f"{i / 10},{i % 7},{i % 5}\n" for i in range(50)]
    rows[20] *= 2
    rows[30] = "3,,\n"
    (path := tmp_path / "log.csv").write_text("".join(["t,x,u\n", *rows]))
    both = parse_description("{time_column: t, state: [{columns: [x]}], action: [{columns: [u]}]}")
    notes = " ".join(load_dataset([path], both).notes)
    assert "Duplicate messages, ignored: 1." in notes
    assert "wrong length, not scored: 1." in notes


def test_a_gap_is_no_transition_and_calibration_keeps_the_layout(tmp_path):
    save(tmp_path / "whole", drive(20, seed=0))
    save(
        tmp_path / "holed", (each for each in drive(20, seed=0) if not 8 < each.seconds - START < 9)
    )
    layout = load_dataset([tmp_path / "whole"], BASE).layout
    dataset = load_dataset([tmp_path / "holed"], BASE, layout=layout, start=5, end=15)
    (run,) = dataset.runs.values()
    assert dataset.layout is layout
    assert (run.times[0], run.times[-1]) == pytest.approx((5, 15), abs=0.11)
    assert (run.starts.sum(), len(run)) == (2, pytest.approx(178, abs=2))
    assert any("gap" in note for note in dataset.notes)
