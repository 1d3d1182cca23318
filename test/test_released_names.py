"""Every name of a release must keep working. A release adds its names to the file; none leaves."""

import inspect
import json
import re
from pathlib import Path

import pytest
from typer.main import get_command

import ood_monitor
from ood_monitor.cli.main import app
from ood_monitor.ros.settings import BridgeSettings, MonitorSettings
from ood_monitor.safety.gate import GateSettings

ROOT = Path(__file__).resolve().parents[1]
RELEASED = json.loads((ROOT / "test/data/released-names.json").read_text())


def commands(group, prefix=""):
    """Each command's options, and its arguments in order."""
    found = {}
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            found |= commands(command, f"{name} ")
        else:
            words = [word for each in command.params for word in (*each.opts, *each.secondary_opts)]
            found[prefix + name] = {
                "options": sorted(word for word in words if word.startswith("-")),
                "arguments": sum(not word.startswith("-") for word in words),
            }
    return found


def message_fields(name):
    lines = (ROOT / f"msg/{name}.msg").read_text().splitlines()
    return [" ".join(words) for line in lines if (words := line.partition("#")[0].split())]


def defaults(settings):
    return json.loads(settings().model_dump_json())


@pytest.mark.parametrize("name", RELEASED["commands"])
def test_a_command_keeps_its_options_and_arguments(name):
    now, then = commands(get_command(app))[name], RELEASED["commands"][name]
    assert set(then["options"]) <= set(now["options"])
    assert then["arguments"] <= now["arguments"]


@pytest.mark.parametrize("name", RELEASED["messages"])
def test_a_message_keeps_exactly_its_fields(name):
    assert message_fields(name) == RELEASED["messages"][name]


@pytest.mark.parametrize("settings", [MonitorSettings, GateSettings, BridgeSettings])
def test_a_node_keeps_its_parameters_and_their_defaults(settings):
    then = RELEASED["parameters"][settings.__name__]
    assert {name: defaults(settings)[name] for name in then} == then


@pytest.mark.parametrize("name", RELEASED["launch"])
def test_a_launch_file_keeps_its_arguments(name):
    words = set(re.findall(r'"(\w+)"', (ROOT / "launch" / name).read_text()))
    assert set(RELEASED["launch"][name]) <= words


@pytest.mark.parametrize("name", RELEASED["methods"])
def test_a_method_of_the_monitor_keeps_its_arguments(name):
    then = RELEASED["methods"][name]
    now = inspect.signature(getattr(ood_monitor.Monitor, name)).parameters
    assert list(now)[: len(then)] == then
    assert all(now[added].default is not inspect.Parameter.empty for added in set(now) - set(then))


def test_a_verdict_is_the_same_tuple():
    verdict = ood_monitor.Monitor.load("cartpole").step([0] * 4, 0, [0] * 4)
    assert isinstance(verdict, ood_monitor.Verdict)
    assert list(verdict._asdict()) == RELEASED["verdict"]
    assert tuple(verdict) == tuple(getattr(verdict, name) for name in RELEASED["verdict"])
    assert issubclass(ood_monitor.MonitorError, Exception)
