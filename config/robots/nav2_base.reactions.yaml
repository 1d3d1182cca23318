# For nav2_base.yaml. The gate's zeros stop the base. These cancel Nav2's goals too, so that it
# tries no recoveries during the stop, and does not drive off by itself after a reset.
# Remove the line of a server that you do not run.
on_stop:
  - {service: follow_waypoints/_action/cancel_goal, type: action_msgs/srv/CancelGoal}
  - {service: navigate_to_pose/_action/cancel_goal, type: action_msgs/srv/CancelGoal}
  - {service: navigate_through_poses/_action/cancel_goal, type: action_msgs/srv/CancelGoal}
