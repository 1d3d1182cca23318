"""The commands that are targets for a position servo, as training found them.

A servo's torque follows its drive: the target, less the angle, less a lag times the speed.
"""

from typing import NamedTuple

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.diagnosis.predictor import Arrays, Indices


class Servos(NamedTuple):
    """An entry or a column for each servo. The matrices have a row for each tap."""

    commands: Indices  # of a row
    angles: Indices
    drive: Floats  # values @ drive is the drive, in the target's units
    usual_drive: Floats  # from the smooth terms: what this pose and speed usually take
    torque: Floats  # the change of taps that has the effect of one unit of external drive
    effort: Floats  # 1 at the measured effort after the step, if there is one
    law: Floats  # values @ law is the effort that a sound servo would give

    @classmethod
    def read(cls, arrays: Arrays) -> "Servos | None":
        """Take them from the diagnosis's file, if the robot has any."""
        if not len(arrays.get("servo_commands", ())):
            return None
        return cls(*(arrays[f"servo_{name}"] for name in cls._fields))
