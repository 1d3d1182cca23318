from copy import deepcopy

import numpy as np
import pytest

from ood_monitor.scoring.fused.program import Program
from ood_monitor.scoring.fused.values import join

WIDTHS = (1, 7, 8, 33, 100)  # around the sizes of a vector and of a block
CASES = {
    "arithmetic": (lambda x: (x * x - 2.0) / (x + 50.0), lambda x: (x * x - 2) / (x + 50)),
    "exp": (lambda x: (x * 20.0).apply("exp"), lambda x: np.exp(20 * x)),
    "log": (lambda x: x.apply("fabs").apply("log"), lambda x: np.log(np.abs(x))),
    "sqrt": (lambda x: x.apply("fabs").apply("sqrt"), lambda x: np.sqrt(np.abs(x))),
    "tanh": (lambda x: x.tanh(), np.tanh),
    "clip": (lambda x: x.clip(-1, 2), lambda x: x.clip(-1, 2)),
    "sum": (lambda x: x.reduce("sum"), lambda x: x.sum(axis=1, keepdims=True)),
    "broadcast": (lambda x: x - x.reduce("max"), lambda x: x - x.max(axis=1, keepdims=True)),
    "take": (lambda x: x.take(range(x.width)[::-1]), lambda x: x[:, ::-1]),
    "join": (lambda x: join(x, x.reduce("min"), x), lambda x: np.c_[x, x.min(axis=1), x]),
    "total": (lambda x: x.total(), lambda x: x.cumsum(axis=0)),
}


def on_rows(function, rows):
    return Program(lambda inputs: [function(inputs.row)], rows.shape[1]).run(rows)


@pytest.mark.parametrize("name", CASES)
def test_it_computes_what_numpy_does(name):
    ours, theirs = CASES[name]
    for width in WIDTHS:
        rows = np.random.default_rng(width).normal(0, 3, (40, width))
        np.testing.assert_allclose(on_rows(ours, rows), theirs(rows), rtol=1e-12, atol=1e-13)


@pytest.mark.parametrize("name", CASES)
def test_a_nan_is_never_lost(name):
    rows = np.ones((1, 9))
    rows[0, 4] = np.nan
    assert np.isnan(on_rows(CASES[name][0], rows)).any()


@pytest.mark.parametrize("stored", ["f4", "f8"])
@pytest.mark.parametrize("filled", [0.0, 0.02, 1.0])
def test_a_product_equals_numpys(stored, filled):
    random = np.random.default_rng(0)
    for shape in zip(WIDTHS, WIDTHS[::-1], strict=True):
        matrix = (random.normal(size=shape) * (random.random(shape) < filled)).astype(stored)
        rows = random.normal(size=(20, shape[0]))
        product = on_rows(lambda row, matrix=matrix: row @ matrix, rows)
        np.testing.assert_allclose(product, rows @ matrix, atol=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_history_is_right_however_rows_are_batched(seed):
    random = np.random.default_rng(seed)
    rows, (span, lag) = random.normal(size=(900, 3)), random.integers(1, 400, 2).tolist()
    program = Program(lambda x: [*x.window_sums(x.row, [span]), *x.earlier(x.row, [lag])], 3)
    program.run(rows[::-1])
    program.restart()
    parts = np.split(rows, np.unique([1, 2, *random.integers(3, 900, 6)]))
    got = np.vstack([program.run(part) for part in parts])
    sums = [rows[max(0, n - span) : n].sum(axis=0) for n in range(1, 901)]
    np.testing.assert_allclose(got[:, :3], sums, atol=1e-9)
    np.testing.assert_array_equal(got[:, 3:], rows[np.maximum(np.arange(900) - lag, 0)])
    np.testing.assert_array_equal(got, np.hstack(program.outputs(rows)))


def test_a_copy_goes_on_alone():
    program, ones = Program(lambda inputs: [inputs.row.total()], 1), np.ones((1, 1))
    program.run(ones)
    other = deepcopy(program)
    assert [each.run(ones).item() for each in (other, other, program)] == [2, 3, 2]


@pytest.mark.parametrize(
    "describe",
    [
        lambda inputs: inputs.row.take([3]),
        lambda inputs: inputs.row.take([-1]),
        lambda inputs: inputs.row @ np.ones((4, 2)),
        lambda inputs: inputs.row + np.ones(4),
        lambda inputs: inputs.earlier(inputs.row, [-1])[0],
    ],
)
def test_sizes_that_would_read_other_memory_are_refused(describe):
    with pytest.raises(ValueError, match=r"outside|rows|broadcast|negative"):
        Program(lambda inputs: [describe(inputs)], 3)
