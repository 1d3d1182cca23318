# For px4.yaml, with the gate's `command_in` set to "". Both commands leave offboard mode.
# The link may lose a message, so each is sent five times; then a pilot can take over.
on_degraded:
  - topic: /fmu/in/vehicle_command
    type: px4_msgs/msg/VehicleCommand
    rate: 10
    times: 5
    message:
      command: 176  # DO_SET_MODE
      param1: 1     # a mode of PX4's own:
      param2: 4     # AUTO,
      param3: 3     # LOITER, which PX4 calls Hold
      target_system: 1  # MAV_SYS_ID
      target_component: 1
      source_system: 1
      source_component: 1
      from_external: true
on_stop:
  - topic: /fmu/in/vehicle_command
    type: px4_msgs/msg/VehicleCommand
    rate: 10
    times: 5
    message:
      command: 21  # NAV_LAND
      param4: .nan  # no heading,
      param5: .nan  # latitude,
      param6: .nan  # longitude
      param7: .nan  # or altitude: land here
      target_system: 1
      target_component: 1
      source_system: 1
      source_component: 1
      from_external: true
on_resume: []  # going back to offboard mode is the pilot's decision
