from support.cli import cli, refusal


def test_it_describes_a_model(folder, stored):
    outcome = cli("info", "model")
    assert outcome.status == 0
    for words in ("3 states (speed, turn, tilt)", "Budget: ", "Source /gym/state", stored.hash):
        assert words in outcome.out


def test_a_missing_or_damaged_model_is_named(folder):
    assert "cartpole" in refusal("info", "none")
    assert "holds no manifest.json" in refusal("info", folder)
    (folder / "model/edsvm.pkl").write_bytes(b"")
    assert "edsvm.pkl: it has changed" in refusal("info", "model")
    (folder / "model/edsvm.pkl").unlink()
    assert "edsvm.pkl: No such file" in refusal("info", "model")
    (folder / "model/manifest.json").write_text("{")
    assert "not a model's manifest" in refusal("info", "model")
