"""The installed package, used from another folder. `make test-installs` runs this by each route."""

import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from shutil import which
from xml.etree import ElementTree

import pytest

import ood_monitor
from ood_monitor.paths import share_dir


@pytest.fixture
def run(tmp_path):
    command = which("ood-monitor", path=Path(sys.executable).parent) or which("ood-monitor")
    return lambda *words: subprocess.run(
        [command, *words], cwd=tmp_path, capture_output=True, text=True, check=False
    )


def test_a_shipped_model_finds_a_fault_in_a_bag_and_writes_its_page(run, tmp_path):
    fault = ("--fault", "force=20", "--fault-at", "200")
    recorded = run("record", "cartpole", "-o", "bag", "--steps", "400", *fault)
    assert recorded.returncode == 0, recorded.stderr
    analyzed = run("analyze", "cartpole", "bag", "--json", "--html", "page.html")
    assert analyzed.returncode == 1, analyzed.stderr
    (recording,) = json.loads(analyzed.stdout)["recordings"]
    assert 200 <= recording["stops"][0]["step"] < 300
    assert "<html" in (tmp_path / "page.html").read_text()


@pytest.mark.skipif(find_spec("rclpy") is not None, reason="for installs without ROS")
@pytest.mark.parametrize(
    "words", ["demo", "gate", "run cartpole", "bridge cartpole", "doctor cartpole"]
)
def test_without_ros_its_commands_say_what_is_missing(run, words):
    result = run(*words.split())
    assert result.returncode == 2
    assert "needs ROS 2" in result.stderr
    assert "Traceback" not in result.stderr


def test_the_benchmarks_are_not_installed(tmp_path):
    words = [sys.executable, "-c", "import ood_monitor; import benchmarks"]
    result = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "No module named 'benchmarks'" in result.stderr


def test_both_routes_have_one_version():
    package = ElementTree.parse(share_dir() / "package.xml")
    assert package.findtext("version") == ood_monitor.__version__


def test_the_models_stay_small():
    assert 0 < sum(file.stat().st_size for file in (share_dir() / "models").rglob("*")) < 15e6
