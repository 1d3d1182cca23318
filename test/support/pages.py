"""A browser, and reading a page's plots as a person does."""

import os
import re
import shutil

import pytest

SCREENS = {
    "desk": {"viewport": {"width": 1200, "height": 900}},
    "phone": {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True},
}
_BEYOND = """(all, edge) =>
  all.filter((each) => each.getBoundingClientRect().right > edge).map((each) => each.outerHTML)"""


@pytest.fixture(scope="module")
def chromium():
    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def visit(chromium):
    """Open a file or a review in a new tab. An error in its script, or a file's request, fails."""
    trouble, tabs = [], []

    def go(place, screen="desk"):
        offline = not isinstance(place, str)
        tabs.append(tab := chromium.new_page(offline=offline, **SCREENS[screen]))
        tab.on("pageerror", lambda error: trouble.append(error))
        if offline:
            tab.on("console", lambda message: trouble.append(message.text))
            tab.on("request", lambda ask: ask.is_navigation_request() or trouble.append(ask))
        tab.goto(place.as_uri() if offline else place)
        return tab

    yield go
    for tab in tabs:
        tab.close()
    assert not trouble


def readout(chart):
    """The cursor's place under "at", and each line's value under its label."""
    keys = (key.rpartition(" ") for key in chart.locator(".key").all_inner_texts())
    return {"at": chart.locator(".at").inner_text()} | {label: value for label, _, value in keys}


def view(chart):
    chart.locator(".line").first.wait_for(state="attached")
    return [float(end) for end in re.findall(r"[\d.]+", chart.locator(".view").text_content())]


def pixel(chart, value):
    """Where on the screen a value of x is, in the chart's first plot."""
    first, last = view(chart)
    chart.scroll_into_view_if_needed()
    rule = chart.locator(".grid").first
    box = rule.evaluate("(line) => line.getBoundingClientRect().toJSON()")
    return box["x"] + box["width"] * (value - first) / (last - first), box["y"] - 20


def cut_off(page):
    """The text of whatever reaches beyond the right edge of the screen."""
    parts = page.locator("h1, td, p, li, button, input, img, .chart > svg, .key")
    return parts.evaluate_all(_BEYOND, page.viewport_size["width"])
