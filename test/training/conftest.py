import numpy as np
import pytest
from support.models import rows_of
from support.plants import cart


@pytest.fixture
def nominal():
    from ood_monitor.scoring.detectors.base import Shape
    from ood_monitor.training.data import Data

    run = cart(1000, 0)
    return Data(rows_of(run), run.starts, np.ones(len(run), bool), Shape(3, 2, False, 20.0))
