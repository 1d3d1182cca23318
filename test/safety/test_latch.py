import subprocess
import sys

import pytest

from ood_monitor.safety.latch import Latch
from ood_monitor.safety.presence import Presence
from ood_monitor.safety.states import Cause, critical
from ood_monitor.scoring.finding import Explanation, Finding


def test_a_stop_is_there_for_the_next_process_until_it_is_cleared(tmp_path):
    path = tmp_path / "new" / "latch.json"
    assert Latch(path).stop is None
    why = Explanation("command `knée` is weak", "weak", ("knée",))
    Latch(path).set(Finding("drift", "degraded", why))
    stop = Latch(path).stop
    assert (stop.cause, stop.severity, stop.explanation) == ("drift", "critical", why)
    Latch(path).clear()
    assert Latch(path).stop is None


@pytest.mark.parametrize(
    "content", [b"", b'{"cause": "dri', b"\xff\x00", b"[]", b"null", b'{"cause": "", "detail": ""}']
)
def test_an_unreadable_file_is_a_stop(tmp_path, content):
    (tmp_path / "latch.json").write_bytes(content)
    stop = Latch(tmp_path / "latch.json").stop
    assert stop.cause == "error"
    assert str(tmp_path / "latch.json") in stop.known.detail


def test_a_latch_of_the_first_release_still_stops(tmp_path):
    (tmp_path / "latch.json").write_text('{"cause": "stale", "detail": "silence"}')
    stop = Latch(tmp_path / "latch.json").stop
    assert (stop.cause, stop.known.detail) == ("stale", "silence")


def test_a_stop_that_cannot_be_written_is_kept_and_written_later(tmp_path):
    (tmp_path / "blocked").touch()
    latch = Latch(tmp_path / "blocked" / "latch.json")
    latch.set(critical(Cause.STALE, "silence"))
    assert latch.stop.cause == "stale"
    assert "a restart may clear the stop" in latch.problem
    (tmp_path / "blocked").unlink()
    latch.save()
    assert not latch.problem
    assert Latch(latch.path).stop.snapshot() == latch.stop.snapshot()


def restarted(path):
    Presence(latch := Latch(path)).latch_deaths()
    return latch.stop and latch.stop.cause


@pytest.mark.parametrize(("rebooted", "cause"), [(False, "error"), (True, None)])
def test_a_death_is_latched_in_the_same_boot_only(tmp_path, rebooted, cause):
    path = tmp_path / "latch.json"
    code = (
        "import os, pathlib, sys; from ood_monitor.safety import latch, presence;"
        "held = presence.Presence(latch.Latch(pathlib.Path(sys.argv[1])));"
        "held.begin(); os._exit(1)"
    )
    subprocess.run([sys.executable, "-c", code, path], cwd=tmp_path)
    [mark] = tmp_path.iterdir()
    if rebooted:
        mark.write_text("an earlier boot")
    assert restarted(path) == cause
    Latch(path).clear()
    assert restarted(path) is None


def test_neither_a_living_monitor_nor_an_orderly_end_is_a_death(tmp_path):
    presence = Presence(Latch(path := tmp_path / "latch.json"))
    presence.begin()
    assert restarted(path) is None
    presence.end()
    assert restarted(path) is None
