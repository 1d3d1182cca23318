"""The checks that every detector passes, baselines included."""

import numpy as np


def check_detector(make_detector, rows):
    """`make_detector()` gives a new detector; `rows` are one episode's nominal [s, a, s']."""
    rows = np.ascontiguousarray(rows)
    untouched = rows.copy()
    detector = make_detector()
    whole = detector.score(rows).copy()
    assert whole.shape == (len(rows), len(detector.channels))
    assert np.isfinite(whole).all()
    assert np.ptp(whole[:, 0]) > 0, "its score is constant"
    assert detector.channels[0].share > 0
    np.testing.assert_array_equal(rows, untouched)

    def same(scores, why):
        np.testing.assert_allclose(scores, whole, rtol=1e-5, atol=1e-6, err_msg=why)

    same(make_detector().score(rows), "two copies differ")
    detector.forget()
    cuts = np.unique([1, 2, 3, *np.random.default_rng(0).integers(4, len(rows), 8)])
    same(np.vstack([detector.score(part) for part in np.split(rows, cuts)]), "batching matters")

    detector.forget()
    wild = rows[:10] + 50 * (rows.std(axis=0) + 1) * np.random.default_rng(1).normal(
        size=rows[:10].shape
    )
    assert np.isfinite(detector.score(wild)).all()
    detector.forget()
    same(detector.score(rows), "it remembers after forget()")
