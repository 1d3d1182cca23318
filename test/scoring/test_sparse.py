import numpy as np
import pytest

from ood_monitor.scoring.changes.sparse import linear_map


@pytest.mark.parametrize("width", [5, 400])
@pytest.mark.parametrize("seed", range(3))
def test_it_equals_the_matrix_product(seed, width):
    random = np.random.default_rng(seed)
    matrix, values = random.normal(size=(width, 2 * width)), random.normal(size=(7, width))
    matrix[:, 3:] *= random.random((width, 2 * width - 3)) < 1.5 / width
    np.testing.assert_allclose(linear_map(matrix)(values), values @ matrix, atol=1e-12)
