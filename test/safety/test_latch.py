import json
import os
import subprocess
import sys
from datetime import datetime, timezone
from threading import Event

import pytest

from ood_monitor import MonitorError
from ood_monitor.safety.latch import Latch
from ood_monitor.scoring.finding import Explanation, Finding

WHY = Explanation("command `knée` is weak", "weak", ("knée",))
WEAK = Finding("drift", "degraded", WHY)


@pytest.mark.parametrize("severity", ["degraded", "critical"])
def test_a_stop_is_there_for_the_next_process_until_a_reset_which_is_logged(tmp_path, severity):
    latch = Latch(folder := tmp_path / "new")
    assert latch.stop is None
    latch.set(Finding("drift", severity, WHY))
    latch.flush()
    latch = Latch(folder)
    assert (latch.stop.cause, latch.stop.severity, latch.stop.explanation) == (
        "drift",
        severity,
        WHY,
    )
    latch.clear("a new\nmotor")
    latch.flush()
    assert Latch(folder).stop is None
    [entry] = map(json.loads, (folder / "resets.jsonl").read_text().splitlines())
    assert (entry["reason"], entry["stop"]["detail"]) == ("a new\nmotor", WHY.detail)
    assert (datetime.now(timezone.utc) - datetime.fromisoformat(entry["time"])).total_seconds() < 60


@pytest.mark.parametrize(
    "content", [b"", b'{"cause": "dri', b"\xff\x00", b"[]", b"null", b'{"cause": "", "detail": ""}']
)
def test_an_unreadable_file_is_a_stop_but_no_drastic_one(tmp_path, content):
    (tmp_path / "latch.json").write_bytes(content)
    stop = Latch(tmp_path).stop
    assert (stop.cause, stop.severity) == ("error", "degraded")
    assert str(tmp_path / "latch.json") in stop.known.detail


@pytest.mark.parametrize(("cause", "severity"), [("stale", "degraded"), ("ood", "critical")])
def test_a_latch_of_an_earlier_release_still_stops(tmp_path, cause, severity):
    (tmp_path / "latch.json").write_text(json.dumps({"cause": cause, "detail": "why"}))
    stop = Latch(tmp_path).stop
    assert (stop.cause, stop.severity, stop.known.detail) == (cause, severity, "why")


def test_a_folder_that_cannot_be_written_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(MonitorError, match="Set `state_dir`"):
        Latch(tmp_path / "file" / "state")


def test_a_stop_that_cannot_be_written_is_kept_and_written_later(tmp_path):
    latch = Latch(tmp_path)
    latch.path.mkdir()
    latch.set(WEAK)
    latch.flush()
    assert "latch.json" in latch.problem
    latch.path.rmdir()
    latch.flush()
    assert not latch.problem
    assert Latch(tmp_path).stop.snapshot() == WEAK.snapshot()


def test_a_hung_disk_does_not_delay_the_caller(tmp_path, monkeypatch):
    latch, disk, waited = Latch(tmp_path), Event(), []
    monkeypatch.setattr(os, "fsync", lambda _: waited.append(disk.wait(30)))
    latch.set(WEAK)
    latch.clear("sound")
    latch.set(WEAK)
    disk.set()
    latch.flush()
    assert set(waited) == {True}
    assert Latch(tmp_path).stop.cause == "drift"


def restarted(folder):
    latch = Latch(folder)
    latch.begin()
    latch.end()
    return latch.stop and (latch.stop.cause, latch.stop.severity)


@pytest.mark.parametrize(("rebooted", "stop"), [(False, ("error", "degraded")), (True, None)])
def test_a_death_is_latched_in_the_same_boot_only(tmp_path, rebooted, stop):
    code = (
        "import os, pathlib, sys; from ood_monitor.safety.latch import Latch;"
        "latch = Latch(pathlib.Path(sys.argv[1])); latch.begin(); os._exit(1)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], cwd=tmp_path)
    [mark] = tmp_path.iterdir()
    if rebooted:
        mark.write_text("an earlier boot")
    assert restarted(tmp_path) == stop
    (tmp_path / "latch.json").unlink(missing_ok=True)
    assert restarted(tmp_path) is None


def test_neither_a_living_monitor_nor_an_orderly_end_is_a_death(tmp_path):
    latch = Latch(tmp_path)
    latch.begin()
    assert restarted(tmp_path) is None
    latch.end()
    assert restarted(tmp_path) is None
