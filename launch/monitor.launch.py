"""The monitor and, with `gate:=true`, the gate."""

import atexit
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import yaml
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction
from launch.conditions import IfCondition
from launch_ros.actions import Node

ARGUMENTS = {
    "model": ("", "A model folder or a shipped model's name. Default: params_file's."),
    "params_file": ("", "ROS parameters for the monitor and the gate. Other arguments win."),
    "namespace": ("", "The namespace of both nodes."),
    "use_sim_time": ("", "true: take the time from /clock."),
    "shadow": ("", "true: report everything, and never ask for a stop."),
    "state_dir": ("", "The folder for the latch and the incidents."),
    "gate": ("false", "true: start the gate too."),
    "reactions": ("", "The gate's reactions file. It starts the gate too."),
}
FLAGS = ("use_sim_time", "shadow")
NO_MODEL = (
    "monitor.launch.py needs a model of your robot: add model:=FOLDER. `ood-monitor train` makes "
    "one. To see a demo first: ros2 launch ood_monitor demo.launch.py"
)


def sections(tree: Any, name: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each node name in a parameter file, as a shell pattern, with its parameters."""
    for key, branch in tree.items() if isinstance(tree, dict) else ():
        if key == "ros__parameters":
            yield name.replace("/**", "*"), branch or {}
        else:
            yield from sections(branch, f"{name}/{str(key).strip('/')}")


def monitor_parameters(context: LaunchContext, file: Path) -> dict[str, Any]:
    """Return what a parameter file gives the monitor."""
    given = context.launch_configurations
    full = Path("/", given.get("ros_namespace") or "", given["namespace"], "ood_monitor").as_posix()
    found = sections(yaml.safe_load(file.read_bytes()))
    return {k: v for name, values in found if fnmatchcase(full, name) for k, v in values.items()}


def nodes(context: LaunchContext) -> list[Node]:
    """Pass on only the arguments that were given, so that params_file keeps its say."""
    given = context.launch_configurations
    # Strict, because launch itself only warns of a missing file, and goes on with the defaults.
    file = given["params_file"]
    files = [Path(file).expanduser().resolve(strict=True)] if file else []
    chosen = {
        name: IfCondition(given[name]).evaluate(context) if name in FLAGS else given[name]
        for name in ARGUMENTS
        if given[name]
    }
    in_file = monitor_parameters(context, files[0]) if files else {}
    # A respawned gate must be told that the monitor is a real one, or any shadow would do.
    chosen = {"model": in_file.get("model"), "shadow": in_file.get("shadow", False)} | chosen
    if not chosen.get("model"):
        raise RuntimeError(NO_MODEL)

    def overrides(*names: str) -> Path:
        values = {name: chosen[name] for name in names if name in chosen}
        # ROS merges sections of the same name, and applies them in order of first appearance.
        # To come last, these need a name for "any node" that params_file does not use.
        with NamedTemporaryFile("w", prefix="ood_monitor_", suffix=".yaml", delete=False) as last:
            yaml.safe_dump({"/**/*": {"ros__parameters": values}}, last)
        atexit.register(Path(last.name).unlink, missing_ok=True)
        return Path(last.name)

    monitor = Node(
        package="ood_monitor",
        executable="monitor",
        name="ood_monitor",
        namespace=given["namespace"],
        parameters=[*files, overrides("model", "shadow", "state_dir", "use_sim_time")],
        output="screen",
    )
    gate = Node(
        package="ood_monitor",
        executable="gate",
        name="ood_gate",
        namespace=given["namespace"],
        parameters=[*files, overrides("model", "shadow", "reactions", "use_sim_time")],
        respawn=True,
        respawn_delay=0.5,
        output="screen",
        condition=IfCondition("true" if given["reactions"] else given["gate"]),
    )
    return [monitor, gate]


def generate_launch_description() -> LaunchDescription:
    """Declare the arguments, and start the nodes."""
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    # In a scope of their own, or these defaults would replace those of every later include.
    return LaunchDescription([GroupAction([*arguments, OpaqueFunction(function=nodes)])])
