import pytest

from ood_monitor.safety.latch import Latch


def test_a_stop_is_there_for_the_next_process_until_it_is_cleared(tmp_path):
    path = tmp_path / "new" / "latch.json"
    assert Latch(path).stop is None
    Latch(path).set("drift", "command `knée` is weak")
    assert Latch(path).stop == ("drift", "command `knée` is weak")
    Latch(path).clear()
    assert Latch(path).stop is None


@pytest.mark.parametrize(
    "content", [b"", b'{"cause": "dri', b"\xff\x00", b"[]", b"null", b'{"cause": "", "detail": ""}']
)
def test_an_unreadable_file_is_a_stop(tmp_path, content):
    (tmp_path / "latch.json").write_bytes(content)
    cause, detail = Latch(tmp_path / "latch.json").stop
    assert cause == "error"
    assert str(tmp_path / "latch.json") in detail


def test_a_stop_that_cannot_be_written_is_kept_and_written_later(tmp_path):
    (tmp_path / "blocked").touch()
    latch = Latch(tmp_path / "blocked" / "latch.json")
    latch.set("stale", "silence")
    assert latch.stop == ("stale", "silence")
    assert "a restart may clear the stop" in latch.problem
    (tmp_path / "blocked").unlink()
    latch.save()
    assert not latch.problem
    assert Latch(latch.path).stop == latch.stop
