import re
from pathlib import Path

import pytest

from ood_monitor.errors import MonitorError
from ood_monitor.robot.description import (
    Description,
    dump_description,
    gym_description,
    load_description,
    parse_description,
)
from ood_monitor.robot.schema import Condition, Source

STATE = "state: [{topic: /a, fields: [x]}]\n"
FULL = """
rate: 20
episode: run
state:
  - topic: /joint_states
    joints: [on, 01, '1e3']
    fields: [position]
    angles: position
    timeout: 1e-1
  - topic: /low
    fields: ["motor_state[0:12].q", imu.quaternion]
    quaternions: [imu.quaternion]
    allow_nan: true
action:
  - {topic: /cmd, fields: [linear.x], names: [vorwärts], idle: 0, clock: arrival}
monitor_when: {topic: /mode, field: data, equals: [AUTO, 14, true], idle: hold}
"""


def test_names_stay_text_and_numbers_become_numbers():
    description = parse_description(FULL)
    assert description.state[0].joints == ("on", "01", "1e3")
    assert description.state[0].timeout == 0.1
    assert description.action[0].idle == (0.0,)
    assert description.topics == ("/joint_states", "/low", "/cmd", "/mode")


@pytest.mark.parametrize(
    "description", [parse_description(FULL), gym_description(["no", "1"], ["null"], True, 50)]
)
def test_a_dump_reads_back_the_same(description):
    assert parse_description(dump_description(description)) == description


@pytest.mark.parametrize(
    "saved",
    [
        FULL.replace("\n", "\r\n").encode("utf-8-sig"),
        FULL.encode("utf-16"),
        f"```yaml{FULL}```".replace("rate: ", "rate:\xa0").encode(),
        FULL.replace("\n", "\t# a\tremark\r\n\t\r\n").replace("rate: ", "rate:\t").encode(),
        FULL.replace("state:", "State:").replace("arrival", "Arrival").encode(),
        f"# robot\n---{FULL}time_column:\n\n".encode(),
    ],
)
def test_files_as_people_save_them(saved, tmp_path):
    (tmp_path / "robot.yaml").write_bytes(saved)
    assert load_description(tmp_path / "robot.yaml") == parse_description(FULL)


def test_tables_list_their_columns():
    description = parse_description("""
        time_column: t
        time_unit: ms
        episode: run
        state: [{file: pro_*.csv, columns: [v]}, {file: imu_*.csv, columns: [ax]}]
        action: [{file: pro_*.csv, columns: [current]}]
        monitor_when: {file: imu_*.csv, column: z, above: 0.3}
    """)
    assert description.columns("pro_*.csv") == ("v", "current", "run")
    assert description.columns("imu_*.csv") == ("ax", "z")
    assert description.time_scale == 1e-3


BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 30)}]\n" for i in range(6)
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "`state` is missing"),
        ("just words", "expected `key: value`"),
        ("states: []", "unknown key `states`. The keys here are: rate"),
        ("state: []", "at least one source"),
        ("state: [{topic: /a}]", "`state`, entry 1: a source needs `topic` and `fields`"),
        ("state: [{topic: /a, fields: [data[0]]}]", "line 1: inside [...], quote a path"),
        ("state: [{topic: /a, fields: [__class__]}]", "not a field path"),
        ("state: [{topic: /a, fields: [x, x]}]", "`x` is listed twice"),
        ("state: [{topic: /a, fields: [x], idle: 0}]", "cannot have `idle`"),
        ("state: [{columns: [x]}]", "needs `time_column`"),
        ("state:\n\t- topic: /a", "line 2: YAML takes no tabs"),
        (STATE + STATE, "line 2: `state` is given twice"),
        (STATE + "rate: fast", "`rate`: Input should be a valid number"),
        (STATE + "rate: nan", "`rate`"),
        (STATE + "rate: 1e6", "10000"),
        (STATE + "action: [{columns: [u]}]", "not a mixture"),
        (STATE + "action: [{topic: /b, fields: [u], idle: inf}]", "`idle`"),
        (STATE + "monitor_when: {topic: /b, field: z}", "give `equals`"),
        (STATE + "monitor_when: {topic: /b, field: z, above: 2, below: 1}", "no value is above 2"),
        ("state: [" + "{topic: /a, fields: [x]}," * 33 + "]", "at most 32 sources"),
        pytest.param("[" * 100_000, "nests at most", id="deep"),
        pytest.param("#" * 300_000, "at most 256 KiB", id="long"),
        pytest.param(BOMB, "holds at most", id="aliases"),
        ("state: &loop [*loop]", "levels deep"),
        (b"state: \xff\xfe\xfa", "Save it as UTF-8"),
    ],
)
def test_errors_name_the_file_and_the_cause(text, expected):
    with pytest.raises(MonitorError) as error:
        parse_description(text, "mine.yaml")
    assert str(error.value).startswith("mine.yaml: ")
    assert expected in str(error.value)


def test_the_manual_shows_valid_descriptions_and_every_key():
    page = (Path(__file__).parents[2] / "docs/data.md").read_text()
    examples = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    assert len([parse_description(example) for example in examples]) == 3
    keys = {key for part in (Description, Source, Condition) for key in part.model_fields}
    assert not {key for key in keys if f"`{key}`" not in page}
