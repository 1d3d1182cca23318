# Crazyflie 2.1 flights of the CrazyPAD data set, watched only while airborne.
time_column: t_s
state:
  - columns: [stateEstimate.vx, stateEstimate.vy, stateEstimate.vz, stateEstimate.ax, stateEstimate.ay, stateEstimate.az, stateEstimate.roll]
action:
  - columns: [motor.m1, motor.m2, motor.m3, motor.m4]
monitor_when: {column: stateEstimate.z, above: 0.3}
