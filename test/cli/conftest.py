import pytest
from support.plants import CART, cart

from ood_monitor.recordings.npz import write_npz


@pytest.fixture
def folder(stored, tmp_path, monkeypatch):
    """The working folder, with the cart's `model` and a `run.npz` that is new to it."""
    monkeypatch.chdir(tmp_path)
    stored.save(tmp_path / "model")
    write_npz(tmp_path / "run.npz", cart(600, seed=77), *CART[:2], False, CART[2])
    return tmp_path
