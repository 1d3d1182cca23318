"""The tables of docs/safety.md, which the tests execute."""

import re
from pathlib import Path

PAGE = (Path(__file__).resolve().parents[2] / "docs" / "safety.md").read_text()


def outcomes(heading):
    """The first two columns of the table under `heading`."""
    section = PAGE.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    rows = dict(re.findall(r"^\| (.+?) \| (.+?) \|", section, re.MULTILINE)[1:])
    assert rows, heading
    return rows
