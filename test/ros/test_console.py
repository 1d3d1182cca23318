"""`ood-monitor watch` and `ood-monitor reset`, which are told no topic and no type."""

import json

from support.ros import PATIENCE, ros_args, wait_for
from support.ros_monitor import GO, PATIENT, Observer


def test_a_person_sees_a_stop_and_clears_it_with_a_reason(graph):
    observer, space = Observer(graph, "/left/ood_monitor"), "__ns:=/left"
    monitor = graph.start("run", "cartpole", *ros_args(space, state_dir="state", **PATIENT))
    graph.start("bridge", "cartpole", *ros_args(space))
    observer.wait_for(*GO)
    watch = graph.start("watch")
    wait_for(lambda: "/gym/state (Hz)" in watch.output, lambda: watch.output)
    assert "/left/ood_monitor" in watch.output
    assert "of the limit" in watch.output

    observer.refuse("a wild\ncommand")
    wait_for(lambda: r"STOPPED (degraded, command): a wild\ncommand" in watch.output, "the event")
    assert graph.start("reset").wait(PATIENCE) == 2
    reset = graph.start("reset", "the", "policy is mended")
    assert reset.wait(PATIENCE) == 0, reset.output
    assert observer.wait_for(*GO, "STOPPED").state in GO
    assert monitor.interrupt() == 0
    entry = json.loads((graph.folder / "state/left.ood_monitor/resets.jsonl").read_text())
    assert (entry["reason"], entry["stop"]["cause"]) == ("the policy is mended", "command")

    wait_for(lambda: watch.output.endswith("the monitor has ended, or is frozen\n"), "the silence")
    assert watch.interrupt() == 0


def test_of_several_monitors_one_must_be_chosen(graph):
    for name in ("left", "right"):
        graph.start("run", "cartpole", *ros_args(f"__ns:=/{name}"))
    for name in ("left", "right"):
        Observer(graph, f"/{name}/ood_monitor").wait_for_heartbeats(2)
    unsure, sure = graph.start("reset", "why"), graph.start("reset", "why", "--node", "right")
    assert unsure.wait(PATIENCE) == 2
    assert "/left/ood_monitor, /right/ood_monitor" in unsure.output
    assert sure.wait(PATIENCE) == 1
    assert "/right/ood_monitor: refused" in sure.output
