"""`launch` is in no wheel, so the launch files are read here and run in ros/test_launch.py."""

import ast
import sys
from pathlib import Path

import pytest

from ood_monitor.ros.demo.cases import demo_cases
from ood_monitor.ros.settings import BridgeSettings, MonitorSettings
from ood_monitor.safety.gate_settings import GateSettings

ROOT = Path(__file__).resolve().parents[1]
SETTINGS = {"monitor": MonitorSettings, "gate": GateSettings, "bridge": BridgeSettings}


def walk(tree, kind):
    return [node for node in ast.walk(tree) if isinstance(node, kind)]


def calls(tree, function):
    return [call for call in walk(tree, ast.Call) if ast.unparse(call.func) == function]


def parameter_names(expression, tree):
    """The keys of its dictionaries and the arguments of its `overrides`, through any variable."""
    names = {key.value for mapping in walk(expression, ast.Dict) for key in mapping.keys}
    names |= {word.value for call in calls(expression, "overrides") for word in call.args}
    if "case['gate']" in ast.unparse(expression):
        return {name for case in demo_cases().values() for name in case.get("gate", ())}
    variables = {name.id for name in walk(expression, ast.Name)}
    for assignment in walk(tree, ast.Assign):
        if ast.unparse(assignment.targets[0]) in variables:
            names |= parameter_names(assignment.value, tree)
    return names


@pytest.mark.parametrize(
    ("file", "executables"), [("monitor", {"monitor", "gate"}), ("demo", {"bridge", "gate"})]
)
def test_executables_and_parameters_are_the_nodes_own(file, executables):
    tree = ast.parse((ROOT / f"launch/{file}.launch.py").read_text())
    nodes = [{each.arg: each.value for each in call.keywords} for call in calls(tree, "Node")]
    assert {node["executable"].value for node in nodes} == executables
    for node in nodes:
        executable, names = node["executable"].value, parameter_names(node["parameters"], tree)
        assert node["package"].value == "ood_monitor"
        assert (ROOT / "scripts" / executable).is_file()
        assert names
        assert names <= {*SETTINGS[executable].model_fields, "use_sim_time"}


@pytest.mark.parametrize("file", ["monitor", "demo"])
def test_a_launch_file_imports_only_what_the_system_has_for_ros2(file):
    tree = ast.parse((ROOT / f"launch/{file}.launch.py").read_text())
    modules = [each.module for each in walk(tree, ast.ImportFrom)]
    modules += [alias.name for each in walk(tree, ast.Import) for alias in each.names]
    packages = {module.partition(".")[0] for module in modules}
    assert packages - sys.stdlib_module_names == {"launch", "launch_ros", "yaml"}
