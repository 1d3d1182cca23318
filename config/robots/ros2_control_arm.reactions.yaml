# For ros2_control_arm.yaml, with the gate's `command_in` set to "".
# hold_controller is a second JointTrajectoryController on the same joints, loaded and inactive.
# When activated, it holds the arm where it is.
on_stop:
  # An empty request cancels every goal.
  - service: /joint_trajectory_controller/follow_joint_trajectory/_action/cancel_goal
    type: action_msgs/srv/CancelGoal
  - service: /controller_manager/switch_controller
    type: controller_manager_msgs/srv/SwitchController
    request:
      deactivate_controllers: [joint_trajectory_controller]
      activate_controllers: [hold_controller]
      strictness: 1  # best effort: a strict switch fails if either one is already in that state
on_resume:
  - service: /controller_manager/switch_controller
    type: controller_manager_msgs/srv/SwitchController
    request:
      deactivate_controllers: [hold_controller]
      activate_controllers: [joint_trajectory_controller]
      strictness: 1
