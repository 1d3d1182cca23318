"""The detectors that a model can hold, by name."""

from collections.abc import Callable

from ood_monitor.detectors.base import Explaining, Files, Shape
from ood_monitor.detectors.cotd import Cotd
from ood_monitor.detectors.dynamics import Dynamics
from ood_monitor.detectors.edsvm import Edsvm
from ood_monitor.detectors.regime import Regime

DETECTORS: dict[str, Callable[[Files, Shape], Explaining]] = {
    "cotd": Cotd,
    "edsvm": Edsvm,
    "dynamics": Dynamics,
    "regime": Regime,
}
