import json

import numpy as np
import pytest
from support.signals import (
    EPOCH,
    YAML,
    drive,
    drop,
    edit,
    feed,
    joints,
    make,
    only,
    restamp,
    robot,
    stamp_of,
    survey,
    twist,
    values,
    vector,
)

from ood_monitor.inputs.events import Problem, Step
from ood_monitor.inputs.intake import Inputs
from ood_monitor.inputs.messages import Message

RUN = drive(4)
CLEAN = values(feed(RUN)[0])


def is_real_motion(steps):
    return all(step in CLEAN for step in values(steps))


def test_a_transition_has_the_command_in_force_at_its_first_state():
    states = [
        [*j.body.velocity, b.body.twist.angular.z] for j, b in zip(RUN[::3], RUN[1::3], strict=True)
    ]
    commands = [[m.body.twist.linear.x, m.body.twist.angular.z] for m in RUN[2::3]]
    assert list(zip(states, commands, states[1:], strict=False)) == CLEAN


def test_a_transition_comes_out_as_soon_as_its_next_state_is_whole():
    inputs, counts = Inputs(*robot()), []
    for message in RUN[:9]:
        inputs.receive(message)
        counts.append(len(only(Step, inputs.events)))
    assert counts == [0, 0, 0, 0, 1, 1, 1, 2, 2]
    assert only(Step, inputs.events)[0].nanos == 1000_020_000_000


def test_the_wait_for_a_missing_message_is_bounded():
    inputs = Inputs(*robot())
    for message in RUN[:7]:
        inputs.receive(message)
    inputs.tick(RUN[6].arrival + 0.09)
    assert len(only(Step, inputs.events)) == 1
    assert not inputs.counts["unpaired"]
    inputs.tick(RUN[6].arrival + 0.11)
    assert (len(only(Step, inputs.events)), inputs.counts["unpaired"]) == (1, 1)


@pytest.mark.parametrize("seed", range(10))
def test_stamps_decide_whatever_the_delays(seed):
    random, last = np.random.default_rng(seed), {}

    def delay(message):
        arrival = max(message.arrival + random.uniform(0, 0.06), last.get(message.topic, 0))
        last[message.topic] = arrival
        return message._replace(arrival=arrival)

    steps, problems, _ = feed(edit(RUN, delay, start=0.05))
    assert (values(steps), problems) == (CLEAN, [])


def test_stamp_jitter_between_state_sources_neither_repeats_nor_skips_a_sample():
    random = np.random.default_rng(0)
    jittered = edit(RUN, lambda m: restamp(m, stamp_of(m) + random.uniform(-4e-3, 4e-3)), "/body")
    assert values(feed(jittered)[0]) == CLEAN


def test_commands_that_lose_their_stamps_are_placed_by_arrival():
    steps, problems, _ = feed(edit(RUN, lambda m: restamp(m, 0), "/cmd"))
    assert [list(step.action) for step in steps] == [action for _, action, _ in CLEAN]
    assert not problems


@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize("topic", ["/joints", "/body", "/cmd"])
@pytest.mark.parametrize("offset", [-0.77, -0.06, -0.03, 0.03, 0.06, 0.2, 3600])
def test_a_clock_that_is_off_or_steps_away_is_corrected(offset, topic, start):
    steps, problems, _ = feed(edit(RUN, lambda m: restamp(m, stamp_of(m) + offset), topic, start))
    assert not problems
    assert is_real_motion(steps)
    assert len(steps) >= len(CLEAN) - 22


def test_a_source_that_is_delayed_but_keeps_its_stamps_is_not_corrected():
    steps, problems, _ = feed(edit(RUN, lambda m: m._replace(arrival=m.arrival + 0.06), "/body", 1))
    assert (values(steps), problems) == (CLEAN, [])


@pytest.mark.parametrize(("trained", "live"), [(1e-3, 0), (0, 1e-3), (-1e-3, 2e-3)])
def test_a_command_keeps_its_place_when_its_stamp_crosses_the_states(trained, live):
    then, now = (
        edit(RUN, lambda m, d=d: restamp(m, stamp_of(m) + d), "/cmd") for d in (trained, live)
    )
    description, found = survey(YAML, then)
    setup = description, found.layout
    assert values(feed(now, setup)[0]) == values(feed(then, setup)[0])


def test_a_model_trained_on_two_clocks_pairs_as_it_did_once_there_is_one():
    two = edit(RUN, lambda m: restamp(m, stamp_of(m) - 0.77), "/cmd")
    description, found = survey(YAML, two)
    setup = description, found.layout
    assert "0.77 s behind" in found.notes[0]
    assert values(feed(RUN, setup)[0]) == values(feed(two, setup)[0])


def test_zero_stamps_everywhere_carry_on():
    steps, problems, _ = feed(edit(RUN, lambda m: restamp(m, 0)))
    assert (len(steps), problems) == (len(CLEAN), [])


def test_a_gap_is_counted_and_not_scored():
    steps, problems, counts = feed(edit(RUN, drop, "/joints", 1, 1.01))
    assert (len(steps), problems, counts) == (len(CLEAN) - 2, [], {"gaps": 1})
    assert is_real_motion(steps)
    assert [i for i, step in enumerate(steps) if step.start] == [0, 49]


@pytest.mark.parametrize(("topic", "held"), [("/body", 0), ("/cmd", 0), ("/joints", 2)])
def test_a_hiccup_of_one_source_or_joint_is_not_scored_with_old_values(topic, held):
    def only_left(message):
        return message._replace(body=joints(stamp_of(message), left=message.body.velocity[0]))

    steps, problems, _ = feed(edit(RUN, only_left if topic == "/joints" else drop, topic, 1, 1.3))
    assert not problems
    assert sum(step not in CLEAN for step in values(steps)) == held


def test_duplicates_are_counted_and_change_nothing():
    steps, _, counts = feed(edit(RUN, lambda m: [m, m._replace(arrival=m.arrival + 1e-3)]))
    assert (values(steps), counts) == (CLEAN, {"duplicates": len(RUN)})


def test_a_late_message_is_counted_and_not_scored():
    late = edit(RUN, lambda m: m._replace(arrival=m.arrival + 0.05), "/joints", 1, 1.01)
    steps, problems, counts = feed(late)
    assert (problems, counts) == ([], {"gaps": 1, "late": 1})
    assert is_real_motion(steps)


@pytest.mark.parametrize("arrival_shift", [4, 0])
def test_a_looping_bag_carries_on_without_scoring_the_jump(arrival_shift):
    again = [message._replace(arrival=message.arrival + arrival_shift) for message in RUN]
    steps, problems, counts = feed(RUN + again)
    assert (problems, counts["backward_jumps"]) == ([], 1)
    assert is_real_motion(steps)
    assert len(steps) >= 2 * len(CLEAN) - 1


def test_one_stray_row_of_a_table_stops_nothing():
    rows = [Message("table", i / 10, {"x": i}) for i in range(100)]
    description, found = survey("{time_column: t, state: {columns: x}}", rows)
    steps, problems, _ = feed([*rows[:60], rows[3], *rows[60:]], (description, found.layout))
    assert not problems
    assert [step.next_state[0] - step.state[0] for step in steps] == [1] * 98


def test_ten_times_the_rate_is_thinned_to_the_trained_one():
    steps, problems, counts = feed(drive(2, rate=500))
    assert np.diff([step.nanos for step in steps]) == pytest.approx(2e7)
    assert (len(steps), problems) == (98, [])
    assert counts["thinned"] == 900


def test_shuffled_joints_and_strangers_change_nothing():
    def shuffle(message):
        (left, right), t = message.body.velocity, stamp_of(message)
        other = message._replace(body=joints(t, gripper=np.nan))
        return [other, message._replace(body=joints(t, right=right, head=np.nan, left=left))]

    assert values(feed(edit(RUN, shuffle, "/joints", start=1))[0]) == CLEAN


def test_joints_from_two_publishers_are_merged():
    def split(message):
        (left, right), t = message.body.velocity, stamp_of(message)
        return [
            message._replace(body=joints(t, **one)) for one in ({"right": right}, {"left": left})
        ]

    description, found = survey(YAML, edit(RUN, split, "/joints"))
    assert found.layout.rate == pytest.approx(50)
    assert values(feed(edit(RUN, split, "/joints"), (description, found.layout))[0]) == CLEAN


@pytest.mark.parametrize(("idle", "expected"), [("0", [0, 0]), ("hold", CLEAN[99][1])])
def test_a_silent_command_takes_its_idle_value(idle, expected):
    setup = robot(YAML.replace("/cmd, ", f"/cmd, idle: {idle}, "))
    steps, problems, _ = feed(edit(RUN, drop, "/cmd", start=2), setup)
    assert (len(steps), problems) == (len(CLEAN), [])
    assert list(steps[110].action) == CLEAN[99][1]
    assert list(steps[-1].action) == expected


def test_before_the_first_command_only_idle_values_can_be_scored():
    late_start = edit(RUN, drop, "/cmd", end=1)
    steps, problems, counts = feed(late_start)
    assert (values(steps), problems, counts) == (CLEAN[50:], [], {"uncommanded": 50})
    steps, _, _ = feed(late_start, robot(YAML.replace("/cmd, ", "/cmd, idle: [1, 2], ")))
    assert [list(step.action) for step in steps[:51]] == [[1, 2]] * 50 + [CLEAN[50][1]]


def test_the_condition_must_hold_at_both_states():
    text = "state: {topic: /a, fields: data}\n"
    text += "monitor_when: {topic: /mode, field: data, equals: auto}"
    messages = []
    for i, mode in enumerate(["AUTO", "AUTO", "AUTO", "MANUAL", "AUTO", "AUTO"]):
        messages += [
            Message("/mode", i, make("std_msgs/String", mode)),
            Message("/a", i, vector(i)),
        ]
    run = survey(text, messages)[1].runs["0"]
    assert run.transitions.states.ravel().tolist() == [0, 1, 4]
    assert run.transitions.starts.tolist() == [True, False, True]


def test_a_condition_is_awaited_briefly_and_held_until_its_timeout():
    text = "state: {topic: /a, fields: data}\n"
    text += 'monitor_when: {topic: /z, field: "data[0]", above: 0.3}'
    both = [Message(topic, i / 50, vector(0)) for i in range(100) for topic in ("/z", "/a")]
    description, found = survey(text, both)

    def monitored(keep):
        messages = [m for m in both if m.topic == "/a" or keep(m.arrival)]
        return sum(step.monitored for step in feed(messages, (description, found.layout))[0])

    assert monitored(lambda t: t > 0.4 and not 1 < t < 1.4) == 0
    assert monitored(lambda t: False) == 73


def test_no_transition_spans_episodes_or_ends_at_a_marked_state():
    marks = [(0, 0), (0, 0), (1, 0), (1, 0), (1, 1), (1, 1), (1, 0)]
    rows = [Message("table", i, {"x": i, "e": e, "halt": h}) for i, (e, h) in enumerate(marks)]
    text = "{time_column: t, episode: e, no_transition: halt, state: {columns: x}}"
    assert survey(text, rows)[1].runs["0"].transitions.states.ravel().tolist() == [0, 2, 5]


@pytest.mark.parametrize("cut", [1, 4, 200, 301, 420])
def test_a_snapshot_resumes_to_the_same_steps(cut):
    messages = edit(edit(RUN, drop, "/body", 1.9, 2.1), drop, "/joints", 2.5, 3.2)
    messages.append(Message("/cmd", EPOCH + 4, twist(EPOCH + 4, np.nan)))
    whole, resumed = Inputs(*robot()), Inputs(*robot())
    for message in messages[:cut]:
        whole.receive(message)
    resumed.restore(json.loads(json.dumps(whole.snapshot())))
    whole.events.clear()
    for message in messages[cut:]:
        whole.receive(message)
        resumed.receive(message)
    for kind in (Step, Problem):
        assert only(kind, resumed.events) == only(kind, whole.events)
    assert [problem.cause for problem in only(Problem, resumed.events)] == ["stale"] * (
        cut < 420
    ) + ["invalid"]


@pytest.mark.parametrize("topic", ["/joints", "/body", "/cmd"])
@pytest.mark.parametrize("latency", [lambda t: 0.012, lambda t: 0.022, lambda t: 0.012 * t])
def test_right_stamps_are_kept_when_messages_only_come_later(topic, latency):
    late = edit(RUN, lambda m: m._replace(arrival=m.arrival + latency(m.arrival - EPOCH)), topic)
    steps, problems, _ = feed(late)
    assert (is_real_motion(steps), problems) == (True, [])
    assert len(steps) >= len(CLEAN) - 16


@pytest.mark.parametrize("rate", [31, 36, 42, 60])
@pytest.mark.parametrize("topic", [None, "/cmd"])
def test_a_source_may_take_up_another_pace(rate, topic):
    other = [each for each in drive(4, rate=rate) if topic in (None, each.topic)]
    messages = sorted(edit(RUN, drop, topic) + other, key=lambda each: each.arrival)
    steps, problems, _ = feed(messages)
    assert not problems
    assert len(steps) > 0.85 * 4 * (50 if topic else rate)
    assert not steps[-1].erratic


def test_a_fast_source_whose_clock_steps_ahead_carries_on():
    steps, problems, _ = feed(
        edit(drive(5, rate=100), lambda m: restamp(m, stamp_of(m) + 5), start=1)
    )
    assert (problems, len(steps) > 230) == ([], True)


def test_a_command_that_may_idle_loses_nothing_by_pausing():
    setup = robot(YAML.replace("/cmd, ", "/cmd, idle: 0, "))
    pausing = edit(RUN, lambda m: m if (m.arrival - EPOCH) % 0.6 < 0.3 else None, "/cmd")
    assert len(feed(pausing, setup)[0]) == len(CLEAN)


def test_a_fast_simulator_pairs_unstamped_commands_as_in_training():
    unstamped = edit(RUN, lambda m: restamp(m, 0), "/cmd")
    description, found = survey(YAML, unstamped)
    setup = description, found.layout
    fast = [m._replace(arrival=EPOCH + (m.arrival - EPOCH) / 3) for m in unstamped]
    assert values(feed(fast, setup)[0])[-150:] == values(feed(unstamped, setup)[0])[-150:]


def test_a_late_state_does_not_wait_for_ever_for_the_next():
    unstamped = edit(RUN, lambda m: restamp(m, 0), "/cmd")
    description, found = survey(YAML, unstamped)
    inputs = Inputs(description, found.layout)
    for message in edit(unstamped[:63], lambda m: m._replace(arrival=m.arrival + 0.05), start=0.39):
        inputs.receive(message)
    inputs.tick(inputs.now + 0.2)
    assert len(only(Step, inputs.events)) + inputs.counts.total() == 20
