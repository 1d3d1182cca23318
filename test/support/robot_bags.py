"""Small bags with the message layouts of well-known robots. Most unused fields are left out."""

import numpy as np

from ood_monitor.recordings.mcap_writer import stamp, write_bag
from ood_monitor.sim.wheeled_base import START

JOINT_STATE = "sensor_msgs/msg/JointState"
CONTROLLER = "control_msgs/msg/JointTrajectoryControllerState"
ARM = [
    f"{name}_joint"
    for name in ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")
]
_POINT = "trajectory_msgs/JointTrajectoryPoint"
_TYPES = {
    CONTROLLER: "std_msgs/Header header; string[] joint_names; "
    + "; ".join(f"{_POINT} {side}" for side in ("reference", "feedback", "error", "output")),
    "unitree_go/msg/IMUState": "float32[4] quaternion; float32[3] gyroscope; float32[3] rpy",
    "unitree_go/msg/MotorState": "uint8 mode; float32 q; float32 dq; float32 tau_est",
    "unitree_go/msg/MotorCmd": "uint8 mode; float32 q; float32 dq; float32 tau; float32 kp",
    "unitree_go/msg/LowState": "IMUState imu_state; MotorState[20] motor_state; uint32 tick",
    "unitree_go/msg/LowCmd": "uint8[2] head; MotorCmd[20] motor_cmd; uint32 crc",
    "px4_msgs/msg/VehicleOdometry": "uint64 timestamp; float32[3] position; float32[4] q; "
    "float32[3] velocity; float32[3] angular_velocity",
    "px4_msgs/msg/SensorCombined": "uint64 timestamp; float32[3] accelerometer_m_s2; "
    "float32[3] gyro_rad",
    "px4_msgs/msg/VehicleLocalPosition": "uint64 timestamp; float32 vx; float32 vy; float32 vz",
    "px4_msgs/msg/VehicleAttitude": "uint64 timestamp; float32[4] q",
    "px4_msgs/msg/TrajectorySetpoint": "uint64 timestamp; float32[3] position; "
    "float32[3] velocity; float32 yaw; float32 yawspeed",
    "px4_msgs/msg/ActuatorMotors": "float32[] control",
    "px4_msgs/msg/ActuatorServos": "float32[] control",
    "px4_msgs/msg/ActuatorOutputs": "float32[] output",
    "px4_msgs/msg/VehicleLandDetected": "uint64 timestamp; bool freefall; bool landed",
}


def write_robot(path, samples):
    """Write (topic, type, seconds from the start, fields), in any order."""
    with write_bag(path) as bag:
        for name, fields in _TYPES.items():
            bag.define(name, fields.replace("; ", "\n"))
        for topic, type_name, seconds, fields in samples:
            bag.write(topic, type_name, START + seconds, fields)
    return path


def header(seconds):
    return {"header": {"stamp": stamp(START + seconds)}}


def waves(seconds, count):
    return 0.5 * np.sin(seconds * np.linspace(1, 3, count) + np.arange(count))


def arm(seconds=4):
    """Joints in shuffled order, and a slower gripper on the same topic."""
    random = np.random.default_rng(0)
    for step in range(100 * seconds):
        now, order = step / 100, random.permutation(6)
        position, velocity = waves(now - 0.03, 6), waves(now + 0.5, 6)
        arrays = {"position": position, "velocity": velocity, "effort": 9 * position}
        joints = {key: values[order] for key, values in arrays.items()}
        joints["name"] = [ARM[index] for index in order]
        yield "/joint_states", JOINT_STATE, now, header(now) | joints
        sides = {"reference": {"positions": waves(now, 6)}, "feedback": {"positions": position}}
        controller = header(now) | {"joint_names": ARM} | sides
        yield (
            "/scaled_joint_trajectory_controller/controller_state",
            CONTROLLER,
            now + 1e-4,
            controller,
        )
        if step % 10 == 0:
            finger = {"name": ["finger"], "position": waves(now, 1), "effort": [np.nan]}
            yield "/joint_states", JOINT_STATE, now + 0.003, header(now + 0.003) | finger


def go2(seconds=2):
    spare = [{}] * 8
    for step in range(250 * seconds):
        now = step / 250
        motors = [{"q": q, "dq": 2 * q, "tau_est": 9 * q} for q in waves(now - 0.02, 12)]
        imu = {"gyroscope": waves(now, 3), "rpy": waves(now + 1, 3)}
        state = {"imu_state": imu, "motor_state": motors + spare, "tick": step}
        yield "/lowstate", "unitree_go/msg/LowState", now, state
        if step % 5 == 0:
            targets = [{"q": q, "kp": 25} for q in waves(now, 12)]
            yield "/lowcmd", "unitree_go/msg/LowCmd", now + 0.001, {"motor_cmd": targets + spare}


def px4(seconds=6, logged=False):
    """Landed for the first 2 s. The quaternion's sign flips, and the yaw rate is not controlled."""
    for step in range(100 * seconds):
        now, sign = step / 100, (-1) ** (step // 7)
        q = sign * np.array([np.cos(now), 0, 0, np.sin(now)])
        motion = {"velocity": waves(now, 3), "angular_velocity": waves(now + 1, 3)}
        messages = [
            ("out/vehicle_odometry", "VehicleOdometry", {"position": [now] * 3, "q": q} | motion),
            ("out/sensor_combined", "SensorCombined", {"accelerometer_m_s2": waves(now, 3)}),
        ]
        if logged:  # the topics that a default flight log has too
            speeds = dict(zip(("vx", "vy", "vz"), motion["velocity"], strict=True))
            messages[:1] = [
                ("out/vehicle_local_position", "VehicleLocalPosition", speeds),
                ("out/vehicle_attitude", "VehicleAttitude", {"q": q}),
            ]
        if step % 20 == 0:
            messages += [("out/vehicle_land_detected", "VehicleLandDetected", {"landed": now < 2})]
        if step % 5 == 0 and now >= 1.5:
            free = {"position": [np.nan] * 3, "yawspeed": np.nan if now < 4 else 0.3}
            target = free | {"velocity": waves(now + 0.2, 3)}
            messages += [("in/trajectory_setpoint", "TrajectorySetpoint", target)]
        for topic, name, fields in messages:
            yield f"/fmu/{topic}", f"px4_msgs/msg/{name}", now, {"timestamp": step * 10**4} | fields
