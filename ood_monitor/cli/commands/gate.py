"""`ood-monitor gate`."""


def command() -> None:
    """Pass commands to the robot only while the monitor says go.

    Settings are ROS parameters: ood-monitor gate --ros-args -p reactions:=my_reactions.yaml
    """
    from ood_monitor.ros.gate.node import run_gate

    run_gate()
