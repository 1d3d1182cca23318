# A six-joint arm under a ros2_control trajectory controller, with a stock UR's names.
rate: 50
state:
  # Joints are picked by name: their order does not matter, and a gripper may share the topic.
  # Keep `effort` if the driver reports it: a stiff servo shows a payload or a collision there.
  - topic: /joint_states
    joints: &arm
      - shoulder_pan_joint
      - shoulder_lift_joint
      - elbow_joint
      - wrist_1_joint
      - wrist_2_joint
      - wrist_3_joint
    fields: [position, velocity, effort]
action:
  - topic: /scaled_joint_trajectory_controller/controller_state
    joints: *arm
    fields: [reference.positions]
    idle: hold  # silent while the reactions have switched this controller off
