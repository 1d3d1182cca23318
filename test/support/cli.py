"""The command line in this process, through the same error handling as `ood-monitor`."""

import io
import json
import re
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

import pytest

from ood_monitor.cli.main import main

QUICK = ("--effort", "0.1", "--edsvm-trials", "1", "--edsvm-rows", "300")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def recordings(self):
        return json.loads(self.out)["recordings"]


def cli(*words):
    with (
        patch.object(sys, "argv", ["ood-monitor", *map(str, words)]),
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()) as err,
        pytest.raises(SystemExit) as ended,
    ):
        main()
    return Outcome(ended.value.code, out.getvalue(), err.getvalue())


def refusal(*words):
    """The one message of a command that must fail."""
    outcome = cli(*words)
    assert (outcome.status, outcome.err.count("error: ")) == (2, 1), outcome
    assert "Traceback" not in outcome.err
    return outcome.err


def code_blocks(page, language):
    pattern = rf"^```{language}\n(.*?)^```"
    return "".join(re.findall(pattern, page.read_text(), re.MULTILINE | re.DOTALL))
