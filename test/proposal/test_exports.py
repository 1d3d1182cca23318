"""Tables as tools export them give the values that a plain table would, or name the cause."""

from itertools import zip_longest

import numpy as np
import pytest
from support.proposals import proposed, read_back, sources, write_csv, write_rows

from ood_monitor.errors import MonitorError
from ood_monitor.robot.description import parse_description

EPOCH = 1_750_000_000
T = np.arange(200) / 25
V, W, U = (np.sin(rate * T + 1).round(6) for rate in (2, 3, 5))
PLAIN = "{time_column: t, state: {columns: %s}}"


def assert_reads(path, expected, *more):
    description, _ = proposed(path, *more)
    found, data = read_back(description, path, *more)
    assert data.layout.rate == pytest.approx(25, rel=0.01)
    assert set(found) == set(expected)
    for name, values in expected.items():
        rows = min(len(found[name]) - 1, 195)
        assert rows > 190
        # The first rows may wait for every source, and a source may be a sample behind.
        shifts = (values[first : first + rows] for first in range(5))
        assert any(np.array_equal(found[name][1:][: len(each)], each) for each in shifts), name
    return description


def test_decimal_commas(tmp_path):
    path = write_rows(tmp_path / "a.csv", ["time", "speed", "cmd"], np.c_[T, V, U].tolist(), ";")
    path.write_text(path.read_text().replace(".", ","))
    assert_reads(path, {"speed": V, "cmd": U})


def clock(seconds):
    return f"{int(seconds // 3600) % 24:02d}:{int(seconds // 60) % 60:02d}:{seconds % 60:06.3f}"


TIMES = {
    ("stamp.sec", "stamp.nanosec"): [
        divmod(EPOCH * 10**9 + 4 * 10**7 * k, 10**9) for k in range(200)
    ],
    ("tv_sec", "tv_usec"): [divmod(40_000 * k, 10**6) for k in range(200)],
    ("date", "time"): [(f"2024-03-0{1 + int(t >= 3)}", clock(86_397 + t)) for t in T],
    ("Zeit",): [(5000 + 40 * k,) for k in range(200)],
    ("T", "millis"): [(21.5, 40 * k) for k in range(200)],
    ("when",): [(f"2024-03-01T{clock(t)}Z",) for t in T],
}


@pytest.mark.parametrize("names", TIMES, ids=" ".join)
def test_time_in_two_columns_or_under_another_name(tmp_path, names):
    rows = [[*time, v] for time, v in zip(TIMES[names], V, strict=True)]
    description = assert_reads(write_rows(tmp_path / "a.csv", [*names, "x1"], rows), {"x1": V})
    assert description.time_column == tuple(name for name in names if name != "T")


def test_whole_seconds_alone_are_refused(tmp_path):
    rows = [[*time, v] for time, v in zip(TIMES["tv_sec", "tv_usec"], V, strict=True)]
    path = write_rows(tmp_path / "a.csv", ["t", "usec", "v"], rows)
    with pytest.raises(MonitorError, match=r"`time_column: \[t, usec\]` and `time_unit: us`"):
        read_back(parse_description(PLAIN % "v"), path)


@pytest.mark.parametrize("header", [["nanosec", "sec", "v"], ["sec", "v", "nanosec"]], ids=" ".join)
def test_the_two_parts_of_a_time_may_stand_anywhere(tmp_path, header):
    sec, nanosec = zip(*TIMES["stamp.sec", "stamp.nanosec"], strict=True)
    columns = {"sec": sec, "nanosec": nanosec, "v": V}
    path = write_rows(tmp_path / "a.csv", header, zip(*map(columns.get, header), strict=True))
    assert assert_reads(path, {"v": V}).time_column == ("sec", "nanosec")


def test_times_rounded_to_seconds_are_refused_unless_the_rate_is_given(tmp_path):
    path = write_csv(tmp_path / "a.csv", time=T // 1, v=V)
    with pytest.raises(MonitorError, match=r"`time` do not advance.*keep every digit.*--rate"):
        proposed(path)
    np.testing.assert_equal(read_back(proposed(path, rate=25)[0], path)[0]["v"], V[:-1])


def test_a_date_in_an_unclear_order_is_named(tmp_path):
    rows = [[f"03/01/2024 {clock(t)}", v] for t, v in zip(T, V, strict=True)]
    with pytest.raises(MonitorError, match="the times in `Timestamp` cannot be read"):
        proposed(write_rows(tmp_path / "a.csv", ["Timestamp", "v"], rows))


def test_tables_side_by_side_are_refused(tmp_path):
    rows = zip_longest(T, V, T[::2], U[::2])
    with pytest.raises(MonitorError, match="`time_cmd` is a second time column"):
        proposed(write_rows(tmp_path / "a.csv", ["time_v", "v", "time_cmd", "cmd"], rows))


def test_a_stalled_link_does_not_change_the_rate(tmp_path):
    times = np.arange(1000) / 20
    for start in (10, 25, 40):
        held = (times >= start) & (times < start + 4)
        times[held] = start + 3.99 + np.arange(held.sum()) * 5e-5
    path = write_csv(tmp_path / "a.csv", time=times, v=np.sin(np.arange(1000) / 9))
    assert proposed(path)[0].rate == 20


def sparse(path, gyro_ends=np.inf):
    rows = []
    for t, v, w, u in zip(T, V, W, U, strict=True):
        rows += [[t, None, None, v], [t + 0.01, u, None, None]]
        rows += [[t + 0.002, None, w, None]] * int(t < gyro_ends)
    header = ["t", "/cmd_vel/x", "/imu/gyro", "/odom/vx"]
    return write_rows(path, header, sorted(rows, key=lambda row: row[0]))


def test_a_row_for_each_message_of_several_topics(tmp_path):
    expected = {"/odom/vx": V, "/imu/gyro": W, "/cmd_vel/x": U}
    description = assert_reads(sparse(tmp_path / "a.csv"), expected)
    _, data = read_back(description, sparse(tmp_path / "dead.csv", gyro_ends=3))
    assert "At 3.46 s a live monitor would hold (stale)" in " ".join(data.notes)
    with pytest.raises(MonitorError, match="`sparse: true`"):
        read_back(parse_description(PLAIN % "[/odom/vx, /imu/gyro]"), tmp_path / "a.csv")


@pytest.mark.parametrize("by_time", [True, False])
def test_a_long_table_in_either_order(tmp_path, by_time):
    series = {"/odom.v": V, "/odom.w": W, "/cmd_vel.x": U}
    rows = [
        [t, EPOCH + t, EPOCH + t, name, x]
        for name in series
        for t, x in zip(T, series[name], strict=True)
    ]
    header = ["t", "receive time", "header.stamp", "topic", "value"]
    path = write_rows(tmp_path / "a.csv", header, sorted(rows) if by_time else rows)
    assert assert_reads(path, series).label_column == ("topic",)
    with pytest.raises(MonitorError, match="Set `label_column: topic`"):
        read_back(parse_description(PLAIN % "value"), path)
    with pytest.raises(MonitorError, match=r"no row holds `/odom\.z`.*/odom\.w"):
        read_back(
            parse_description(PLAIN % "/odom.z}, label_column: topic, action: {columns: /odom.v"),
            path,
        )


@pytest.mark.parametrize(("column", "labels"), [("kind", ("acc", "gyr")), ("imu_id", (0, 1))])
@pytest.mark.parametrize("offset", [0, 0.008])
def test_sensors_that_take_turns(tmp_path, column, labels, offset):
    rows = [[t, labels[0], v] for t, v in zip(T, V, strict=True)]
    rows += [[t + offset, labels[1], w] for t, w in zip(T, W, strict=True)]
    path = write_rows(tmp_path / "a.csv", ["t", column, "x1"], sorted(rows))
    assert_reads(path, {f"{labels[0]}.x1": V, f"{labels[1]}.x1": W})


@pytest.mark.parametrize(
    "words",
    [
        np.where(np.sin(9 * T) > 0, "stance", "swing"),
        np.random.default_rng(0).choice(["left", "right"], 200),
        np.where(np.arange(200) % 25, "ok", "sync"),
        np.where(T < 4, "walk", "stand"),
    ],
)
def test_text_that_says_what_the_robot_does_splits_nothing(tmp_path, words):
    path = write_rows(tmp_path / "a.csv", ["t", "doing", "v"], zip(T, words, V, strict=True))
    assert_reads(path, {"v": V})
    text = "{time_column: t, state: {columns: v}, monitor_when: {column: doing, equals: WALK}}"
    if "walk" in words:
        assert len(read_back(parse_description(text), path)[0]["v"]) == 99


@pytest.mark.parametrize(
    "column",
    [{"image_id": np.arange(200) // 7}, {"sensor": np.random.default_rng(0).integers(2, size=200)}],
)
def test_numbers_that_are_named_like_labels_split_nothing(tmp_path, column):
    assert not proposed(write_csv(tmp_path / "a.csv", t=T, v=V, **column))[0].label_column


def test_runs_in_one_table_are_episodes_and_not_sensors(tmp_path):
    rows = [[T[k % 100], "ab"[k // 100], V[k]] for k in range(200)]
    description, _ = proposed(path := write_rows(tmp_path / "a.csv", ["t", "run_name", "v"], rows))
    assert description.episode == "run_name"
    np.testing.assert_equal(read_back(description, path)[0]["v"], np.delete(V, [99, 199]))


def test_a_label_of_any_name_is_told_by_its_rows(tmp_path):
    rows = [[t, unit, x] for t, *xs in zip(T, V, W, strict=True) for unit, x in enumerate(xs)]
    assert_reads(write_rows(tmp_path / "a.csv", ["t", "addr", "x1"], rows), {"0.x1": V, "1.x1": W})


def test_joints_that_are_named_in_cells_may_change_their_order(tmp_path):
    def dump(name, order):
        joints, values = np.array(["hip", "knee"])[order], np.c_[V, W][:, order]
        header = ["t", "name0", "name1", "position0", "position1"]
        return write_rows(
            tmp_path / name, header, [[t, *joints, *x] for t, x in zip(T, values, strict=True)]
        )

    description = assert_reads(dump("a.csv", [0, 1]), {"hip.position": V, "knee.position": W})
    found, _ = read_back(description, dump("b.csv", [1, 0]))
    np.testing.assert_equal(found["hip.position"], V[:-1])
    _, data = read_back(parse_description(PLAIN % "position0"), tmp_path / "b.csv")
    assert "`name0` names a joint" in " ".join(data.notes)


def test_a_file_that_is_named_like_a_command_holds_commands(tmp_path):
    odom = write_csv(tmp_path / "run/odom.csv", t=T, x1=V)
    commands = write_csv(tmp_path / "run/cmd_vel.csv", t=T, seq=np.arange(200), x1=U)
    description, _ = proposed(odom, commands)
    assert sources(description.feeds) == [("*/odom.csv", "x1"), ("*/cmd_vel.csv", "x1")]


def test_a_flight_log_split_by_topic_trains_with_the_files_that_init_took(tmp_path):
    def flight(name):
        topics = {"imu": {"gyro": V}, "actuators": {"control": U}, "status": {"armed": 0 * T}}
        return [
            write_csv(tmp_path / name / f"{name}_{topic}_0.csv", t=T, **topics[topic])
            for topic in topics
        ]

    description, _ = proposed(*flight("log_7"))
    assert description.files == ("*_imu_0.csv", "*_actuators_0.csv")
    found, data = read_back(description, *flight("log_8"))
    np.testing.assert_equal(found["control"], U[:-1])
    assert "log_8_status_0.csv" in data.notes[0]
