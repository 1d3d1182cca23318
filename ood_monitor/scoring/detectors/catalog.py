"""The detectors that a model can hold, side by side."""

from collections.abc import Callable, Sequence

import numpy as np

from ood_monitor.model.arrays import Files
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import Detector
from ood_monitor.scoring.detectors.cotd import Cotd
from ood_monitor.scoring.detectors.dynamics import Dynamics
from ood_monitor.scoring.detectors.edsvm import Edsvm
from ood_monitor.scoring.detectors.regime import Regime
from ood_monitor.scoring.history import Batch
from ood_monitor.scoring.rows import Shape

DETECTORS: dict[str, Callable[[Files, Shape], Detector]] = {
    "cotd": Cotd,
    "edsvm": Edsvm,
    "dynamics": Dynamics,
    "regime": Regime,
}


class Detectors:
    """Runs the named detectors on the same rows."""

    def __init__(self, names: Sequence[str], files: Files, shape: Shape) -> None:
        self.by_name = {name: DETECTORS[name](files, shape) for name in names}
        self.owners = [name for name, each in self.by_name.items() for _ in each.channels]
        self.channels = [channel for each in self.by_name.values() for channel in each.channels]

    def measure(self, batch: Batch) -> tuple[Floats, Floats]:
        """Return the (n, channels) errors and the (n, detectors) scores."""
        errors, scores = zip(*[each.measure(batch) for each in self.by_name.values()], strict=True)
        return np.concatenate(errors, axis=1), np.array(scores).T
