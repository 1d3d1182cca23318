import pytest

from ood_monitor.bench.tables import replace_blocks, table, with_interval
from ood_monitor.errors import MonitorError


def test_a_bar_stays_inside_its_cell():
    assert table(["a", "b"], [["x|y", 2]]) == "| a | b |\n| --- | --- |\n| x\\|y | 2 |"


@pytest.mark.parametrize(
    ("estimate", "text"),
    [
        ((0.831, 0.81, 0.85), "0.83 (0.81-0.85)"),
        ((0.999, 0.998, 1.0), "1.00"),
        ((-0.001, -1.5, 1.0), "0.00 (-1.50 to 1.00)"),
    ],
)
def test_intervals_read_well(estimate, text):
    assert with_interval(estimate) == text


def test_only_the_named_block_changes():
    page = "top\n<!-- one -->\nold\n<!-- end -->\n<!-- two -->\nkept\n<!-- end -->\n"
    changed = replace_blocks(page, {"one": r"new \1"})
    assert changed == page.replace("old", "\nnew \\1\n")
    assert replace_blocks(changed, {"one": r"new \1"}) == changed


def test_a_block_without_its_end_swallows_nothing():
    with pytest.raises(MonitorError, match="no block `one`"):
        replace_blocks("<!-- one -->\nprose\n<!-- two -->\n<!-- end -->\n", {"one": "new"})
