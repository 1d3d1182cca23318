"""`JointTrajectory` messages as the setpoint at each moment, as their controller follows them.

A trajectory starts at its stamp, or on arrival if that is zero, and replaces the one before. It
runs from the present setpoint through its points, on a line, a cubic or a quintic, as far as they
give velocities and accelerations. The last point holds.
"""

from math import isfinite, nan
from typing import Any

import numpy as np

from ood_monitor.inputs.events import Values
from ood_monitor.inputs.fields import BadValueError
from ood_monitor.robot.layout import SourceLayout
from ood_monitor.robot.transitions import Floats

FIELDS = ("positions", "velocities", "accelerations")

# From (distance, v0, v1, a0, a1), over a span of 1, to the coefficients of s, s^2, ... s^5.
_QUINTIC = np.array(
    [
        [0, 1, 0, 0, 0],
        [0, 0, 0, 0.5, 0],
        [10, -6, -4, -1.5, 0.5],
        [-15, 8, 7, 1.5, -1],
        [6, -3, -3, -0.5, 0.5],
    ]
)
_POWERS = np.arange(1, 6)


def read_points(body: Any, source: SourceLayout) -> Values | None:
    """Give each point's time and then its `FIELDS`, joint by joint, with NaN for what it omits."""
    names = list(body.joint_names)
    places = [names.index(joint) if joint in names else None for joint in source.joints]
    if names and places.count(None) == len(places):
        return None
    values: list[float] = []
    for point in body.points:
        values.append(point.time_from_start.sec + point.time_from_start.nanosec * 1e-9)
        for name in FIELDS:
            given = list(getattr(point, name))
            needed = name == source.selections[0].path
            if (given or needed) and not (len(given) == len(names) and isfinite(sum(given))):
                raise BadValueError(f"a point's `{name}` is not {len(names)} finite values")
            values += [float(given[i]) if given and i is not None else nan for i in places]
    return values


def setpoint(points: Floats, time: float) -> Floats:
    """Give (positions, velocities) at `time`, from rows as `read_points` makes them."""
    after = int(np.searchsorted(points[:, 0], time, side="right"))
    if not 0 < after < len(points):
        positions, velocities, _ = points[max(after - 1, 0), 1:].reshape(3, -1)
        return np.array([positions, np.nan_to_num(velocities)])
    span = points[after, 0] - points[after - 1, 0]
    share = (time - points[after - 1, 0]) / span
    (p0, v0, a0), (p1, v1, a1) = points[after - 1 : after + 1, 1:].reshape(2, 3, -1)
    distance, ramp = p1 - p0, v0 + share * (v1 - v0)
    # Where derivatives are missing, take those that make the quintic a line or a cubic.
    v0, v1 = np.where(np.isnan(v0 + v1), distance, [v0 * span, v1 * span])
    cubic = 6 * distance - 4 * v0 - 2 * v1, 2 * v0 + 4 * v1 - 6 * distance
    a0, a1 = np.where(np.isnan(a0 + a1), cubic, [a0 * span**2, a1 * span**2])
    terms = _QUINTIC @ [distance, v0, v1, a0, a1]
    velocities = _POWERS * share ** (_POWERS - 1) @ terms / span
    return np.array([p0 + share**_POWERS @ terms, np.where(np.isnan(distance), ramp, velocities)])


def replace(values: Values, time: float, present: Floats) -> Floats:
    """Give the points of a new trajectory, taken up at `time` from the `present` setpoint."""
    start = np.concatenate([[time], *present, 0 * present[1]])
    points = np.reshape(values, (-1, len(start))).copy()
    joints = present.shape[1]
    if not len(points):  # an empty trajectory means "hold"
        start[1 + joints :] = 0
        return start[None]
    positions = points[:, 1 : 1 + joints]
    omitted = np.isnan(positions) & np.isnan(points[:, 1 + joints : 1 + 2 * joints])
    positions[:] = np.where(omitted, present[0], positions)
    return np.vstack([start, points]) if time < points[0, 0] else points
