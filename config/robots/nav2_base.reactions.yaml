# For nav2_base.yaml. The gate's zeros stop the base. These cancel Nav2's goals too, also those that
# are sent during the stop, so that it tries no recoveries, and does not drive off afterwards.
# `optional` servers are not in every bringup: Humble has no docking and no GPS waypoints.
on_stop:
  - &cancel {service: navigate_to_pose/_action/cancel_goal, type: action_msgs/srv/CancelGoal}
  - {<<: *cancel, service: navigate_through_poses/_action/cancel_goal}
  - {<<: *cancel, service: follow_waypoints/_action/cancel_goal}
  - {<<: *cancel, service: follow_gps_waypoints/_action/cancel_goal, optional: true}
  - {<<: *cancel, service: dock_robot/_action/cancel_goal, optional: true}
  - {<<: *cancel, service: undock_robot/_action/cancel_goal, optional: true}
