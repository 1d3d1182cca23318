import numpy as np
import onnxruntime
import pytest
import torch
from support.models import cart_model, rows_of
from support.plants import cart

from ood_monitor.scoring.detectors.catalog import open_detectors
from ood_monitor.scoring.detectors.cotd import Cotd
from ood_monitor.scoring.monitor import Monitor
from ood_monitor.training import cotd
from ood_monitor.training.calibration import calibrate
from ood_monitor.training.settings import Settings


@pytest.mark.parametrize(("members", "action", "step"), [(5, False, 1), (1, True, 1), (3, True, 3)])
def test_the_scores_equal_those_of_torch_and_of_onnx_runtime(nominal, members, action, step):
    settings = Settings(effort=0.1, cotd_members=members, cotd_action=action, cotd_step=step)
    fitted, rows = cotd.train(nominal, settings), nominal.rows
    earlier = np.maximum(np.arange(len(rows)) - step + 1, 0)
    table = np.hstack((rows[earlier, :5], rows[:, 5:])) @ fitted.transform + fitted.offset
    assert table.shape[1] == 6 + 2 * action
    errors = fitted.ensemble.double()(*torch.tensor(table).tensor_split([3], dim=1))[0]
    expected = (errors**2).mean(-1).log().detach().numpy().T

    files = cotd.fit(nominal, settings)
    scores = Cotd(files, nominal.shape).score(rows)
    np.testing.assert_allclose(scores[:, 1:], expected, atol=1e-5)
    np.testing.assert_array_equal(scores[:, 0], scores[:, 1:].min(axis=1))

    session = onnxruntime.InferenceSession(files["cotd.onnx"])
    given = {session.get_inputs()[0].name: np.hstack((rows[earlier, :5], rows[:, 5:]))}
    np.testing.assert_allclose(session.run(None, given)[0], scores, atol=1e-9)


def test_alone_it_flags_by_the_papers_all_members_rule():
    held, fresh = cart(4000, 1), cart(4000, 2)
    model = calibrate(cart_model(1000, detectors=("cotd",), confidence=0.8), [held])
    pooled, members = (
        open_detectors(model)[0]["cotd"].score(rows_of(run))[:, 1:] for run in (held, fresh)
    )
    flagged = Monitor(model).replay(fresh).ood
    # The quantile is read from a table, so it may be a few ranks off.
    surely, possibly = ((members > np.quantile(pooled, q)).all(axis=1) for q in (0.803, 0.797))
    assert surely.sum() > 20
    assert flagged[surely].all()
    assert not flagged[~possibly].any()
