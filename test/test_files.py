import os

import pytest

from ood_monitor.errors import MonitorError
from ood_monitor.files import atomic_output


def write(target, text):
    with atomic_output(target) as draft:
        draft.write_text("half")
        draft.write_text(text)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    write(tmp_path / "out", "old")
    with pytest.raises(TypeError):
        write(tmp_path / "out", None)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "old"}


def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(MonitorError, match="pipe: that is a device or a link"):
        write(tmp_path / "pipe", "new")
    assert (tmp_path / "pipe").is_fifo()
