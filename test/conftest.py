import os
from pathlib import Path

import pytest

from ood_monitor.model.folder import Model

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def data():
    """The folder of other people's policies, bags and recordings."""
    folder = Path(os.environ.get("OOD_MONITOR_DATA", ROOT.parent / "shared"))
    if not (folder / "bags").is_dir():
        pytest.skip(f"no test data in {folder}: set OOD_MONITOR_DATA")
    return folder


@pytest.fixture(scope="session")
def stored():
    """The model of format 1: all four detectors on `support.plants.cart`, and no torch needed."""
    return Model.load(ROOT / "test/data/format-1/model")


@pytest.fixture(scope="session")
def stored_2():
    """The model of format 2, on the same cart."""
    return Model.load(ROOT / "test/data/format-2/model")


@pytest.fixture(scope="session")
def picker(tmp_path_factory):
    """A model folder, trained on a LeRobot data set of the simulated arm that picks up a cube."""
    for library in ("torch", "mujoco", "pyarrow"):
        pytest.importorskip(library)
    import ood_monitor
    from ood_monitor.sim import pick

    folder = tmp_path_factory.mktemp("picker")
    pick.write(folder / "demos", [pick.demo(seed, seed % 3) for seed in range(12)])
    quick = {"effort": 0.15, "edsvm_trials": 1, "edsvm_rows": 300}
    ood_monitor.train(folder / "demos", **quick).save(folder / "model")
    return folder / "model"
