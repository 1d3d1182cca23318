"""Markdown tables, and the marked blocks of a page that generated text goes into."""

import re
from collections.abc import Iterable, Mapping, Sequence

from ood_monitor.errors import MonitorError


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a Markdown table, with no line break at its end."""
    lines = (header, ["---"] * len(header), *rows)
    cells = ([str(cell).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def with_interval(estimate: Sequence[float], digits: int = 2) -> str:
    """Write (value, low, high) as `0.83 (0.81-0.85)`; as `1.00` where all three read the same."""
    value, low, high = (f"{round(each, digits) + 0.0:.{digits}f}" for each in estimate)
    if value == low == high:
        return value
    return f"{value} ({low}{' to ' if low.startswith('-') else '-'}{high})"


def replace_blocks(page: str, blocks: Mapping[str, str]) -> str:
    """Put each block's text between the lines `<!-- NAME -->` and `<!-- end -->` of `page`."""
    for name, text in blocks.items():
        start = re.escape(f"<!-- {name} -->")
        found = re.search(rf"^{start}\n((?:(?!<!-- ).*\n)*)<!-- end -->$", page, re.MULTILINE)
        if not found:
            raise MonitorError(
                f"The page has no block `{name}`. Add the lines <!-- {name} --> and <!-- end -->."
            )
        page = f"{page[: found.start(1)]}\n{text}\n\n{page[found.end(1) :]}"
    return page
