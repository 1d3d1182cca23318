"""docs/lerobot.md, command by command, on LeRobot's own programs. See scripts/test-lerobot."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ood_monitor.sim import pick

HERE = Path(__file__).resolve().parent
PAGE = (HERE.parents[2] / "docs/lerobot.md").read_text().replace("\\\n", "")
TRAIN, SHADOW, ARMED, ANALYZE = map(
    shlex.split, re.findall(r"^```sh\n(.*?)^```", PAGE, re.M | re.S)
)
FAULT_AT = 150

POLICY = """
from lerobot.configs.types import FeatureType, PolicyFeature
from lerobot.policies.act.processor_act import make_act_pre_post_processors
from lerobot_robot_simulated import PlayedConfig, PlayedPolicy

config = PlayedConfig(
    input_features={"observation.state": PolicyFeature(FeatureType.STATE, (6,))},
    output_features={"action": PolicyFeature(FeatureType.ACTION, (6,))},
    device="cpu",
)
config.normalization_mapping = {}
for part in (PlayedPolicy(config), *make_act_pre_post_processors(config)):
    part.save_pretrained("my_policy")
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Run a command in a folder with a data set, a policy and the page's monitor."""
    folder = tmp_path_factory.mktemp("page")
    (folder / "lerobot_robot_simulated-1.dist-info").mkdir()
    metadata = "Metadata-Version: 2.1\nName: lerobot_robot_simulated\nVersion: 1\n"
    (folder / "lerobot_robot_simulated-1.dist-info/METADATA").write_text(metadata)
    path = os.pathsep.join(map(str, (HERE.parents[2], HERE, folder)))
    environment = os.environ | {"PYTHONPATH": path, "HF_HOME": str(folder / "hf")}

    def run(program, *words):
        start = ["python", "-m", "ood_monitor"] if program == "ood-monitor" else [program]
        words = [word.replace("so101_follower", "simulated") for word in words]
        command = [Path(sys.executable).with_name(start[0]), *start[1:], *words]
        (folder / "arm.json").unlink(missing_ok=True)
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        print(done.stdout, done.stderr)  # noqa: T201 - shown when a test fails
        if (folder / "arm.json").exists():
            vars(done).update(json.loads((folder / "arm.json").read_text()))
        return done

    pick.write(folder / "my_dataset", [pick.demo(seed, seed % 3) for seed in range(20)])
    assert run("python", "-c", POLICY).returncode == 0
    assert run(*TRAIN, "--effort=0.2").returncode == 0
    return run


def test_a_healthy_roll_out_ends_as_usual(run):
    done = run(*ARMED, "--duration=12", "--interpolation_multiplier=2")
    assert (done.returncode, done.id, done.torque) == (0, "my_arm", False)
    assert "Could not return" not in done.stderr
    assert done.state == pytest.approx(done.sent[0], abs=3)  # it was driven home


def test_shadow_mode_reports_a_wild_command_and_sends_it(run):
    done = run(*SHADOW, "--duration=7", "--policy.wild=true")
    assert done.returncode == 0
    assert re.search("would be a stop.*shoulder_lift", done.stderr)
    assert np.diff(done.sent, axis=0).max() > 35


def test_a_wild_command_is_never_sent(run):
    done = run(*ARMED, "--policy.wild=true")
    assert re.search("Stopped.*shoulder_lift", done.stderr.splitlines()[-1])
    assert np.abs(np.diff(done.sent, axis=0)).max() < 15
    assert done.torque
    assert done.sent[-1][:5] == pytest.approx(done.state[:5], abs=3)  # held, not driven home
    assert run(*ANALYZE).returncode in (0, 1)


def test_a_seized_joint_ends_a_recording_and_keeps_its_finished_episodes(run):
    robot = [word for word in ARMED if word.startswith("--robot.")]
    episodes = "repo_id=me/more root=more single_task=pick push_to_hub=false episode_time_s=2"
    flags = [f"--dataset.{each}" for each in (*episodes.split(), "reset_time_s=1", "video=false")]
    flags += ["--teleop.type=person", "--play_sounds=false", "--robot.stall=true"]
    done = run("lerobot-record", *robot, *flags)
    assert "Stopped" in done.stderr.splitlines()[-1]
    assert FAULT_AT < len(done.sent) < FAULT_AT + 90
    assert done.torque
    assert done.sent[-1][0] == pytest.approx(done.state[0], abs=1)  # it no longer pushes
    assert run("ood-monitor", "analyze", "my_monitor", "more@0").returncode == 0


def test_the_stock_arm_takes_the_pages_flags():
    import draccus
    from lerobot.robots import RobotConfig
    from lerobot.utils.import_utils import register_third_party_plugins

    register_third_party_plugins()
    flags = dict(word.removeprefix("--robot.").split("=") for word in ARMED if "--robot." in word)
    config = draccus.decode(RobotConfig, flags)
    assert (config.port, config.monitor, config.use_degrees) == ("/dev/ttyACM0", "my_monitor", True)
