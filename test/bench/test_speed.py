import re

from support.cli import cli

from ood_monitor.bench.speed.measure import measure_step
from ood_monitor.bench.speed.tables import step_table
from ood_monitor.bench.speed.versions import Version
from ood_monitor.bench.streams import Streams
from ood_monitor.bench.version import code_version
from ood_monitor.model.folder import Model, find_model
from ood_monitor.sim.environments import find_environment


def test_the_timed_step_gives_the_offline_scores_and_is_set_against_another_version(tmp_path):
    run = Streams(find_environment("cartpole"), None, tmp_path).run(300, seed=5)
    with Version().stepper(find_model("cartpole"), run) as other:
        speed = measure_step(Model.load("cartpole"), run, other)
    assert speed.difference < 1e-6
    table = step_table({"cartpole": speed})
    assert re.search(r"The other version, median \| [\d,]+ µs \([\d.]+ times ours\)", table)


def test_a_folder_that_is_no_checkout_is_refused(tmp_path):
    outcome = cli("bench", "speed", "--against", tmp_path)
    assert outcome.status == 2
    assert "give a checkout of ood_monitor" in outcome.err


def test_an_edit_changes_the_version_that_keys_the_cache(tmp_path):
    for name, text in {"old": "a = 1", "same": "a = 1", "new": "a = 2"}.items():
        (tmp_path / name / "inner").mkdir(parents=True)
        (tmp_path / name / "inner/module.py").write_text(text)
    old, same, new = (code_version(tmp_path / name) for name in ("old", "same", "new"))
    assert old == same != new
