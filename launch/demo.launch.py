"""The monitor, and a simulated robot that develops a fault."""

import atexit
import shutil
import tempfile
from pathlib import Path

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node

from ood_monitor.ros.settings import DEMO_FAULTS


def nodes(context: LaunchContext) -> list[Action]:
    """Keep the latch in a temporary folder, so that the demo's stop ends with the demo."""
    given = context.launch_configurations
    environment = given["environment"]
    state_dir = tempfile.mkdtemp(prefix="ood_monitor_demo_")
    atexit.register(shutil.rmtree, state_dir, ignore_errors=True)
    monitor = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(str(Path(__file__).with_name("monitor.launch.py"))),
        launch_arguments=[("model", given.get("model") or environment), ("state_dir", state_dir)],
    )
    settings = {
        "environment": environment,
        "fault": given["fault"] or DEMO_FAULTS[environment],
        "fault_at": int(given["fault_at"]),
        "wait_for_monitor": True,
    }
    bridge = Node(
        package="ood_monitor",
        executable="bridge",
        namespace=given.get("namespace"),
        parameters=[settings],
        output="screen",
    )
    return [monitor, bridge]


def generate_launch_description() -> LaunchDescription:
    """Declare the arguments, and start the nodes."""
    return LaunchDescription(
        [
            DeclareLaunchArgument("environment", default_value="cartpole", choices=[*DEMO_FAULTS]),
            DeclareLaunchArgument("fault", default_value="", description="Default: the demo's."),
            DeclareLaunchArgument("fault_at", default_value="150", description="Its first step."),
            OpaqueFunction(function=nodes),
        ]
    )
