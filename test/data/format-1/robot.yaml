# Every kind of key that a description of format 1 may hold for topics.
rate: 20
state:
  - topic: /joint_states
    joints: [left_wheel, right_wheel]
    fields: [position, velocity]
    names: [left_angle, right_angle, left_speed, right_speed]
    angles: [left_angle, right_angle]
    timeout: 0.4
    clock: stamp
  - topic: /imu
    fields: [orientation, angular_velocity.z]
    quaternions: [orientation]
action:
  - topic: /cmd_vel
    fields: [linear.x, angular.z]
    allow_nan: true
    idle: 0
