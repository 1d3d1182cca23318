# A PX4 multicopter flown offboard over uXRCE-DDS (px4_msgs).
# These messages have no header, so they are placed by arrival time.
# Where your PX4 adds a version to a topic's name, such as _v1, add it here too.
rate: 50
state:
  # The attitude includes the heading: record flights that face every way.
  - topic: /fmu/out/vehicle_odometry
    fields: [velocity, angular_velocity, q]
    names: [north, east, down, roll_rate, pitch_rate, yaw_rate, qw, qx, qy, qz]
    quaternions: [q]
  - topic: /fmu/out/sensor_combined
    fields: [accelerometer_m_s2]
action:
  - topic: /fmu/in/trajectory_setpoint
    fields: [velocity, yawspeed]
    names: [north_speed, east_speed, down_speed, yaw_speed]
    allow_nan: true  # PX4's "not controlled"
    idle: .nan  # no setpoints outside offboard mode
monitor_when:
  topic: /fmu/out/vehicle_land_detected
  field: landed
  equals: false
