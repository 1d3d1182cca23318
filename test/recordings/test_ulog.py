import struct

import numpy as np
import pytest

from ood_monitor.errors import MonitorError
from ood_monitor.paths import share_dir
from ood_monitor.recordings.dataset import load_dataset
from ood_monitor.recordings.sources import find_recordings
from ood_monitor.robot.description import load_description, parse_description

pyulog = pytest.importorskip("pyulog")

DESCRIPTION = parse_description("""
state: {topic: /fmu/out/esc_status_v1, fields: ["esc[:].rpm"]}
action: {topic: actuator_motors_1, fields: [control]}
""")


def message(kind, body):
    return struct.pack("<H", len(body)) + kind + body


def flight(steps):
    """A log as its specification lays it out, with a nested type and a second instance."""
    parts = [b"ULog\x01\x12\x35\x01" + struct.pack("<Q", 10**6), message(b"B", bytes(40))]
    forms = (
        b"esc_report:float rpm;",
        b"esc_status:uint64_t timestamp;esc_report[2] esc;",
        b"actuator_motors:uint64_t timestamp;float[2] control;",
    )
    parts += [message(b"F", form) for form in forms]
    parts += [message(b"A", b"\0\0\0esc_status"), message(b"A", b"\1\1\0actuator_motors")]
    for step in range(steps):  # the logger writes a command before the state that it answered
        time = 10**6 + 20_000 * step
        parts.append(message(b"D", struct.pack("<HQff", 1, time + 900, -step, 0.5)))
        parts.append(message(b"D", struct.pack("<HQff", 0, time, step, 2 * step)))
    return b"".join(parts)


def test_a_log_is_read_under_its_ros_names_and_up_to_a_cut(tmp_path):
    (path := tmp_path / "log.ulg").write_bytes(flight(300)[:-9])
    (run,) = load_dataset([path], DESCRIPTION).runs.values()
    steps = np.arange(1, 298)
    np.testing.assert_equal(run.states, np.c_[steps, 2 * steps])
    np.testing.assert_equal(run.actions[:, 0], 1 - steps)  # the last command before each state


def test_damage_is_noted_and_nothing_is_printed(tmp_path, capsys):
    (path := tmp_path / "log.ulg").write_bytes(flight(50) + message(b"D", b"\x09" * 18))
    assert "damaged" in " ".join(load_dataset([path], DESCRIPTION).notes)
    assert not capsys.readouterr().out
    path.write_text("not a log at all, really")
    with pytest.raises(MonitorError, match="not a readable PX4 log"):
        load_dataset([path], DESCRIPTION)


def test_a_real_log_with_appended_data_gives_what_pyulog_gives(data):
    path = data / "logs/px4/sample_appended_multiple.ulg"
    whole = pyulog.ULog(str(path), ["vehicle_attitude"]).data_list[0].data
    messages = list(find_recordings([path])[0].bag().messages(["/vehicle_attitude"]))
    assert [each.body.q[3] for each in messages] == whole["q[3]"].tolist()
    assert [each.arrival for each in messages] == (whole["timestamp"] / 1e6).tolist()


def test_a_dropout_of_the_logger_is_a_gap_and_no_silence(tmp_path):
    before, lost = len(flight(100)), len(flight(200))
    whole = flight(300)
    dropout = message(b"O", struct.pack("<H", 2000))
    (path := tmp_path / "log.ulg").write_bytes(whole[:before] + dropout + whole[lost:])
    data = load_dataset([path], DESCRIPTION)
    (run,) = data.runs.values()
    np.testing.assert_equal(run.next_states[:, 0] - run.states[:, 0], 1)
    assert len(run) > 190
    assert "stale" not in " ".join(data.notes)


def test_the_ready_px4_file_reads_a_real_default_log_that_has_no_setpoints(data):
    description = load_description(share_dir() / "config/robots/px4.yaml")
    found = load_dataset([data / "logs/px4/sample_log_small.ulg"], description)
    (run,) = found.runs.values()
    assert len(run) > 10
    assert np.isnan(run.actions).all()
    assert "no topic /fmu/in/trajectory_setpoint, which counts as idle" in " ".join(found.notes)
