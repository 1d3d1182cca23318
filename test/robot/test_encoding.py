import numpy as np
from scipy.spatial.transform import Rotation

from ood_monitor.robot.encoding import Encoder, Encoding, Quaternion


def test_plain_signals_are_not_copied():
    raw = np.ones((3, 2))
    assert Encoder(("a", "b"), Encoding())(raw) is raw


def test_an_angle_is_continuous_where_it_wraps():
    encode = Encoder(("yaw", "speed"), Encoding(angles=(0,)))
    before, after = encode(np.array([[np.pi - 1e-3, 2], [-np.pi + 1e-3, 2]]))
    assert np.abs(after - before).max() < 3e-3
    assert encode.features == ("speed", "yaw", "yaw")


def test_a_quaternion_becomes_rows_of_its_matrix_whatever_its_sign_or_length():
    xyzw = np.random.default_rng(0).normal(size=(20, 4))
    encode = Encoder(tuple("xyzw"), Encoding(quaternions=[Quaternion(name="q", wxyz=(3, 0, 1, 2))]))
    rows = Rotation.from_quat(xyzw).as_matrix()[:, [0, 2]].reshape(20, 6)
    np.testing.assert_allclose(encode(xyzw), rows, atol=1e-12)
    np.testing.assert_allclose(encode(-3 * xyzw[0]), rows[0], atol=1e-12)
    assert np.isfinite(encode(np.zeros(4))).all()


def test_only_an_allowed_nan_becomes_finite():
    raw = np.array([[np.nan, 1], [2, np.nan], [np.inf, 1]])
    features = Encoder(("a", "b"), Encoding(nullable=(0,)))(raw)
    np.testing.assert_equal(features, [[0, 1, 1], [2, np.nan, 0], [np.inf, 1, 0]])
    assert np.isnan(raw[0, 0])
