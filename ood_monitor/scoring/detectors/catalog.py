"""The detectors that a model can hold, by name."""

from collections.abc import Callable

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.model.arrays import Files
from ood_monitor.model.folder import MANIFEST, REMEDY, Model
from ood_monitor.scoring.detectors.base import Explaining, Shape, shape_of
from ood_monitor.scoring.detectors.cotd import Cotd
from ood_monitor.scoring.detectors.dynamics import Dynamics
from ood_monitor.scoring.detectors.edsvm import Edsvm
from ood_monitor.scoring.detectors.regime import Regime

DETECTORS: dict[str, Callable[[Files, Shape], Explaining]] = {
    "cotd": Cotd,
    "edsvm": Edsvm,
    "dynamics": Dynamics,
    "regime": Regime,
}


def open_detectors(model: Model) -> dict[str, Explaining]:
    """Return a model's detectors, with no history. Refuse files that do not fit together."""
    shape, channels = shape_of(model.layout), 0
    try:
        detectors = {name: DETECTORS[name](model.files, shape) for name in model.manifest.detectors}
        for detector in detectors.values():
            channels += detector.score(np.zeros((1, 2 * shape.states + shape.actions))).shape[1]
            detector.forget()
        if channels != len(model.calibration["tables"]) or not model.description.state:
            raise ValueError("the calibration is for other detectors")
    except Exception as error:  # the manifest is no match for the files, whatever broke first
        raise MonitorError(
            f"{model.origin}: its files do not match {MANIFEST} ({error}). {REMEDY}"
        ) from error
    return detectors
