import numpy as np
import pytest

from ood_monitor.scoring.detectors.conformal import MOST_SURPRISE, Surprise, fit_table


@pytest.mark.parametrize("law", ["normal", "standard_cauchy", "exponential"])
def test_fresh_values_have_uniform_p_values(law):
    draw = getattr(np.random.default_rng(0), law)
    p_values = np.exp(-Surprise(fit_table(draw(size=50_000))[None])(draw(size=(200_000, 1))))
    for level in (0.5, 0.1, 0.01):
        assert (p_values < level).mean() == pytest.approx(level, rel=0.15)


def test_stranger_scores_higher_beyond_the_data_and_stays_finite():
    table = fit_table(np.random.default_rng(0).normal(size=1000))
    surprise = Surprise(table[None])(np.array([[-1e30], [0], [5], [10], [50], [1e30]]))[:, 0]
    assert (np.diff(surprise) > 0).all()
    assert surprise[[0, -1]] == pytest.approx([0, MOST_SURPRISE])


def test_columns_do_not_reach_into_each_others_tables():
    random = np.random.default_rng(0)
    tables = np.array([fit_table(scale * random.normal(size=500)) for scale in (1e-3, 1, 1e3)])
    values = random.standard_cauchy((1000, 3)) * (1e-3, 1, 1e3)
    alone = [np.interp(column, *table) for column, table in zip(values.T, tables, strict=True)]
    np.testing.assert_allclose(Surprise(tables)(values).T, alone, atol=1e-6)


def test_a_constant_channel_is_surprised_only_when_it_moves():
    surprise = Surprise(fit_table(np.zeros(500))[None])(np.array([[0.0], [0.1]]))[:, 0]
    assert surprise[0] == 0
    assert surprise[1] > 100
