"""The ready files against each robot's real types. A case skips where those are not installed."""

import pytest
from support.gate import Heartbeat
from support.ros import ros_args, wait_for

from ood_monitor.errors import MonitorError
from ood_monitor.paths import share_dir
from ood_monitor.ros.graph import best_effort, message_class, service_class
from ood_monitor.ros.reactions.file import read_reactions


def api_id(request):
    return request.header.identity.api_id


# For each list: the last part of a receiver's name, how to read what it gets, and the right value.
EXPECTED = {
    "nav2_base": {"on_stop": ("cancel_goal", lambda r: r.goal_info.stamp.sec, 0)},
    "ros2_control_arm": {
        "on_stop": ("switch_controller", lambda r: r.activate_controllers, ["hold_controller"]),
        "on_resume": ("switch_controller", lambda r: r.deactivate_controllers, ["hold_controller"]),
    },
    "px4": {
        "on_degraded": ("vehicle_command", lambda m: m.command == m.VEHICLE_CMD_DO_SET_MODE, True),
        "on_stop": ("vehicle_command", lambda m: m.command == m.VEHICLE_CMD_NAV_LAND, True),
    },
    "unitree_go2": {
        "on_stop": ("lowcmd", lambda m: {(each.kp, each.kd) for each in m.motor_cmd}, {(0, 3)}),
        "on_resume": ("enable", lambda r: r.data, True),
    },
    "unitree_go2_sport": {
        "on_degraded": ("request", api_id, 1003),
        "on_stop": ("request", api_id, 1001),
    },
    "unitree_g1": {"on_degraded": ("request", api_id, 7105), "on_stop": ("request", api_id, 7101)},
}
SAID = {
    "on_degraded": ("STOPPED", "degraded"),
    "on_stop": ("STOPPED", "critical"),
    "on_resume": ("NOMINAL",),
}


def stand_in(graph, file):
    """Offer every service and read every topic of the file; return what they get, by name."""
    reactions = [each for listed in read_reactions(file).values() for each in listed]
    load = {"service": service_class, "topic": message_class}
    try:
        kinds = {r.target.text(): load[r.kind](r.type_name.text()) for r in reactions}
    except MonitorError as error:
        pytest.skip(str(error))
    return {
        name: serve(graph, kind, name)
        if hasattr(kind, "Request")
        else graph.listen(kind, name, best_effort(100))
        for name, kind in kinds.items()
    }


def serve(graph, kind, name):
    requests, flags = [], {"ok", "success"} & set(kind.Response.get_fields_and_field_types())
    reply = kind.Response(**dict.fromkeys(flags, True))
    graph.node.create_service(kind, name, lambda request, _: requests.append(request) or reply)
    return requests


@pytest.mark.parametrize("robot", EXPECTED)
def test_each_list_reaches_the_robot(graph, robot):
    file = str(share_dir() / f"config/robots/{robot}.reactions.yaml")
    got, monitor = stand_in(graph, file), Heartbeat(graph, name="a")
    monitor.say("NOMINAL")
    gate = graph.start("gate", *ros_args(reactions=file, timeout=30))
    wait_for(lambda: "Open" in gate.output)
    for key, (ending, read, value) in EXPECTED[robot].items():
        monitor.say(*SAID[key])
        for heard in (heard for name, heard in got.items() if name.endswith(ending)):
            wait_for(lambda: heard and read(heard[-1]) == value, key)  # noqa: B023
    assert all(got.values())
