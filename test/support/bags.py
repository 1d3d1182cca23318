"""Bags in every format, written by libraries other than ours."""

import sqlite3
from contextlib import closing

import mcap.writer
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

ROS1, ROS2 = get_typestore(Stores.ROS1_NOETIC), get_typestore(Stores.ROS2_HUMBLE)
ARRAY = "std_msgs/msg/Float64MultiArray"
FORMATS = ["mcap", "mcap-zstd", "mcap-lz4", "mcap-loose", "db3", "ros1", "ros1-lz4", "ros1-bz2"]


def array(store, values):
    layout = store.types["std_msgs/msg/MultiArrayLayout"]([], 0)
    return store.types[ARRAY](layout, np.array(values, dtype=float))


def counting(count, width=8, topic="/count", first=0):
    """(topic, nanoseconds, values) at 100 Hz; the first value counts, and the rest is noise."""
    noise = np.random.default_rng(0).normal(size=(count, width - 1))
    return [(topic, 10**9 + (first + n) * 10**7, [first + n, *noise[n]]) for n in range(count)]


def write_file(folder, form, rows, name="bag"):
    """Write one storage file of Float64MultiArray messages, and return its path."""
    kind, _, option = form.partition("-")
    path = folder / f"{name}.{'bag' if kind == 'ros1' else kind}"
    {"mcap": _write_mcap, "db3": _write_db3, "ros1": _write_ros1}[kind](path, option, rows)
    return path


def write_folder(path, rows, storage=rosbag2.StoragePlugin.SQLITE3, mode=None):
    writer = rosbag2.Writer(path, version=8, storage_plugin=storage)
    if mode:
        writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    with writer:
        _fill(writer, rows, ROS2, ROS2.serialize_cdr)
    return path


def execute(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def _fill(writer, rows, store, serialize):
    topics = dict.fromkeys(topic for topic, _, _ in rows)
    connections = {topic: writer.add_connection(topic, ARRAY, typestore=store) for topic in topics}
    for topic, time, values in rows:
        writer.write(connections[topic], time, serialize(array(store, values), ARRAY))


def _write_db3(path, _option, rows):
    folder = write_folder(path.with_suffix(".folder"), rows)
    next(folder.glob("*.db3")).rename(path)
    (folder / "metadata.yaml").unlink()
    folder.rmdir()


def _write_ros1(path, option, rows):
    writer = rosbag1.Writer(path)
    writer.chunk_threshold = 4096
    if option:
        writer.set_compression(writer.CompressionFormat[option.upper()])
    with writer:
        _fill(writer, rows, ROS1, ROS1.serialize_ros1)


def _write_mcap(path, option, rows):
    compression = getattr(mcap.writer.CompressionType, option.upper(), None)
    with path.open("wb") as file:
        writer = mcap.writer.Writer(
            file,
            chunk_size=4096,
            compression=compression or mcap.writer.CompressionType.NONE,
            use_chunking=option != "loose",
            repeat_schemas=option != "lz4",
        )
        writer.start("ros2")
        text = ROS2.generate_msgdef(ARRAY, ros_version=2)[0]
        schema = writer.register_schema(ARRAY, "ros2msg", text.encode())
        topics = dict.fromkeys(topic for topic, _, _ in rows)
        channels = {topic: writer.register_channel(topic, "cdr", schema) for topic in topics}
        for topic, time, values in rows:
            data = bytes(ROS2.serialize_cdr(array(ROS2, values), ARRAY))
            writer.add_message(channels[topic], time, data, time)
        writer.finish()
