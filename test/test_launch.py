"""`launch` is in no wheel, so the launch files are read here and run in ros/test_launch.py."""

import ast
from pathlib import Path

import pytest

from ood_monitor.ros.settings import BridgeSettings, MonitorSettings
from ood_monitor.safety.gate import GateSettings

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
    variables = {name.id for name in walk(expression, ast.Name)}
    for assignment in walk(tree, ast.Assign):
        if ast.unparse(assignment.targets[0]) in variables:
            names |= parameter_names(assignment.value, tree)
    return names


@pytest.mark.parametrize(
    ("file", "executables"), [("monitor", {"monitor", "gate"}), ("demo", {"bridge"})]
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
