"""The one vocabulary: what a name hints at. Names decide only what the values cannot."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import takewhile


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


LEADER = _words("leader master teleop gello")
COMMAND = LEADER | _words("cmd lowcmd command commanded action des desired target goal setpoint sp")
# These may as well name a measurement.
DRIVES = _words(
    "act u ref reference motor thrust throttle thr steer steering pwm duty ctrl control actuator "
    "servo aileron ail elevator elev elevon rudder rudd flap flaperon rcou rcout"
)
UPSTREAM = _words("nav smoothed teleop joy raw key in unsafe filtered")  # of the hardware
MEASURED = _words(
    "state lowstate obs observation feedback meas measured actual sensor odom odometry estimate "
    "estimated est follower puppet"
)
VELOCITY = _words("v vx vy vz vel velocity velocities speed twist dq qd qvel rpm")
EFFORT = _words("effort torque tau cur current")
RATE = VELOCITY | _words(
    "w wx wy wz rate dot omega linear angular acc accel acceleration accelerometer gyro gyroscope "
    "force torque effort tau"
)
POSITION = _words("pos position pose angle encoder tick distance q qpos")
TOOL = _words("ee eef tcp tool effector flange hand gripper arm cartesian tip")
JOINT = TOOL | _words(
    "joint dof qpos shoulder elbow wrist forearm hip thigh knee calf ankle foot waist torso neck "
    "head leg finger thumb gimbal turret"
)
SPINNING = _words("wheel rotor propeller caster castor roller spindle")
HEADING = _words("yaw heading psi azimuth bearing course cog hdg")
COMPASS = _words("mag magnetic magnetometer compass")
PLACE = _words("lat latitude lon lng longitude easting northing odometer mileage")
WORLD = _words("base root world global map gps local odom")
SLOW = _words(
    "temp temperature celsius celcius thermal bat vbat batt battery voltage volt soc humidity"
)
TOTAL = _words("total sum cumulative accumulated integral energy consumed dist distance uptime")
LABEL = _words(
    "label fault faulty anomaly anomalous failure class annotation reward done success terminal "
    "terminated termination truncated truncation disturbance perturbation pert"
)
TIME = _words("time timestamp t stamp datetime date clock sec second elapsed ts milli micro")
RECORD = _words("time timestamp stamp dt latency covariance cov variance crc checksum unnamed")
NUMBERING = _words("sec nsec nanosec seq index idx id step frame episode")
LABELLING = _words(
    "i instance topic name signal variable series field channel sensor source device joint motor "
    "wheel leg axis imu robot"
)
EPISODE = re.compile(
    r"(?i)(episode|run|trial|demo|traj|trajectory|session|flight)[ _]?(id|index|idx|name|number)?"
)
SLIDER = re.compile(r"(?i)(speed|velocity)[ _]?(scal|slider|override)")
UNIT_WORDS = {"sec": "s", "secs": "s", "seconds": "s", "millis": "ms", "msec": "ms"}
UNIT_WORDS |= {"milliseconds": "ms", "micros": "us", "usec": "us", "microseconds": "us"}


@lru_cache(maxsize=8192)
def words_of(name: str) -> tuple[str, ...]:
    """Split `stateEstimate.vx_2` into state, estimate and vx."""
    return tuple(word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name))


def mentions(name: str, words: Collection[str]) -> bool:
    """Tell whether a word of `name` is one of `words`, or its plural."""
    own = words_of(name)
    singular = (word[:-1] for word in own if len(word) > 3 and word.endswith("s"))
    return any(word in words for word in (*own, *singular))


def is_velocity(name: str) -> bool:
    """Tell whether a signal of this name is zero at rest."""
    turning = mentions(name, ("gyro", "gyroscope", "omega", "rate", "wx", "wy", "wz"))
    return turning or (mentions(name, VELOCITY) and not mentions(name, SLOW))


def is_label(name: str) -> bool:
    """Tell whether a column of this name says which sensor a row belongs to."""
    *before, last = words_of(name) or [""]
    return mentions(last, LABELLING) or (last == "id" and bool(before))


def common_start(sequences: Iterable[Sequence[str]]) -> list[str]:
    """Return the items that all `sequences` start with."""
    alike = takewhile(lambda items: len(set(items)) == 1, zip(*sequences, strict=False))
    return [items[0] for items in alike]


def hint(name: str, others: Collection[str]) -> str:
    """Say why a state of this name would stop a healthy robot; nothing if it would not."""
    if mentions(name, SLOW):
        return "a temperature or a supply, which differs from day to day"
    if mentions(name, COMPASS):
        return "a compass, which changes with the heading"
    if mentions(name, RATE | JOINT) and not re.search(r"(?i)(orientation|quat\w*)\W?[zw]$", name):
        return ""
    third_angle = re.search(r"(?i)(rpy|euler\w*?|orientation|quat\w*?)[\W_]?(2\]?|z|w)$", name)
    beside_a_place = name.lower() in ("theta", "phi") and {"x", "y"} <= set(others)
    if mentions(name, HEADING) or third_angle or beside_a_place:
        return "a heading, which says nothing of health"
    axis = re.compile(r"(?<![a-zA-Z])[xyz]\b")
    on_a_map = axis.search(name) and all(axis.sub(each, name) in others for each in "xy")
    located = mentions(name, POSITION | MEASURED) or len(words_of(name)) == 1
    in_the_world = mentions(name, WORLD) and mentions(name, ("pos", "position"))
    if mentions(name, PLACE) or (on_a_map and located) or in_the_world:
        return "a place, which differs wherever the robot goes"
    return ""
