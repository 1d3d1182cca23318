# Husky A200 runs of the BorealTC data set. A run is two files; wheel current stands for the command.
# The rate is the IMU's, so that vibration is seen; the slow file's values are held.
time_column: time
rate: 100
state:
  - {file: pro_*.csv, columns: [velL, velR]}
  - {file: imu_*.csv, columns: [wx, wy, wz, ax, ay, az]}
action:
  - {file: pro_*.csv, columns: [curL, curR]}
