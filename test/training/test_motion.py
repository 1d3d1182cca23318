import numpy as np
import pytest
import torch
from support.models import rows_of
from support.plants import cart

from ood_monitor.scoring.detectors.motion import REACH, Motion, Taps
from ood_monitor.training import motion
from ood_monitor.training.data import Data
from ood_monitor.training.motion_inputs import Plan, Table, choose_plan


def test_the_joined_arrays_equal_both_torch_models(nominal):
    table, held = Table(nominal, Plan(2, True, 2, np.empty(0))), nominal.validation()
    models = [
        motion.fit_model(table.values, x, y, ~held, held, (size, size), 40, np.ones(y.shape[1]))
        for x, y, size in ((table.forward, table.step, 64), (table.inverse, table.command, 8))
    ]
    arrays = table.arrays | motion.export(models, table.values, held, table.step, np.ones(3))
    taps = Taps(arrays, 8).read_episode(nominal.rows)
    np.testing.assert_array_equal(taps, table.values)

    def in_torch(model):
        x, y = (torch.tensor(taps @ a + b) for a, b in (model.inputs, model.targets))
        return torch.stack(model.density(x.clamp(-REACH, REACH).float(), y.float())).detach()

    expected = np.concatenate([in_torch(model) for model in models], axis=2)
    np.testing.assert_allclose(Motion(arrays).predict(taps)[:2], expected, atol=1e-4)


@pytest.mark.parametrize("delay", [0, 1, 3, 7])
def test_the_commands_delay_is_found(nominal, delay):
    data = Data(rows_of(cart(1000, 0, delay)), nominal.starts, nominal.fit, nominal.shape)
    assert choose_plan(data).delay == delay
