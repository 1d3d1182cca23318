"""Reading a page's charts as a person does: by their readouts, and by what is painted."""

import re

_PAINTED = """(canvas, tone) => {
  const wanted = getComputedStyle(canvas).getPropertyValue(`--${tone}`).match(/\\w\\w/g);
  const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  const { data } = copy.getImageData(0, 0, canvas.width, canvas.height);
  const near = (at) => wanted.every((hex, i) => Math.abs(data[at + i] - parseInt(hex, 16)) < 12);
  let count = 0;
  for (let at = 0; at < data.length; at += 4) count += data[at + 3] > 40 && near(at);
  return count;
}"""
_BEYOND = """(all, edge) =>
  all.filter((each) => each.getBoundingClientRect().right > edge).map((each) => each.outerHTML)"""


def readout(chart):
    """The cursor's place under "at", and each line's value under its label."""
    at, *keys = chart.locator(".readout > *").all_inner_texts()
    return {"at": at} | {label: value for label, _, value in (key.partition("\n") for key in keys)}


def view(chart):
    return [float(end) for end in re.findall(r"[\d.]+", chart.locator(".view").text_content())]


def pixel(chart, value):
    """Where on the screen a value of x is, in the chart's first plot."""
    plot = chart.locator(".u-over").first
    plot.scroll_into_view_if_needed()
    box, (first, last) = plot.bounding_box(), view(chart)
    return box["x"] + box["width"] * (value - first) / (last - first), box["y"] + box["height"] / 2


def painted(chart, tone, pane=0):
    """How many pixels of a plot have one of the style sheet's colours."""
    return chart.locator("canvas").nth(pane).evaluate(_PAINTED, tone)


def cut_off(page):
    """The text of whatever reaches beyond the right edge of the screen."""
    parts = page.locator("h1, td, p, li, dd, button, canvas, .value")
    return parts.evaluate_all(_BEYOND, page.viewport_size["width"])
