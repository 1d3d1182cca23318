import pickle
from contextlib import suppress

import pytest
import yaml
from support.bags import counting, write_file, write_folder

from ood_monitor.errors import MonitorError
from ood_monitor.recordings.sources import find_recordings
from ood_monitor.robot.description import parse_description

COUNT = parse_description("state: [{topic: /count, fields: [data]}]")
PAIR = parse_description("""
time_column: t
time_unit: ms
state: [{file: imu_*.csv, columns: [wz]}]
action: [{file: pro_*.csv, columns: [amps]}]
""")


def counts(recording):
    return [message.body.data[0] for message in recording.messages(COUNT)]


def test_folders_and_globs_give_recordings_in_natural_order(tmp_path):
    write_folder(tmp_path / "day_10", counting(2))
    write_folder(tmp_path / "day_9", counting(2))
    write_file(tmp_path, "ros1", counting(2), "old")
    (tmp_path / "scores.csv").touch()
    (tmp_path / "model").mkdir()
    for name in ("manifest.json", "robot.yaml", "calibration.npz"):
        (tmp_path / "model" / name).touch()
    (tmp_path / "loop").symlink_to(tmp_path)
    found = pickle.loads(pickle.dumps(find_recordings([tmp_path], COUNT)))
    assert [each.path.name for each in found] == ["old.bag", "day_9", "day_10"]
    assert all(counts(each) == [0, 1] for each in found)
    assert "scores.csv" in found[0].notes[0]
    assert find_recordings([tmp_path / "day_*"], COUNT) == find_recordings([tmp_path], COUNT)[1:]


@pytest.mark.parametrize("metadata", [None, "", "rosbag2_bagfile_information: [cut sho"])
def test_a_split_bag_needs_no_metadata(tmp_path, metadata):
    for part in range(11):
        write_file(tmp_path, "mcap", counting(2, first=2 * part), f"bag_{part}")
    if metadata is not None:
        (tmp_path / "metadata.yaml").write_text(metadata)
    (recording,) = find_recordings([tmp_path])
    assert counts(recording) == list(range(22))
    assert recording.start == 1.0


def test_parts_that_begin_with_their_number_are_one_bag_until_it_starts_over(tmp_path):
    for second in range(1, 14):
        name = f"{second % 12}_run_7_2026_05_23-10_15_{second:02d}"
        write_file(tmp_path, "mcap", counting(1, first=second), name)
    assert list(map(counts, find_recordings([tmp_path]))) == [list(range(1, 12)), [12, 13]]


def test_a_file_of_unknown_kind_gets_the_list_of_formats(tmp_path):
    (path := tmp_path / "run.tfrecord").write_bytes(bytes(range(99)))
    for description in (COUNT, parse_description("{rate: 9, state: {columns: x}}")):
        with pytest.raises(MonitorError, match=r"ROS bags.*PX4.*CSV.*Parquet.*HDF5.*LeRobot"):
            list(find_recordings([path], description)[0].messages(description))


def test_a_lost_part_is_reported(tmp_path):
    write_file(tmp_path, "mcap", counting(2), "bag_1")
    listed = {"relative_file_paths": ["bag/bag_0.mcap", "bag/bag_1.mcap"]}
    (tmp_path / "metadata.yaml").write_text(yaml.dump({"rosbag2_bagfile_information": listed}))
    (recording,) = find_recordings([tmp_path])
    assert counts(recording) == [0, 1]
    assert "missing: bag_0.mcap" in recording.notes[0]


def test_a_bad_path_fails_alone_and_only_when_read(tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "log.csv").touch()
    write_file(tmp_path, "mcap", counting(2, topic="/odom"), "other")
    write_file(tmp_path, "mcap", counting(2), "good")
    problems = {
        "nowhere": "no such file",
        "empty": "holds no recording",
        "log.csv": "names the topics of a bag",
        "other.mcap": "no topic /count. Its topics: /odom",
    }
    *bad, good = find_recordings([tmp_path / name for name in (*problems, "good.mcap")], COUNT)
    for recording, problem in zip(bad, problems.values(), strict=True):
        with pytest.raises(MonitorError, match=problem):
            counts(recording)
    assert counts(good) == [0, 1]


def test_the_tables_of_a_run_are_paired_once_and_merged_by_time(tmp_path):
    for run in ("01", "02"):
        (tmp_path / f"imu_{run}.csv").write_text("t,wz\n1000,1\n1500,2\n2000,3\n")
    (tmp_path / "pro_01.csv").write_text("t;amps\n1250;7,5\n")
    whole, lone = find_recordings([tmp_path / "pro_01.csv", tmp_path], PAIR)
    assert list(whole.messages(PAIR))[:3] == [
        ("imu_*.csv", 1.0, {"wz": 1}),
        ("pro_*.csv", 1.25, {"amps": 7.5}),
        ("imu_*.csv", 1.5, {"wz": 2}),
    ]
    with pytest.raises(MonitorError, match=r"run is missing: .*pro_02\.csv"):
        lone.messages(PAIR)


def test_every_public_bag_gives_the_messages_that_its_metadata_counts(data):
    recordings = find_recordings([data / "bags"])
    assert len(recordings) >= 21
    for recording in recordings:
        bag = recording.bag()
        topics = bag.topics()
        found = dict.fromkeys(topics, 0)
        for message in bag.messages((), optional=topics):
            found[message.topic] += 1
        undefined = [note.split()[0] for note in bag.notes]
        assert all("test_msgs" in topics[topic] for topic in undefined)
        with suppress(FileNotFoundError, NotADirectoryError):
            (info,) = yaml.safe_load((recording.path / "metadata.yaml").read_text()).values()
            for each in info["topics_with_message_count"]:
                topic = "/" + each["topic_metadata"]["name"].lstrip("/")
                assert topic in undefined or found.get(topic, 0) == each["message_count"]
