import csv
import json
import shutil
from collections import Counter

import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from support.signals import (
    EPOCH,
    drive,
    drop,
    edit,
    make,
    robot_model,
    with_joints,
    write_messages,
)

from ood_monitor.inputs.messages import Message
from ood_monitor.inputs.offline import align
from ood_monitor.recordings.npz import write_npz
from ood_monitor.safety.supervisor import Supervisor
from ood_monitor.scoring.finding import Explanation, Finding
from ood_monitor.scoring.scorer import Scorer


def column(path, name):
    with path.open(newline="") as file:
        return [row[name] for row in csv.DictReader(file)]


def test_exit_status_and_json(analyze, model, bags, tmp_path):
    assert analyze(model, bags[0]).status == 0
    outcome = analyze(model, *bags, "--json")
    nominal, weak = outcome.recordings
    assert outcome.status == 1
    assert (nominal["path"], nominal["transitions"], nominal["stops"]) == (str(bags[0]), 199, [])
    first, second, *_ = weak["stops"]
    assert 3 < first["time"] < 4
    assert first["time"] == pytest.approx((first["step"] + 1) / 50)
    assert first["onset"] <= first["time"] < second["time"] - 2
    assert "left" in first["detail"]

    (tmp_path / "junk.mcap").write_bytes(b"junk")
    outcome = analyze(model, tmp_path / "junk.mcap", *bags, "--json")
    assert (outcome.status, outcome.recordings[1:]) == (2, [nominal, weak])
    assert outcome.recordings[0]["error"] in outcome.err


def test_scores_and_first_stop_are_those_of_the_live_supervisor(analyze, model, tmp_path):
    messages = edit(drive(5, seed=1, weak_from=3), drop, "/joints", 1, 1.1)
    live = Supervisor(Scorer(robot_model()))
    for message in messages:
        live.receive(message)
    verdicts = [scored.verdict for scored in live.take_judged()]
    bag, scores = write_messages(tmp_path / "run.mcap", messages), tmp_path / "scores.csv"
    [result] = analyze(model, bag, "--json", "--scores", scores).recordings
    assert scores.read_text().startswith("recording,step,time,score,p_value,dynamics,regime\n")
    assert list(map(float, column(scores, "score"))) == pytest.approx(
        [v.score for v in verdicts], abs=1e-5
    )
    assert result["stops"][0]["step"] == [v.stop for v in verdicts].index(True)
    assert result["stops"][0]["cause"] == live.status.cause
    assert result["counts"] == {"gaps": 1}


def test_bad_input_stops_once_for_each_outage(analyze, model, tmp_path):
    messages = edit(drive(6, seed=1), drop, "/cmd", 1, 3)
    messages = edit(messages, with_joints(left=np.nan, right=0), "/joints", 4, 4.5)
    [result] = analyze(model, write_messages(tmp_path / "run.mcap", messages), "--json").recordings
    stops = [(stop["cause"], round(stop["time"], 2)) for stop in result["stops"]]
    assert stops == [("stale", 1.48), ("invalid", 4.0)]
    assert any("give it `idle` values" in note for note in result["notes"])


def test_start_and_end_keep_the_recordings_own_times(analyze, model, bags, tmp_path):
    scores = tmp_path / "scores.csv"
    assert analyze(model, bags[1], "--start", 0.99, "--end", 2.01, "--scores", scores).status == 0
    times = column(scores, "time")
    assert (float(times[0]), float(times[-1])) == pytest.approx((1.02, 2))


def test_no_usable_transition_is_an_error_and_writes_nothing(analyze, model, bags, tmp_path):
    outputs = "--scores", tmp_path / "s.csv", "--bag", tmp_path / "b", "--html", tmp_path / "r.html"
    outcome = analyze(model, bags[0], "--start", 100, *outputs)
    assert outcome.status == 2
    assert "no usable transition between --start and --end" in outcome.err
    assert not list(tmp_path.iterdir())


def test_arrays_stop_at_nan_but_not_at_one_huge_glitch(analyze, model, tmp_path):
    layout = robot_model().layout
    run = align(robot_model().description, layout, drive(4, seed=1)).transitions
    run.next_states[20, 0] = run.states[21, 0] = 1e300
    run.actions[100:110, 0] = np.nan
    write_npz(
        tmp_path / "run.npz", run, layout.state_names, layout.action_names, False, layout.rate
    )
    [result] = analyze(model, tmp_path / "run.npz", "--json").recordings
    assert [(s["cause"], s["detail"]) for s in result["stops"]] == [
        ("invalid", "`twist.linear.x` is nan")
    ]
    assert (result["transitions"], result["counts"]) == (187, {"invalid": 12})


def test_the_status_bag_lies_on_the_recordings_clock(analyze, model, bags, tmp_path):
    outputs = "--bag", tmp_path / "out", "--html", tmp_path / "report.html"
    [result] = analyze(model, bags[1], "--json", *outputs).recordings
    with AnyReader([tmp_path / "out"]) as reader:
        found = [
            (c.topic, t, reader.deserialize(raw, c.msgtype)) for c, t, raw in reader.messages()
        ]
    assert Counter(topic for topic, *_ in found)["/ood_monitor/ood"] == result["transitions"]
    time, status = next(
        (t, m)
        for _, t, m in found
        if hasattr(m, "cause") and getattr(m, "safe_stop", 0) and m.cause
    )
    assert time / 1e9 - EPOCH == pytest.approx(result["stops"][0]["time"], abs=1e-4)
    assert (status.safe_stop, status.detail) == (True, result["stops"][0]["detail"])
    assert "weak.mcap" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("option", ["--scores", "--html", "--bag"])
def test_no_output_replaces_an_input(analyze, model, bags, option):
    before = bags[0].read_bytes()
    for target in (bags[0], bags[0].parent, model, model / "robot.yaml"):
        outcome = analyze(model, bags[0], option, target)
        assert (outcome.status, "would change an input" in outcome.err) == (2, True)
    assert bags[0].read_bytes() == before


def test_a_name_is_no_formula_in_a_spreadsheet(analyze, model, bags, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(bags[0], "=1+1,.mcap")
    analyze(model, "=1+1,.mcap", "--scores", "scores.csv")
    assert set(column(tmp_path / "scores.csv", "recording")) == {"./=1+1,.mcap"}


@pytest.mark.parametrize("cause", ["fault", "stale", "command"])
def test_an_incident_resumes_to_the_same_scores_and_cause(analyze, model, tmp_path, cause):
    messages = drive(5, seed=1, weak_from=3.5 if cause == "fault" else np.inf)
    if cause == "stale":
        beat = Message("/ood_monitor/status", EPOCH + 5, make("std_msgs/Bool", True))
        messages = [*edit(messages, drop, start=4), beat]
    live = Supervisor(Scorer(robot_model()))
    for message in messages[:451]:
        live.receive(message)
    live.take_judged()
    opening = {"format": 3, "model": live.scorer.model.hash, "settings": {}}
    opening["supervisor"] = live.snapshot()
    for message in messages[451:]:
        live.receive(message)
    if cause == "command":
        live.stop(Finding("command", "degraded", Explanation("refused")), EPOCH + 4)
        opening["stop"] = {"cause": "command", "detail": "refused", "time": EPOCH + 4}
    text = make("std_msgs/String", json.dumps(opening))
    first = Message("/ood_monitor/incident", messages[450].arrival, text)
    bag = write_messages(tmp_path / "incident.mcap", [first, *messages[451:]])

    [result] = analyze(model, bag, "--json", "--scores", tmp_path / "s.csv").recordings
    first, finding = result["stops"][0], live.machine.finding
    assert first["cause"] == finding.cause
    assert finding.explanation.detail in [stop["detail"] for stop in result["stops"][:2]]
    expected = [scored.verdict.score for scored in live.take_judged()]
    assert list(map(float, column(tmp_path / "s.csv", "score"))) == pytest.approx(
        expected, abs=1e-5
    )
    assert "fresh start because --start" in analyze(model, bag, "--start", 0.1).out


def test_a_recording_leaves_no_trace_in_the_next(analyze, model, bags):
    alone = [analyze(model, bag, "--json").recordings[0] for bag in bags]
    found = analyze(model, *bags[::-1] * 15, "--json").recordings[-2:]
    for result in (*alone, *found):
        del result["summary"]["rank"]
    assert found == alone[::-1]


def test_another_rule_stops_no_sooner_and_a_misspelt_one_is_refused(analyze, model, bags):
    own, other = (analyze(model, bags[1], "--json", *x).recordings for x in ((), ["--rule=adwin"]))
    assert own[0]["stops"][0]["time"] < other[0]["stops"][0]["time"]
    assert analyze(model, bags[1], "--rule=adwim").status == 2
