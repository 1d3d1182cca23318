"""The page about a model and its calibration that `train` and `calibrate` write."""

from pathlib import Path

from ood_monitor.model.folder import DESCRIPTION, Model
from ood_monitor.model.summary import describe
from ood_monitor.report.detectors import explain_scores
from ood_monitor.report.html import write_page


def write_model_page(path: Path, model: Model) -> None:
    """Write what `model` watches and how far the data supports its budget, as one offline page."""
    calibration = model.manifest.calibration
    curves = {
        "observed": calibration.observed_curve,
        "extrapolated": calibration.extrapolated_curve,
    }
    write_page(
        path,
        "model.html",
        model=model,
        sentences=describe(model),
        scores=explain_scores(model.manifest.detectors),
        description=model.files[DESCRIPTION].decode(),
        data={
            "budget": calibration.false_stops_per_hour,
            # A rate of zero has no place on a logarithmic axis.
            **{name: [point for point in curve if point[1] > 0] for name, curve in curves.items()},
        },
    )
