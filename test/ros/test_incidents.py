import json

from mcap.reader import make_reader
from rclpy.serialization import deserialize_message, serialize_message
from std_msgs.msg import String
from support.ros import wait_for

from ood_monitor.ros.monitor.incidents import IncidentRecorder
from ood_monitor.scoring.finding import Explanation, Finding


def critical(cause, detail):
    return Finding(cause, "critical", Explanation(detail))


def recorder_of(folder, quota=1e6, before=0.0):
    snapshots = iter(range(1000))
    return IncidentRecorder(folder, before, 0.0, quota, lambda: {"snapshot": next(snapshots)})


def finish(recorder):
    recorder.close()
    recorder.writer.close(patience=60)


def say(recorder, now, text):
    recorder.record(("/words", String, now, serialize_message(String(data=text))))


def read(path):
    with path.open("rb") as file:
        messages = [message for _, _, message in make_reader(file).iter_messages()]
    return [(each.log_time / 1e9, deserialize_message(each.data, String).data) for each in messages]


def test_a_bag_opens_with_the_state_before_its_first_message(tmp_path):
    recorder = recorder_of(tmp_path)
    recorder.restart(0.0)
    for second in (1.0, 2.0, 3.0):
        say(recorder, second - 0.5, f"before {second:g}")
        recorder.advance(second)
    recorder.stopped(critical("drift", "why"), 3.0)
    say(recorder, 3.5, "after")
    finish(recorder)
    (start, opening), *words = read(recorder.writer.newest)
    assert start == 2.0
    stop = {"cause": "drift", "detail": "why", "time": 3.0}
    stop |= {"severity": "critical", "kind": "unknown", "signals": []}
    assert json.loads(opening) == {"snapshot": 2, "stop": stop}
    assert words == [(2.5, "before 3"), (3.5, "after")]


def test_a_bag_never_spans_a_reset(tmp_path):
    recorder = recorder_of(tmp_path, before=100.0)
    for second, cause in ((1.0, "ood"), (2.0, "limit")):
        recorder.restart(second)
        say(recorder, second + 0.5, cause)
        recorder.stopped(critical(cause, ""), second + 0.5)
    finish(recorder)
    for cause in ("ood", "limit"):
        [bag] = tmp_path.glob(f"*_{cause}.mcap")
        assert [text for _, text in read(bag)[1:]] == [cause]


def test_thirty_quick_stops_are_all_saved_even_if_the_node_ends_at_once(tmp_path):
    recorder = recorder_of(tmp_path, quota=1e7)
    for second in range(30):
        recorder.restart(second)
        recorder.stopped(critical("ood", ""), second)
    recorder.close()
    wait_for(lambda: len(list(tmp_path.glob("*.mcap"))) == 30, "the bags")


def test_the_oldest_bags_make_room_and_other_files_stay(tmp_path):
    for name in ("incident_2001_ood.mcap", "incident_2002_ood.mcap", "a_keepsake.mcap"):
        (tmp_path / name).write_bytes(bytes(400_000))
    recorder = recorder_of(tmp_path, quota=1e6)
    recorder.restart(0.0)
    say(recorder, 1.0, "x" * 300_000)
    recorder.stopped(critical("ood", ""), 1.0)
    finish(recorder)
    kept = {path.name for path in tmp_path.iterdir()}
    assert kept == {"incident_2002_ood.mcap", "a_keepsake.mcap", recorder.writer.newest.name}
    assert sum(path.stat().st_size for path in tmp_path.glob("incident_*")) <= 1e6


def test_a_bag_over_the_quota_is_reported_and_costs_no_older_one(tmp_path):
    (tmp_path / "incident_2001_ood.mcap").touch()
    recorder = recorder_of(tmp_path, quota=1e5)
    recorder.restart(0.0)
    say(recorder, 1.0, "x" * 200_000)
    recorder.stopped(critical("ood", ""), 1.0)
    finish(recorder)
    assert "incident_quota_mb" in recorder.writer.problem
    assert [path.name for path in tmp_path.iterdir()] == ["incident_2001_ood.mcap"]


def test_no_quota_means_no_bag_and_no_complaint(tmp_path):
    recorder = recorder_of(tmp_path, quota=0)
    recorder.restart(0.0)
    say(recorder, 1.0, "x")
    recorder.stopped(critical("ood", ""), 1.0)
    finish(recorder)
    assert not recorder.writer.problem
    assert not list(tmp_path.iterdir())
