import numpy as np

from ood_monitor.training.edsvm import drifted_pairs
from ood_monitor.training.settings import Settings


def test_twins_follow_the_papers_two_equations(nominal):
    plain, twins = drifted_pairs(nominal, np.arange(900), Settings(edsvm_noise=0))
    rows = [np.flatnonzero((nominal.rows[:, :3] == row[:3]).all(axis=1))[0] for row in plain]
    state, _, after = nominal.shape.split(nominal.rows[rows])
    moved = twins[:, 3:6] - plain[:, 3:6]

    def toward(other):
        rate = moved / (other - after)
        return (np.ptp(rate, axis=1) < 1e-6) & (rate[:, 0] >= 0.02) & (rate[:, 0] <= 0.05)

    back, ahead = toward(state), toward(nominal.rows[np.add(rows, 1), 5:])
    assert (back ^ ahead).all()
    assert 0.4 < ahead.mean() < 0.6
    np.testing.assert_array_equal(twins[:, [0, 1, 2, 6, 7]], plain[:, [0, 1, 2, 6, 7]])
