import numpy as np
import pytest

from ood_monitor.scoring.detectors.history import WindowSums


@pytest.mark.parametrize("seed", range(5))
def test_window_sums_equal_plain_sums_however_rows_are_batched(seed):
    random = np.random.default_rng(seed)
    features, spans = random.normal(size=(1500, 2)), random.integers(1, 400, 2).tolist()
    sums = WindowSums(spans, 2)
    parts = np.split(features, np.unique([1, 2, *random.integers(3, 1500, 6)]))
    got = np.concatenate([sums.extend(part) for part in parts], axis=1)
    plain = [[features[max(0, n - span) : n].sum(axis=0) for n in range(1, 1501)] for span in spans]
    np.testing.assert_allclose(got, plain, atol=1e-9)
