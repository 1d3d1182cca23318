"""The gate's ROS parameters."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class GateSettings(BaseModel):
    """Read once, at start-up. ROS refuses an empty list, so `[""]` stands for one."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    command_in: str = Field("cmd_vel_in", description="Topic of commands to pass; empty for none.")
    command_out: str = Field("cmd_vel", description="Topic that the robot and the monitor read.")
    output_type: Literal[
        "auto", "JointState", "JointTrajectory", "Float64MultiArray", "Twist", "TwistStamped"
    ] = Field("auto", description="The commands' type. auto: its subscribers', else the input's.")
    stop_mode: Literal["auto", "hold", "zero", "silence"] = Field(
        "auto", description="hold the position, send zero velocity, or send nothing (silence)."
    )
    joints: list[str] = Field([""], description="The joints, in the order of an unnamed command.")
    continuous_joints: list[str] = Field([""], description="Besides those in robot_description.")
    joint_states: str = Field("joint_states", description="Topic of the measured positions.")
    timeout: float = Field(
        0.5, ge=0.1, le=60, description="Seconds without a heartbeat that hold the robot."
    )
    rate: float = Field(20.0, ge=1, le=1000, description="Stop commands a second.")
    ramp_time: float = Field(
        1.0, ge=0, le=60, description="Seconds over which velocities return after a stop."
    )
    resume_speed: float = Field(
        1.0, gt=0, description="Rad/s at which positions return to the policy after a stop."
    )
    warning_speed: float = Field(
        1.0, gt=0, le=1, description="Share of each velocity that passes on WARNING."
    )
    reactions: str = Field("", description="A YAML file of what to call and publish on a stop.")
    model: str = Field("", description="The model against which commands are checked.")
    shadow: bool | None = Field(
        None, description="true: wait for no monitor. false: wait for one not in shadow mode."
    )
