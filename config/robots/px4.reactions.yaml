# For px4.yaml, with px4.gate.yaml. Each command is repeated until the vehicle has changed its mode.
# Hold needs a position estimate: keep PX4's own failsafes on.
mode:  # in any other mode, a pilot or a failsafe is in control, and the gate sends nothing
  topic: [/fmu/out/vehicle_status, /fmu/out/vehicle_status_v1, /fmu/out/vehicle_status_v2,
          /fmu/out/vehicle_status_v3, /fmu/out/vehicle_status_v4]
  field: nav_state
  policy: 14  # OFFBOARD
  held: 4     # AUTO_LOITER, if the gate asked for it
on_degraded:
  - &command
    topic: /fmu/in/vehicle_command
    type: px4_msgs/msg/VehicleCommand
    rate: 2
    message:
      <<: &address
        target_system: 1  # MAV_SYS_ID
        target_component: 1
        source_system: 1
        source_component: 1
        from_external: true
      command: 176  # DO_SET_MODE
      param1: 1     # a mode of PX4's own:
      param2: 4     # AUTO,
      param3: 3     # LOITER, which PX4 calls Hold
on_stop:
  - <<: *command
    message:
      <<: *address
      command: 21   # NAV_LAND
      param4: .nan  # no heading,
      param5: .nan  # latitude,
      param6: .nan  # longitude
      param7: .nan  # or altitude: land here
on_resume: []  # going back to offboard mode is the pilot's decision
