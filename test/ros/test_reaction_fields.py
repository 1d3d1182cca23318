import math
import struct

import pytest
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PointStamped, PoseWithCovariance, Twist
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rcl_interfaces.srv import SetParameters
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState, JoyFeedback, JoyFeedbackArray
from std_msgs.msg import Bool, Float32, UInt8

from ood_monitor.errors import MonitorError
from ood_monitor.ros.reactions.fields import Draft, _packed, _unitree_crc, differences
from ood_monitor.ros.reactions.file import read_reactions


@pytest.fixture
def fields(tmp_path):
    def fields(text):
        (tmp_path / "r.yaml").write_text(f"on_stop:\n- topic: a\n  message:\n    {text}")
        return read_reactions(str(tmp_path / "r.yaml")).lists["on_stop"][0].fields

    return fields


@pytest.fixture
def sent(fields):
    def sent(kind, text):
        message = Draft(kind, fields(text)).stamped(lambda: Time(sec=7))
        return deserialize_message(serialize_message(message), kind)

    return sent


def test_text_becomes_whatever_the_field_holds(sent):
    state = sent(JointState, "{name: [on, 01], position: [1, 1e-3], effort: .nan}")
    assert (state.name, list(state.position)) == (["on", "01"], [1, 0.001])
    assert math.isnan(*state.effort)
    status = sent(DiagnosticStatus, "{level: 2, values: [{key: a}]}")
    assert (status.level, status.values[0].key) == (b"\x02", "a")
    assert sent(PoseWithCovariance, f"covariance: {list(range(36))}").covariance[35] == 35
    assert sent(Twist, "{}") == sent(Twist, "") == Twist()


@pytest.mark.parametrize("text", ["header: auto", "header: {stamp: now}"])
def test_a_stamp_can_be_the_time_of_sending(sent, text):
    assert sent(PointStamped, text).header.stamp.sec == 7


@pytest.mark.parametrize(
    ("kind", "text", "words"),
    [
        (Twist, "linear: {}\n    angualr: {}", "line 5: Twist has no 'angualr'.*`angular`"),
        (Twist, "linear: {x: fast}", "line 4: `x` takes a number, not 'fast'"),
        (Twist, "linear: {x: }", "`x` takes a number"),
        (Twist, "linear: [0, 0, 0]", "write Vector3 as .* x, y, z"),
        (Bool, "data: maybe", "true or false"),
        (UInt8, "data: 256", "from 0 to 255"),
        (UInt8, "data: 1.5", "a whole number"),
        (Float32, "data: 1e39", "too large"),
        (JointState, "name: [[a]]", "one value"),
        (PoseWithCovariance, "covariance: [1]", "36 values, not 1"),
        (ParameterDescriptor, "integer_range: [{}, {}]", "length of 1 at most"),
    ],
)
def test_a_misfit_is_named_with_its_line(sent, kind, text, words):
    with pytest.raises(MonitorError, match=words):
        sent(kind, text)


def test_a_reply_is_compared_in_the_expected_fields_only(fields):
    expect = fields("results: [{successful: true}]")
    wanted = Draft(SetParameters.Response, expect).message

    def judge(*outcomes):
        results = [SetParametersResult(successful=each, reason="any") for each in outcomes]
        return differences(SetParameters.Response(results=results), wanted, expect)

    assert judge(True) == []
    assert judge(False) == ["`successful` is False"]
    assert judge()


def test_unitrees_checksum_is_a_crc_32_mpeg_2_over_the_words_of_a_c_struct():
    motors = [JoyFeedback(type=1, id=2, intensity=0.5), JoyFeedback(type=3, intensity=-8.0)]
    data = _packed(JoyFeedbackArray(array=motors))
    assert data == struct.pack("BBfBBf", 1, 2, 0.5, 3, 0, -8.0)
    crc = 0xFFFFFFFF
    for (word,) in struct.iter_unpack("<I", data):
        crc ^= word
        for _ in range(32):
            crc = crc << 1 ^ (0x104C11DB7 if crc >> 31 else 0)
    assert _unitree_crc(data) == crc
