from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TwistStamped
from std_srvs.srv import SetBool
from support.gate import Repeater
from support.ros import PATIENCE, ros_args, wait_for
from support.ros_monitor import GO, PATIENT, Observer

from ood_monitor.msg import GymVector
from ood_monitor.ros.graph import best_effort


def test_a_sound_graph_passes_and_a_wrong_remapping_does_not(graph):
    graph.start("bridge", "cartpole")
    graph.start("run", "cartpole", *ros_args(**PATIENT))
    Observer(graph).wait_for(*GO)
    sound = graph.start("doctor", "cartpole", "--seconds=2")
    astray = graph.start("doctor", "cartpole", "--seconds=2", *ros_args("/gym/state:=/sim/state"))

    assert sound.wait(PATIENCE) == 0
    assert "/gym/state: a rate of 50 Hz, against 50 Hz" in sound.output
    assert "Listening to the stop: /gym_bridge" in sound.output
    assert astray.wait(PATIENCE) == 1
    assert "/sim/state is missing" in astray.output
    assert "-r /gym/state:=/gym/state" in astray.output


def test_faults_in_the_wiring_are_read_from_the_graph(graph):
    for _ in range(2):
        Repeater(graph, GymVector, "/gym/state", best_effort(1)).message = GymVector(data=[0.0])
    Repeater(graph, TwistStamped, "/nav").message = TwistStamped()
    reliable = {"qos_overrides./gym/state.subscription.reliability": "reliable"}
    graph.start("run", "cartpole", *ros_args(**reliable))
    graph.start("gate", *ros_args(command_in="nav"))
    wait_for(lambda: graph.node.count_publishers("/cmd_vel"), "the gate")
    wait_for(lambda: graph.node.count_subscribers("/gym/state"), "the monitor")

    doctor = graph.start("doctor", "cartpole", "--seconds=2", *ros_args("/gym/action:=/nav"))
    assert doctor.wait(PATIENCE) == 1
    for finding in (
        "/gym/state: QoS mismatch. /ood_monitor hears nothing from /test",
        "/gym/state has 2 duplicate publishers",
        "`data` has 1 values, not 4",
        "/nav has type geometry_msgs/msg/TwistStamped",
        "wired before the gate: /nav is the input of /ood_gate",
        "No robot reads /cmd_vel",
    ):
        assert finding in doctor.output


def test_each_reaction_is_checked_in_a_file_and_in_a_running_gate(graph):
    calls, file = [], graph.folder / "r.yaml"
    graph.node.create_service(SetBool, "/hold", lambda request, reply: calls.append(1) or reply)
    heard = graph.listen(TwistStamped, "/base")
    graph.listen(TwistStamped, "/legs")
    file.write_text("""on_stop: []
on_resume:
  - {service: /hold}
  - {topic: /base}
  - {service: /absent}
  - {topic: /legs, type: geometry_msgs/msg/Twist}
""")
    reports = graph.listen(DiagnosticArray, "/diagnostics")
    graph.start("gate", *ros_args(reactions=file))
    wait_for(lambda: reports, "the gate")
    doctor = graph.start("doctor", "cartpole", "--seconds=2", "--reactions", file)
    assert doctor.wait(PATIENCE) == 1
    for finding in (
        f"ok       {file}: line 3: /hold is in order",
        f"ok       {file}: line 4: /base is in order",
        f"PROBLEM  {file}: line 5: Nothing serves /absent",
        f"PROBLEM  {file}: line 6: /legs is read as geometry_msgs/msg/TwistStamped",
        f"PROBLEM  /ood_gate: {file}: line 5: Nothing serves /absent",
    ):
        assert finding in doctor.output
    assert not calls + heard
