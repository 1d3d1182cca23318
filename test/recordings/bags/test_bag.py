import random
import shutil
import sqlite3
import tracemalloc
from contextlib import closing, suppress

import mcap.writer
import pytest
import zstandard
from rosbags import rosbag2
from support.bags import ARRAY, FORMATS, ROS2, array, counting, execute, write_file, write_folder

from ood_monitor.errors import MonitorError
from ood_monitor.progress import silent
from ood_monitor.recordings.bags.bag import Bag
from ood_monitor.robot.description import parse_description
from ood_monitor.safety.incident import INCIDENT


def read(*files, topics=("/count",), msg_paths=()):
    bag = Bag(files[0], files, msg_paths)
    return [int(message.body.data[0]) for message in bag.messages(topics)], bag.notes


@pytest.mark.parametrize("form", FORMATS)
def test_messages_come_by_log_time_even_if_written_a_topic_at_a_time(tmp_path, form):
    rows = counting(600)
    odd = [("/odd", *row[1:]) for row in rows[1::2]]
    file = write_file(tmp_path, form, [*odd, *rows[::2], ("/other", 5 * 10**8, [-1])])
    bag = Bag(file, [file])
    messages = list(bag.messages(["/count", "odd"]))
    assert [message.body.data[0] for message in messages] == list(range(600))
    assert messages[1][:2] == ("odd", 1.01)
    assert (bag.start, bag.notes) == (0.5, [])


@pytest.mark.parametrize("form", ["mcap", "mcap-loose", "db3", "ros1"])
def test_a_reset_clock_keeps_two_runs_apart_but_shuffled_stretches_are_sorted(tmp_path, form):
    rows = counting(400)
    again = [(topic, time - 199 * 10**7, values) for topic, time, values in rows[200:]]
    assert read(write_file(tmp_path, form, rows[:200] + again, "reset"))[0] == list(range(400))
    assert read(write_file(tmp_path, form, rows[200:] + rows[:200]))[0] == list(range(400))


@pytest.mark.parametrize("form", ["mcap", "mcap-loose", "db3", "ros1"])
@pytest.mark.parametrize("step", [0.015, 0.3, 0.9, 5])
def test_a_clock_that_is_set_back_by_any_amount_shuffles_nothing(tmp_path, form, step):
    rows = [
        (name, t + 10**10 - round(step * 1e9) * (v[0] >= 210), v) for name, t, v in counting(600)
    ]
    file = write_file(tmp_path, form, rows)
    bag = Bag(file, [file])
    assert [message.body.data[0] for message in bag.messages(["/count"])] == list(range(600))
    assert bag.start == 11


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("width", [8, 700])
def test_a_truncated_file_gives_what_is_readable_and_a_warning(tmp_path, form, width):
    file = write_file(tmp_path, form, counting(1000 if width == 8 else 100, width))
    whole, total = file.read_bytes(), len(read(file)[0])
    for share in (0.45, 0.8):
        file.write_bytes(whole[: int(len(whole) * share)])
        values, notes = read(file)
        assert values == sorted(set(values))
        assert values[-1] < len(values) + 50  # SQLite fills a page of 40 rows from its end
        assert total * (share - 0.15) < len(values) < total
        assert "truncated" in notes[0]


@pytest.mark.parametrize("width", [8, 700])
def test_a_db3_cut_anywhere_gives_only_whole_rows(tmp_path, width):
    file = write_file(tmp_path, "db3", rows := counting(400 if width == 8 else 30, width))
    whole = file.read_bytes()
    for end in range(len(whole) // 2, len(whole), len(whole) // 37):
        file.write_bytes(whole[:end])
        bag = Bag(file, [file])
        found = [list(message.body.data) for message in bag.messages(["/count"])]
        assert found == [row[2] for row in rows[: len(found)]]
        assert len(bag.notes) == 1


def test_a_ros_1_bag_that_was_still_active_gives_its_open_chunk(tmp_path):
    file = write_file(tmp_path, "ros1", counting(100))
    data = bytearray(file.read_bytes())
    index, size = data.index(b"index_pos=") + 10, data.rindex(b"\0size=") + 6
    end = size + 8 + int.from_bytes(data[size : size + 4], "little")
    data[index : index + 8] = data[size : size + 8] = bytes(8)
    file.write_bytes(data[:end])
    values, notes = read(file)
    assert values == list(range(100))
    assert "truncated" in notes[0]


def test_a_db3_that_lost_its_inner_pages_is_salvaged(tmp_path):
    file = write_file(tmp_path, "db3", counting(4000, width=100))
    file.write_bytes(file.read_bytes()[:1_000_000])
    with closing(sqlite3.connect(file)) as database, pytest.raises(sqlite3.DatabaseError):
        database.executescript("PRAGMA writable_schema = ON; SELECT * FROM messages LIMIT 1")
    values, _ = read(file)
    assert values == list(range(len(values)))
    assert len(values) > 900


@pytest.mark.parametrize("form", ["mcap", "mcap-loose", "db3", "ros1"])
def test_a_tail_of_zeros_is_never_read_as_data(tmp_path, form):
    rows = counting(1000, width=60)
    file = write_file(tmp_path, form, rows)
    whole = file.read_bytes()
    file.write_bytes(whole[:204_800].ljust(len(whole), b"\0"))
    bag = Bag(file, [file])
    found = [list(message.body.data) for message in bag.messages(["/count"])]
    assert len(found) > 250
    assert found == [row[2] for row in rows[: len(found)]]
    assert "truncated" in bag.notes[0]


@pytest.mark.parametrize("form", FORMATS)
def test_random_damage_gives_messages_or_one_clear_error(tmp_path, form):
    file = write_file(tmp_path, form, counting(120))
    whole, chance, readable = file.read_bytes(), random.Random(0), 0
    for _ in range(30):
        damaged = bytearray(whole[: chance.choice([None, chance.randrange(len(whole))])])
        start = chance.randrange(len(damaged) + 1)
        damaged[start : start + 12] = chance.randbytes(12)
        file.write_bytes(damaged)
        with suppress(MonitorError):
            readable += bool(list(Bag(file, [file]).messages(["/count"])))
    assert readable > 10


def test_a_damaged_chunk_costs_only_its_own_messages(tmp_path):
    file = write_file(tmp_path, "mcap", counting(1000))
    damaged = bytearray(file.read_bytes())
    damaged[damaged.index(counting(1000)[500][2][1].tobytes())] ^= 1
    file.write_bytes(damaged)
    values, notes = read(file)
    assert 950 < len(values) < 1000
    assert values[-1] == 999
    assert "a damaged chunk," in notes[0]


@pytest.mark.parametrize("storage", rosbag2.StoragePlugin)
@pytest.mark.parametrize("mode", [rosbag2.CompressionMode.FILE, rosbag2.CompressionMode.MESSAGE])
def test_compressed_bags_open_without_their_metadata(tmp_path, storage, mode):
    folder = write_folder(tmp_path / "bag", counting(50), storage, mode)
    assert read(next(folder.glob("bag.*"))) == (list(range(50)), [])


def test_a_truncated_compressed_file_gives_what_is_readable(tmp_path):
    packed = zstandard.compress(write_file(tmp_path, "mcap", counting(1000, 100)).read_bytes())
    (file := tmp_path / "bag.mcap.zstd").write_bytes(packed[: len(packed) // 2])
    values, notes = read(file)
    assert len(values) > 300
    assert "truncated" in notes[0]


def test_only_an_incident_may_lack_a_topic_of_the_state(tmp_path):
    description = parse_description("state: {topic: /count, fields: data}")
    path = write_file(tmp_path, "mcap", counting(1, topic=INCIDENT))
    assert len(list(Bag(path, [path]).read(description, silent, [INCIDENT]))) == 1
    path = write_file(tmp_path, "mcap", counting(1, topic="/other"), "other")
    with pytest.raises(MonitorError, match="no topic /count"):
        Bag(path, [path]).read(description, silent, [INCIDENT])


def test_an_empty_last_file_does_not_lose_the_others(tmp_path):
    files = [write_file(tmp_path, "db3", counting(5, first=5 * n), f"bag_{n}") for n in range(3)]
    files[2].write_bytes(b"")
    values, notes = read(*files)
    assert values == list(range(10))
    assert "bag_2.db3 was skipped" in notes[0]
    with pytest.raises(MonitorError, match=r"bag_2\.db3.*empty"):
        read(files[2])


def test_the_write_ahead_log_is_read_and_no_input_changes(tmp_path):
    source = write_file(tmp_path, "db3", counting(5))
    folder = tmp_path / "why? 100% #1"
    folder.mkdir()
    with closing(sqlite3.connect(source, isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute(
            "INSERT INTO messages (topic_id, timestamp, data) "
            "SELECT topic_id, timestamp + 1000000000, data FROM messages"
        )
        for name in ("bag.db3", "bag.db3-wal"):
            shutil.copy(tmp_path / name, folder)
    shutil.copy(source, folder / "closed.db3")
    before = {file: file.read_bytes() for file in folder.iterdir()}
    folder.chmod(0o555)
    assert read(folder / "bag.db3") == read(folder / "closed.db3") == (2 * list(range(5)), [])
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_a_custom_type_with_no_definition_needs_msg_path(tmp_path):
    file = write_file(tmp_path, "db3", counting(3, width=30))
    execute(file, "DROP TABLE message_definitions")
    assert read(file)[0] == [0, 1, 2]
    execute(file, "UPDATE topics SET type = 'acme/msg/Legs'")
    with pytest.raises(MonitorError, match=r"/count.*Legs\.msg with --msg-path"):
        read(file)
    with pytest.raises(MonitorError, match=r"no \.msg or \.idl file"):
        read(file, msg_paths=[tmp_path / "nowhere"])

    for name, text in {"new": "Shape shape\nfloat64[] data", "old": "Shape shape"}.items():
        (folder := tmp_path / name / "acme" / "msg").mkdir(parents=True)
        (folder / "Legs.msg").write_text(text)
        (folder / "Shape.msg").write_text("std_msgs/MultiArrayLayout layout  # nested\n")
    assert read(file, msg_paths=[tmp_path / "new"])[0] == [0, 1, 2]
    with pytest.raises(MonitorError, match=r"/count cannot be decoded: .* does not fit"):
        read(file, msg_paths=[tmp_path / "old"])


def test_other_topics_are_never_decoded_and_bad_messages_are_counted(tmp_path):
    with (file := tmp_path / "bag.mcap").open("wb") as stream:
        writer = mcap.writer.Writer(stream)
        writer.start("")
        broken = writer.register_schema("acme/msg/Camera", "ros2msg", b"?? not a definition")
        camera = writer.register_channel("/camera", "cdr", broken)
        log = writer.register_channel("/log", "json", 0)
        count = writer.register_channel("/count", "cdr", writer.register_schema(ARRAY, "", b""))
        good = bytes(ROS2.serialize_cdr(array(ROS2, [7]), ARRAY))
        for channel, data in ((camera, b"?"), (log, b"{}"), (count, good), (count, good[:-3])):
            writer.add_message(channel, 1, data, 1)
        writer.finish()
    values, notes = read(file)
    assert values == [7]
    assert notes == ["Skipped 1 message on /count that could not be decoded."]
    with pytest.raises(MonitorError, match="/log cannot be decoded: its encoding is `json`"):
        read(file, topics=["/log"])


def decoded(tmp_path, language, definition, data):
    with (file := tmp_path / "bag.mcap").open("wb") as stream:
        writer = mcap.writer.Writer(stream)
        writer.start("ros2")
        schema = writer.register_schema("acme/msg/Legs", language, definition.encode())
        writer.add_message(writer.register_channel("/legs", "cdr", schema), 1, data, 1)
        writer.finish()
    return [message.body for message in Bag(file, [file]).messages(["/legs"])]


IDL = f"""{"=" * 80}
IDL: acme/msg/Legs
// generated from rosidl_adapter/resource/msg.idl.em

#include "acme/msg/Foot.idl"

module acme {{ module msg {{
  typedef octet octet__2[2];
  struct Legs {{
    @verbatim (language="comment", text="Foot #1")
    acme::msg::Foot foot;
    octet__2 flags;
  }};
}}; }};
{"=" * 80}
IDL: acme/msg/Foot
module acme {{ module msg {{ struct Foot {{ octet force; }}; }}; }};
"""
MSG = f"Foot foot\nbyte[2] flags\n{'=' * 80}\nMSG: acme/Foot\nbyte force\n"


@pytest.mark.parametrize("form", [("ros2idl", IDL), ("ros2msg", MSG)], ids=["idl", "msg"])
def test_nested_types_are_read_and_a_byte_has_no_sign(tmp_path, form):
    (legs,) = decoded(tmp_path, *form, bytes([0, 1, 0, 0, 200, 255, 1]))
    assert (legs.foot.force, legs.flags.tolist()) == (200, [255, 1])


@pytest.mark.parametrize(
    ("language", "definition", "encoding", "message"),
    [
        ("ros2msg", "wstring<=9[] label", 1, "`label` of acme/msg/Legs is a `wstring`"),
        ("ros2idl", IDL.replace("octet force", "wstring label"), 1, "`label` .* is a `wstring`"),
        ("ros2msg", MSG, 7, "/legs cannot be decoded: they are in XCDR2"),
    ],
    ids=["wstring", "wstring in IDL", "XCDR2"],
)
def test_what_cannot_be_decoded_is_named(tmp_path, language, definition, encoding, message):
    with pytest.raises(MonitorError, match=message):
        decoded(tmp_path, language, definition, bytes([0, encoding, 0, 0, 0, 0, 0, 0]))


@pytest.mark.parametrize("form", ["mcap", "db3", "ros1"])
def test_memory_is_a_small_part_of_the_file(tmp_path, form):
    file = write_file(tmp_path, form, counting(400, width=3000))
    messages = Bag(file, [file]).messages(["/count"])
    next(messages)
    tracemalloc.start()
    try:
        assert sum(1 for _ in messages) == 399
        assert tracemalloc.get_traced_memory()[1] < file.stat().st_size / 10
    finally:
        tracemalloc.stop()
