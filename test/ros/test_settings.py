import re
from pathlib import Path

import pytest
import yaml

from ood_monitor.ros.settings import BridgeSettings, MonitorSettings

ROOT = Path(__file__).resolve().parents[2]


def test_the_parameter_file_holds_the_defaults():
    [node] = yaml.safe_load((ROOT / "config" / "monitor.yaml").read_text()).values()
    listed = node["ros__parameters"]
    assert set(listed) == set(MonitorSettings.model_fields) - {"model", "shadow"}
    settings = MonitorSettings(**listed)
    assert settings.timeout_by_topic == {}
    assert settings.model_copy(update={"timeouts": []}) == MonitorSettings()


def test_every_parameter_is_described_and_documented():
    page = (ROOT / "docs" / "reference.md").read_text()
    documented = set(re.findall(r"`(\w+)`", page))
    fields = MonitorSettings.model_fields | BridgeSettings.model_fields
    assert set(fields) <= documented
    assert all(field.description for field in fields.values())


@pytest.mark.parametrize("entry", ["/odom", "/odom=0", "/odom=-1", "/odom=nan", "/odom=soon"])
def test_a_bad_timeout_is_refused_with_an_example(entry):
    with pytest.raises(ValueError, match="TOPIC=SECONDS"):
        MonitorSettings(timeouts=[entry])


def test_each_node_has_a_folder_under_ros_home(monkeypatch):
    monkeypatch.setenv("ROS_HOME", "/home")
    assert MonitorSettings().folder("/left/watcher") == Path("/home/ood_monitor/left.watcher")
    assert MonitorSettings(state_dir="/var").folder("/watcher") == Path("/var/watcher")
