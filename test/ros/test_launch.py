"""What `ros2 run` and `ros2 launch` start, from wherever the package is installed."""

import os
import re
import signal
import sys
from pathlib import Path

import pytest
from geometry_msgs.msg import Twist
from rcl_interfaces.srv import GetParameters
from support.ros import PATIENCE, ros_args, wait_for

from ood_monitor.msg import MonitorStatus
from ood_monitor.ros.graph import latched

LAUNCH = (
    "import sys; from ros2launch.api import launch_a_launch_file as run;"
    "sys.exit(run(launch_file_path=sys.argv[1], launch_file_arguments=sys.argv[2:]))"
)


@pytest.fixture(scope="module")
def prefix():
    """Where the ament index has the package: a colcon workspace, or else pip's environment."""
    folders = [*filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(":")), sys.prefix]
    marker = "share/ament_index/resource_index/packages/ood_monitor"
    return next(Path(folder) for folder in folders if Path(folder, marker).is_file())


def launch(graph, prefix, name, *arguments):
    pytest.importorskip("launch_ros")
    return graph.python("-c", LAUNCH, prefix / f"share/ood_monitor/launch/{name}", *arguments)


def wait_for_state(statuses, state):
    return wait_for(lambda: next((each for each in statuses if each.state == state), None), state)


def test_the_three_executables_stop_a_faulty_robot(graph, prefix):
    statuses = graph.listen(MonitorStatus, "/ood_monitor/status", latched())
    arguments = {
        "monitor": ros_args(
            model="cartpole", max_lag=30, timeouts="['/gym/state=30', '/gym/action=30']"
        ),
        "gate": [],
        "bridge": ros_args(fault="force=20", fault_at=20, wait_for_monitor=True),
    }
    processes = {}
    for name, words in arguments.items():
        executable = prefix / "lib/ood_monitor" / name
        assert os.access(executable, os.X_OK)
        processes[name] = graph.python(executable, *words)
    assert wait_for_state(statuses, "STOPPED").cause in ("ood", "drift")
    wait_for(lambda: "STOPPED" in processes["gate"].output)
    assert [process.interrupt() for process in processes.values()] == [0, 0, 0]


def test_launch_arguments_win_over_the_parameter_file(graph, prefix, tmp_path):
    file = tmp_path / "parameters.yaml"
    file.write_text(
        "/a/ood_monitor: {ros__parameters: {model: pendulum}}\n"
        "/**: {ros__parameters: {shadow: false, command_out: base}}\n"
        "/**/ood_monitor: {ros__parameters: {use_sim_time: false}}\n"
    )
    statuses = graph.listen(MonitorStatus, "/a/ood_monitor/status", latched())
    commands = graph.listen(Twist, "/a/base")
    arguments = (f"params_file:={file}", "namespace:=a", "shadow:=true", "use_sim_time:=true")
    process = launch(graph, prefix, "monitor.launch.py", *arguments, "gate:=true")
    wait_for(lambda: commands and statuses and statuses[-1].shadow)
    names = ["model", "use_sim_time"]
    model, sim_time = graph.call(GetParameters, "/a/ood_monitor/get_parameters", names=names).values
    assert (model.string_value, sim_time.bool_value) == ("pendulum", True)
    model, shadow = graph.call(
        GetParameters, "/a/ood_gate/get_parameters", names=["model", "shadow"]
    ).values
    assert (model.string_value, shadow.bool_value) == ("pendulum", True)
    assert process.interrupt() == 0


def test_without_a_model_it_says_what_is_missing_and_starts_nothing(graph, prefix):
    process = launch(graph, prefix, "monitor.launch.py")
    assert process.wait(PATIENCE) == 1
    assert re.search("model:=FOLDER.*demo.launch.py", process.output)
    assert "process started" not in process.output


def test_the_demo_launch_file_ends_in_a_stop_that_is_not_kept(graph, prefix):
    statuses = graph.listen(MonitorStatus, "/ood_demo/ood_monitor/status", latched())
    defaults = prefix / "share/ood_monitor/config/monitor.yaml"  # which names a state_dir
    process = launch(graph, prefix, "demo.launch.py", f"params_file:={defaults}")
    assert wait_for_state(statuses, "STOPPED").cause in ("ood", "drift")
    outside = {name for name, _ in graph.node.get_topic_names_and_types() if "_demo/" not in name}
    assert outside <= {"/diagnostics", "/parameter_events", "/rosout"}
    assert process.interrupt() == 0
    assert not list(graph.folder.rglob("latch.json"))


def test_the_defaults_do_not_reach_a_later_include(graph, prefix, tmp_path):
    pytest.importorskip("launch_xml")
    (tmp_path / "later.launch.xml").write_text("""<launch>
        <arg name="params_file" default="mine.yaml"/> <arg name="use_sim_time" default="true"/>
        <log message="later: $(var params_file) $(var use_sim_time)"/>
    </launch>""")
    (tmp_path / "robot.launch.xml").write_text(f"""<launch>
        <include file="{prefix}/share/ood_monitor/launch/monitor.launch.py">
            <arg name="model" value="cartpole"/>
        </include>
        <include file="{tmp_path}/later.launch.xml"/>
    </launch>""")
    process = graph.python("-c", LAUNCH, tmp_path / "robot.launch.xml")
    wait_for(lambda: "later:" in process.output and "[ood_monitor]" in process.output)
    assert "later: mine.yaml true" in process.output
    process.interrupt()


def test_a_reactions_file_starts_the_gate_and_a_killed_one_is_respawned(graph, prefix, tmp_path):
    (tmp_path / "r.yaml").write_text("on_stop: [{topic: /halt, type: geometry_msgs/msg/Twist}]")
    heard = graph.listen(Twist, "/halt")
    process = launch(graph, prefix, "monitor.launch.py", "model:=cartpole", "reactions:=r.yaml")

    def gates():
        return re.findall(r"\[gate-\d+\]: process started with pid \[(\d+)", process.output)

    wait_for(lambda: heard and gates())
    os.kill(int(gates()[0]), signal.SIGKILL)
    wait_for(lambda: len(gates()) == 2)
    heard.clear()
    wait_for(lambda: heard)
    assert process.interrupt() == 0
