from dataclasses import replace

import pytest


def tiny_model(runs, description, layout, **changes):
    """A model that trains in seconds: no search, few gradient steps, two detectors."""
    pytest.importorskip("torch")
    from ood_monitor.training.fit import fit_model
    from ood_monitor.training.settings import Settings

    settings = Settings(detectors=("dynamics", "regime"), effort=0.15, edsvm_trials=1)
    return fit_model(list(runs), description, layout, replace(settings, **changes))
