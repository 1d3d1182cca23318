"""The ready files against each robot's real types. A case skips where those are not installed."""

from importlib import import_module

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from support.gate import Heartbeat, Repeater, Reports, serve
from support.ros import PATIENCE, ros_args, wait_for

from ood_monitor.errors import MonitorError
from ood_monitor.paths import share_dir
from ood_monitor.ros.graph import best_effort, message_class, service_class
from ood_monitor.ros.reactions.file import read_reactions

ROBOTS = share_dir() / "config/robots"


def api_id(request):
    return request.header.identity.api_id


def damping(message):
    return {(each.kp, each.kd) for each in message.motor_cmd}, message.crc


# For each list: the last part of a receiver's name, how to read what it gets, and the right value.
# The checksums are from Unitree's own routine.
EXPECTED = {
    "nav2_base": {"on_stop": ("cancel_goal", lambda r: r.goal_info.stamp.sec, 0)},
    "px4": {
        "on_degraded": ("vehicle_command", lambda m: m.command == m.VEHICLE_CMD_DO_SET_MODE, True),
        "on_stop": ("vehicle_command", lambda m: m.command == m.VEHICLE_CMD_NAV_LAND, True),
    },
    "unitree_go2": {"on_stop": ("lowcmd", damping, ({(0, 3)}, 1766678303))},
    "unitree_g1_lowlevel": {"on_stop": ("lowcmd", damping, ({(0, 8)}, 3622021946))},
    "unitree_go2_sport": {
        "on_degraded": ("request", api_id, 1003),
        "on_stop": ("request", api_id, 1001),
    },
    "unitree_g1": {"on_degraded": ("request", api_id, 7105), "on_stop": ("request", api_id, 7101)},
}
OK = {"success": True}
SAID = {"on_degraded": "degraded", "on_stop": "critical"}
TELLS = {
    "px4": ("px4_msgs/msg/VehicleStatus", "/fmu/out/vehicle_status_v1", {"nav_state": 14}),
    "unitree_g1_lowlevel": ("unitree_hg/msg/LowCmd", "/lowstate", {"mode_machine": 5}),
}


def types_of(robot):
    """Each receiver's type, by its name."""
    lists = read_reactions(str(ROBOTS / f"{robot}.reactions.yaml")).lists
    load = {"service": service_class, "topic": message_class}
    reactions = [each for listed in lists.values() for each in listed]
    try:
        return {r.target.text(): load[r.kind](r.type_name.text()) for r in reactions}
    except MonitorError as error:
        pytest.skip(str(error))


def start(graph, robot):
    words = ros_args(reactions=ROBOTS / f"{robot}.reactions.yaml", timeout=30)
    files = ROBOTS.glob(f"{robot}.gate.yaml")
    return graph.start(
        "gate", *words, *(word for file in files for word in ("--params-file", file))
    )


@pytest.mark.parametrize("robot", EXPECTED)
def test_each_list_reaches_the_robot(graph, robot):
    got = {
        name: serve(graph, kind, name, lambda _, cancel="cancel" in name: {} if cancel else OK)
        if hasattr(kind, "Request")
        else graph.listen(kind, name, best_effort(100))
        for name, kind in types_of(robot).items()
    }
    if robot in TELLS:
        kind, topic, fields = message_class(TELLS[robot][0]), *TELLS[robot][1:]
        Repeater(graph, kind, topic).message = kind(**fields)
    monitor = Heartbeat(graph)
    start(graph, robot)
    for key, (ending, read, value) in EXPECTED[robot].items():
        monitor.say("STOPPED", SAID[key])
        for heard in (heard for name, heard in got.items() if name.endswith(ending)):
            wait_for(lambda: heard and read(heard[-1]) == value, key)  # noqa: B023
    wait_for(lambda: all(got.values()))


@pytest.mark.parametrize("distribution", ["humble", "jazzy"])
def test_a_switch_is_believed_only_once_the_controllers_show_it(graph, distribution):
    (cancel, cancel_goal), (switch, switch_controller) = types_of("ros2_control_arm").items()
    state = import_module("controller_manager_msgs.msg").ControllerState
    policy, hold = "scaled_joint_trajectory_controller", "hold_controller"
    states, reports, monitor = {policy: "active"}, Reports(graph), Heartbeat(graph)

    def do_switch(request, reply):
        whole = {*request.activate_controllers} <= states.keys()
        if whole:
            states.update(dict.fromkeys(request.deactivate_controllers, "inactive"))
            states.update(dict.fromkeys(request.activate_controllers, "active"))
        reply.ok = whole or distribution == "humble"
        return reply

    def listing(_):
        return {"controller": [state(name=name, state=now) for name, now in states.items()]}

    serve(graph, cancel_goal, cancel, lambda _: {})
    graph.node.create_service(switch_controller, switch, do_switch)
    kind = service_class("controller_manager_msgs/srv/ListControllers")
    serve(graph, kind, "/controller_manager/list_controllers", listing)
    missing = "There is no controller `hold_controller`"
    file = ROBOTS / "ros2_control_arm.reactions.yaml"
    doctor = graph.start("doctor", "cartpole", "--reactions", file)
    assert (doctor.wait(PATIENCE), missing in doctor.output) == (1, True)
    assert states == {policy: "active"}
    monitor.say("STOPPED", "critical")
    start(graph, "ros2_control_arm")
    reports.wait_for(missing, "`hold_controller` is not loaded", level=DiagnosticStatus.ERROR)
    assert states == {policy: "inactive"}
    for meddling in ({hold: "inactive"}, {hold: "inactive", policy: "active"}):
        graph.between_callbacks(lambda meddling=meddling: states.update(meddling))
        wait_for(lambda: states == {policy: "inactive", hold: "active"})
    reports.wait_for(level=DiagnosticStatus.OK)
    monitor.say("NOMINAL")
    wait_for(lambda: states == {policy: "active", hold: "inactive"})
