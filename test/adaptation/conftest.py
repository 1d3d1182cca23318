import pytest
from support.models import cart_model


@pytest.fixture(scope="session")
def original():
    return cart_model(effort=0.1)


@pytest.fixture(scope="session")
def cart_folder(original, tmp_path_factory):
    original.save(folder := tmp_path_factory.mktemp("cart") / "model")
    return folder
