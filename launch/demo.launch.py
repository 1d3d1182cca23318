"""The monitor, and a simulated robot that develops a fault.

`ros2` runs this file in the system's Python, so it imports nothing of the package's.
"""

import atexit
import shutil
import tempfile
from pathlib import Path

import yaml
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
)
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node, SetRemap

CASES = yaml.safe_load((Path(__file__).parents[1] / "config/demo.yaml").read_text("utf-8"))


def nodes(context: LaunchContext) -> list[Action]:
    """Keep the latch in a temporary folder, so that the demo's stop ends with the demo."""
    given = context.launch_configurations
    environment = given["environment"]
    case = CASES[environment]
    state_dir = tempfile.mkdtemp(prefix="ood_monitor_demo_")
    atexit.register(shutil.rmtree, state_dir, ignore_errors=True)
    arguments = {"model": given.get("model") or environment, "state_dir": state_dir}
    if "gate" in case:  # this demo starts a gate of its own
        arguments |= {"gate": "false", "reactions": ""}
    monitor = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(str(Path(__file__).with_name("monitor.launch.py"))),
        launch_arguments=arguments.items(),
    )
    settings = {
        "environment": environment,
        "fault": given["fault"] or case["fault"],
        "fault_at": int(given["fault_at"]),
        "wait_for_monitor": True,
    }
    bridge = Node(
        package="ood_monitor",
        executable="bridge",
        namespace=given["namespace"],
        parameters=[settings],
        output="screen",
    )
    if "gate" not in case:
        return [monitor, bridge]
    gate = Node(
        package="ood_monitor",
        executable="gate",
        namespace=given["namespace"],
        parameters=[case["gate"]],
        output="screen",
    )
    return [monitor, bridge, gate]


def generate_launch_description() -> LaunchDescription:
    """Declare the arguments, and start the nodes."""
    arguments = [
        DeclareLaunchArgument("environment", default_value="cartpole", choices=[*CASES]),
        DeclareLaunchArgument(
            "namespace", default_value="ood_demo", description="Keeps its go from a robot's gate."
        ),
        DeclareLaunchArgument("fault", default_value="", description="Default: the demo's."),
        DeclareLaunchArgument("fault_at", default_value="150", description="Its first step."),
    ]
    remaps = [SetRemap(f"/{topic}", topic) for topic in ("gym/state", "gym/action")]
    return LaunchDescription([GroupAction([*arguments, *remaps, OpaqueFunction(function=nodes)])])
