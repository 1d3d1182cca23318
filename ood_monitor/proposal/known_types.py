"""Message types whose meaning we know, and which of their fields are worth monitoring."""

from ood_monitor.proposal.draft import Role


def _axes(*vectors: str) -> list[str]:
    return [f"{vector}.{axis}" for vector in vectors for axis in "xyz"]


_TWIST = _axes("linear", "angular")
_JOINTS = ["position", "velocity", "effort"]
# The fields to monitor, by type. Positions in the world are left out.
FIELDS = {
    "JointState": _JOINTS,
    "Odometry": [f"twist.twist.{path}" for path in _TWIST],
    "Imu": [*_axes("angular_velocity", "linear_acceleration", "orientation"), "orientation.w"],
    "Twist": _TWIST,
    "TwistStamped": [f"twist.{path}" for path in _TWIST],
    "TwistWithCovarianceStamped": [f"twist.twist.{path}" for path in _TWIST],
    "LowState": [
        *(f"motor_state[:].{name}" for name in ("q", "dq", "tau_est")),
        "imu_state.quaternion",
        "imu_state.gyroscope",
        "imu_state.accelerometer",
    ],
    "LowCmd": ["motor_cmd[:].q", "motor_cmd[:].tau"],
    "VehicleOdometry": ["q", "velocity", "angular_velocity"],
    "SensorCombined": ["gyro_rad", "accelerometer_m_s2"],
    "VehicleAttitude": ["q"],
    "VehicleLocalPosition": ["vx", "vy", "vz"],
    "ActuatorMotors": ["control"],
    "ActuatorControls": ["control"],
    "ActuatorOutputs": ["output"],
    "TrajectorySetpoint": ["velocity", "yawspeed"],
}
# A controller's state holds both its feedback and its reference. The older names, `actual` and
# `desired`, are also in Humble, and are the only ones in ROS 1.
CONTROLLERS: dict[str, dict[Role, list[list[str]]]] = {
    "JointTrajectoryControllerState": {
        "state": [[f"{side}.positions", f"{side}.velocities"] for side in ("feedback", "actual")],
        "action": [
            [f"{side}.positions", f"{side}.velocities"] for side in ("reference", "desired")
        ],
    },
    "MultiDOFStateStamped": {
        "state": [["dof_states[:].feedback"]],
        "action": [["dof_states[:].reference", "dof_states[:].output"]],
    },
    "JointControllerState": {
        "state": [["process_value", "process_value_dot"]],
        "action": [["set_point", "command"]],
    },
    "MecanumDriveControllerState": {
        "state": [
            [f"{a}_{b}_wheel_velocity" for a in ("front", "back") for b in ("left", "right")]
        ],
        "action": [_axes("reference_velocity.linear", "reference_velocity.angular")],
    },
    "SteeringControllerStatus": {
        "state": [["traction_wheels_velocity", "steer_positions"]],
        "action": [["traction_command", "linear_velocity_command", "steering_angle_command"]],
    },
}

STATES = (
    "Odometry", "Imu", "LowState", "VehicleOdometry", "SensorCombined", "VehicleAttitude",
    "VehicleLocalPosition",
)  # fmt: skip
ACTUATORS = ("ActuatorMotors", "ActuatorControls", "ActuatorOutputs")  # PX4's, the best first
# The state that sets the pace, and the command to prefer, is the earliest of these.
PREFERRED = (
    "JointState", "LowState", "JointTrajectoryControllerState", "VehicleOdometry",
    "SensorCombined", *ACTUATORS, "Odometry",
)  # fmt: skip
# Two topics of one group repeat the same motion.
ALIKE = ("Twist", "Odometry|LocalPosition", "Imu", "LowState", "Attitude$", "Actuator")
