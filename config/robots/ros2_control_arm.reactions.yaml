# For ros2_control_arm.yaml, with ros2_control_arm.gate.yaml. The names are a stock UR's.
# Add a controller that holds the arm, with the joints and interfaces of your own:
#
#   controller_manager:
#     ros__parameters:
#       hold_controller: {type: joint_trajectory_controller/JointTrajectoryController}
#   hold_controller:
#     ros__parameters:
#       joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint,
#                wrist_1_joint, wrist_2_joint, wrist_3_joint]
#       command_interfaces: [position]
#       state_interfaces: [position, velocity]
#       set_last_command_interface_value_as_state_on_activation: false
#
# Load it with: ros2 run controller_manager spawner hold_controller --inactive
on_stop:
  # An empty request cancels every goal.
  - service: /scaled_joint_trajectory_controller/follow_joint_trajectory/_action/cancel_goal
    type: action_msgs/srv/CancelGoal
  - &switch
    service: /controller_manager/switch_controller
    type: controller_manager_msgs/srv/SwitchController
    request:
      deactivate_controllers: [scaled_joint_trajectory_controller]
      activate_controllers: [hold_controller]
      strictness: 1  # best effort: a strict switch fails if either one is already in that state
on_resume:
  - <<: *switch
    request:
      deactivate_controllers: [hold_controller]
      activate_controllers: [scaled_joint_trajectory_controller]
      strictness: 1
