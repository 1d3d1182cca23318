import subprocess
import sys

import pytest
from mcap.reader import make_reader
from rosbags.highlevel import AnyReader

from ood_monitor.errors import MonitorError
from ood_monitor.recordings.mcap_writer import stamp, write_bag

STATUS = "ood_monitor/msg/OodStatus"


@pytest.mark.parametrize("name", ["bag", "bag.mcap"])
def test_other_readers_open_it_with_nothing_but_the_file(tmp_path, name):
    fields = {"header": {"stamp": stamp(1_700_000_000.25)}, "detectors": ["cotd"], "scores": [2]}
    for _ in range(2):
        with write_bag(tmp_path / name) as bag:
            bag.write("/ood", STATUS, 1_700_000_000.5, fields)
    assert [path.name for path in tmp_path.iterdir()] == [name]
    with AnyReader([tmp_path / name]) as reader:
        ((_, time, data),) = reader.messages()
        message = reader.deserialize(data, STATUS)
    assert time == 1_700_000_000_500_000_000
    assert message.header.stamp.nanosec == 250_000_000
    assert (message.detectors, list(message.scores), message.score) == (["cotd"], [2], 0)
    with next(tmp_path.rglob("*.mcap")).open("rb") as file:
        ((schema, channel, _),) = make_reader(file, validate_crcs=True).iter_messages()
    assert (schema.name, schema.encoding, channel.message_encoding) == (STATUS, "ros2msg", "cdr")


def test_a_failure_leaves_nothing_and_a_folder_of_other_files_is_kept(tmp_path):
    with pytest.raises(TypeError, match="scor"), write_bag(tmp_path / "bag") as bag:
        bag.write("/ood", STATUS, 1, {"scor": 1})
    assert not list(tmp_path.iterdir())
    (tmp_path / "notes.txt").touch()
    with pytest.raises(MonitorError, match="holds other files"), write_bag(tmp_path):
        pass


def test_it_loads_neither_ros_nor_pandas():
    check = "import sys, ood_monitor.recordings.mcap_writer; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", check], text=True).split()
    assert "rosbags" in loaded
    assert not {"pandas", "rclpy"} & set(loaded)
