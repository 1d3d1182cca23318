"""A robot that moves unscored is warned of, then held. One that rests may wait for ever."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

from ood_monitor.inputs.messages import Message
from ood_monitor.model.folder import Model
from ood_monitor.safety.supervisor import Supervisor
from ood_monitor.scoring.scorer import Scorer
from ood_monitor.sim.environments import find_environment
from ood_monitor.sim.rollout import rollout

pytest.importorskip("gymnasium")


@cache
def simulated(name):
    return rollout(find_environment(name), 600, seed=3)


def ticks(name="cartpole", count=400):
    """What the bridge would send at each tick, for a fault to edit."""
    run, rate = simulated(name), find_environment(name).rate
    for k in range(count):
        yield SimpleNamespace(
            k=k,
            time=100 + k / rate,
            stamp=100 + k / rate,
            behind=0.0,
            state=run.states[k],
            action=run.actions[k],
            episode=int(run.starts[: k + 1].sum()),
            no_transition=False,
        )


def send(supervisor, tick):
    parts = ("/gym/state", tick.state, 0.0), ("/gym/action", tick.action, tick.behind)
    for order, (topic, data, behind) in enumerate(parts):
        if data is not None:
            sec, nanosec = divmod(round((tick.stamp - behind) * 1e9), 10**9)
            header = SimpleNamespace(stamp=SimpleNamespace(sec=sec, nanosec=nanosec))
            body = SimpleNamespace(header=header, data=np.asarray(data), **marks(tick))
            supervisor.receive(Message(topic, tick.time + order * 1e-3, body))
    return supervisor.status


def marks(tick):
    return {"episode": tick.episode, "no_transition": tick.no_transition}


def play(fault, name="cartpole", count=400):
    supervisor, statuses = Supervisor(Scorer(Model.load(name))), []
    for tick in ticks(name, count):
        vars(tick).update(fault(tick))
        statuses.append(send(supervisor, tick))
    return supervisor, statuses


BLINDING = {
    "Commands are stamped 1 s behind the states, with `clock: stamp`": (
        lambda t: {"behind": 1.0},
        "line up",
        "timing",
    ),
    "No command is ever heard": (
        lambda t: {"action": None},
        "no command has come on /gym/action",
        "unknown",
    ),
    "Three states in five are lost": (
        lambda t: {"state": None} if t.k % 5 > 1 else {},
        "missing",
        "timing",
    ),
    "`episode` changes with every message": (lambda t: {"episode": t.k}, "`episode`", "unknown"),
    "`no_transition` stays true": (lambda t: {"no_transition": True}, "`no_transition`", "unknown"),
}


@pytest.mark.parametrize("fault", BLINDING)
def test_a_moving_robot_that_is_not_scored_warns_and_is_then_held(fault):
    change, words, kind = BLINDING[fault]
    supervisor, statuses = play(change)
    states = [status.state for status in statuses]
    held = states.index("WAITING", states.index("WARNING"))
    assert "coverage" in statuses[held - 1].detail
    assert set(states[held:]) == {"WAITING"}
    assert (statuses[-1].cause, supervisor.machine.finding.known.kind) == ("stale", kind)
    assert words in statuses[-1].detail


def test_the_hold_ends_when_transitions_are_scored_again():
    statuses = play(lambda t: {"behind": 1.0} if t.k < 200 else {}, count=500)[1]
    assert (statuses[199].state, statuses[-1].state) == ("WAITING", "NOMINAL")


@pytest.mark.parametrize("name", ["cartpole", "pendulum", "lunarlander", "hopper"])
def test_each_shipped_robot_is_seen_to_move(name):
    pytest.importorskip({"lunarlander": "Box2D", "hopper": "mujoco"}.get(name, "gymnasium"))
    assert "stale" in {each.cause for each in play(lambda t: {"action": None}, name, 590)[1]}


@pytest.mark.parametrize("noise", [0.0, 1e-3])
@pytest.mark.parametrize("halted", [False, True])
def test_a_robot_at_rest_may_wait_for_its_first_command(noise, halted):
    random, pose = np.random.default_rng(0), simulated("cartpole").states[40]

    def rest(_):
        return {"state": random.normal(pose, noise), "action": None, "no_transition": halted}

    assert set(play(rest)[1]) == {
        ("NOMINAL", "", "not scoring: no command yet on /gym/action", False)
    }


def test_a_reset_ends_the_wait_for_commands_and_blindness_then_holds_it_again():
    supervisor, pose, causes = Supervisor(Scorer(Model.load("cartpole"))), [0.0] * 4, []
    for tick in ticks(count=600):
        tick.action = None
        if 220 <= tick.k < 340:
            tick.state = pose
        causes.append(send(supervisor, tick).cause)
        if tick.k == 339:
            assert supervisor.reset(tick.time)[0]
    assert (causes[219], causes[345], causes[-1]) == ("stale", "", "stale")


@pytest.mark.parametrize("speed", [0.2, 10])
def test_a_simulator_may_run_off_real_time(speed):
    supervisor, statuses = play(lambda t: {"time": 100 + t.k / 50 / speed})
    assert not statuses[-1].safe_stop
    assert len(supervisor.take_judged()) == 399


@pytest.mark.parametrize("seed", range(8))
def test_whatever_happens_a_moving_robot_is_never_free_for_long_unscored(seed):
    """The oracle counts only verdicts. With resets at random, the robot moves all the time."""
    random, supervisor = np.random.default_rng(seed), Supervisor(Scorer(Model.load("cartpole")))
    faults = [lambda t: {}, *(change for change, *_ in BLINDING.values())]
    fault, unscored, free = faults[0], 0, 0
    for tick in ticks(count=600):
        if random.random() < 0.01:
            fault = random.choice(faults)
        vars(tick).update(fault(tick))
        if random.random() < 0.05:
            supervisor.reset(tick.time)
        stop = send(supervisor, tick).safe_stop
        unscored = 0 if stop or supervisor.take_judged() else unscored + 1
        free += not stop
        assert unscored < 4 * 50
    assert free > 100
