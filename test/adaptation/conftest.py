import pytest
from support.models import cart_model
from support.plants import cart

from ood_monitor.evaluation.quick import with_quick_check


@pytest.fixture(scope="session")
def original():
    return with_quick_check(cart_model(effort=0.1), [cart(2000, 0)])


@pytest.fixture(scope="session")
def cart_folder(original, tmp_path_factory):
    original.save(folder := tmp_path_factory.mktemp("cart") / "model")
    return folder
