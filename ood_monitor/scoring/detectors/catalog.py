"""The detectors that a model can hold, by name."""

from collections.abc import Callable

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.model.arrays import Files
from ood_monitor.model.folder import MANIFEST, REMEDY, Model
from ood_monitor.scoring.detectors.base import FusedDetector, Shape, shape_of
from ood_monitor.scoring.detectors.cotd import Cotd
from ood_monitor.scoring.detectors.dynamics import Dynamics
from ood_monitor.scoring.detectors.edsvm import Edsvm
from ood_monitor.scoring.detectors.regime import Regime
from ood_monitor.scoring.fused.program import Program

DETECTORS: dict[str, Callable[[Files, Shape], FusedDetector]] = {
    "cotd": Cotd,
    "edsvm": Edsvm,
    "dynamics": Dynamics,
    "regime": Regime,
}


def open_detectors(model: Model) -> tuple[dict[str, FusedDetector], Program]:
    """Return a model's detectors, and one program for them all. Refuse files that do not match."""
    shape = shape_of(model.layout)
    try:
        detectors = {name: DETECTORS[name](model.files, shape) for name in model.manifest.detectors}
        program = Program(
            lambda inputs: [each.describe(inputs) for each in detectors.values()], shape.width
        )
        channels = program.fresh().run(np.zeros((1, shape.width))).shape[1]
        if channels != len(model.calibration["tables"]) or not model.description.state:
            raise ValueError("the calibration is for other detectors")
    except Exception as error:  # the manifest is no match for the files, whatever broke first
        raise MonitorError(
            f"{model.origin}: its files do not match {MANIFEST} ({error}). {REMEDY}"
        ) from error
    return detectors, program
