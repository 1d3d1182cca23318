import os
import signal
import sys
from pathlib import Path

import pytest

from ood_monitor.model.folder import Model

ROOT = Path(__file__).resolve().parents[1]
# For benchmarks/. Last, or the checkout would hide an installed package's generated messages.
sys.path.append(str(ROOT))
os.environ.setdefault("OOD_MONITOR_DATA", str(ROOT.parent / "shared"))
# A shell ignores Ctrl-C for what it starts in the background, and every child would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The ROS packages that come in no wheel. scripts/test-install adds what its environments leave out.
MAY_LACK = [
    "for installs without ROS",
    *("bondpy", "launch_ros", "launch_xml"),
    *("controller_manager_msgs", "px4_msgs", "unitree_"),
    *os.environ.get("OOD_MONITOR_MAY_LACK", "").split(),
]


def _fail_a_skip_in_ci(report):
    """Only a developer's own run may skip for want of ROS, a browser, data or a library."""
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if not any(name in reason for name in MAY_LACK):
            report.outcome, report.longrepr = "failed", f"CI may not skip. {reason}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_a_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_a_skip_in_ci((yield))


@pytest.fixture(scope="session")
def data():
    """The folder of other people's policies, bags and recordings."""
    folder = Path(os.environ["OOD_MONITOR_DATA"])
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
