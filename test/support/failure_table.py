"""The manual's tables of failures, which the tests execute."""

import re
from pathlib import Path

DOCS = Path(__file__).resolve().parents[2] / "docs"


def outcomes(heading, page="reference.md"):
    """The first two columns of the table under `heading`."""
    section = (DOCS / page).read_text().partition(f"## {heading}\n")[2].partition("\n## ")[0]
    rows = dict(re.findall(r"^\| (.+?) \| (.+?) \|", section, re.MULTILINE)[1:])
    assert rows, heading
    return rows
