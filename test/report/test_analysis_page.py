import re
from dataclasses import replace

import numpy as np
import pytest
from support.results import made_up_result, made_up_stop

from ood_monitor.analysis.result import Result, Stop
from ood_monitor.report.analysis_page import write_analysis_page

QUIET, BROKEN = made_up_result("quiet.mcap"), Result("broken.db3", error="broken.db3: not a bag")
STOPPED = made_up_result(stops=[made_up_stop(20), made_up_stop(45)], notes=["2 gaps were skipped."])


@pytest.fixture
def report(model, visit, tmp_path):
    def open_report(*results):
        write_analysis_page(tmp_path / "report.html", model, results)
        return visit(tmp_path / "report.html")

    return open_report


def view(page):
    page.mouse.move(0, 0)
    return [float(end) for end in re.findall(r"[\d.]+", page.inner_text(".readout"))]


def top(page, selector):
    return page.locator(selector).first.evaluate("path => path.getBBox().y")


@pytest.mark.parametrize(
    ("results", "verdict", "tone"),
    [
        ([QUIET], "No stop", "good"),
        ([STOPPED], "2 stops, the first at 20.00 s", "stop"),
        ([BROKEN], "No verdict; 1 recording could not be analysed", "warn"),
        ([QUIET, BROKEN], "No stop in 1 recording; 1 recording could not be analysed", "warn"),
        ([QUIET, STOPPED], "2 stops, in 1 of 2 recordings", "stop"),
    ],
)
def test_the_verdict_comes_first(report, results, verdict, tone):
    page = report(*results)
    assert page.inner_text("body").splitlines()[0] == verdict
    assert page.locator(f"header.{tone}").count() == 1


def test_a_stop_shows_its_cause_onset_and_signals(report):
    page = report(STOPPED)
    card = page.locator(".stops article").nth(1)
    for words in ("Stop 2 at 45.00 s", "drift", "onset at 44.50 s", "30% weaker", "command knee"):
        assert words in card.inner_text()
    plot = card.locator("figure").first
    for line in ("measured", "expected", "error"):
        assert (
            plot.locator(f".line.{line}").get_attribute("d").count("L") == 101
        )  # 51 since the onset
    assert "2 gaps were skipped." in page.inner_text(".quality")
    card.get_by_role("button").click()
    assert view(page) == [43.5, 46]


def test_the_timeline_zooms(report):
    page = report(STOPPED)
    box = page.locator(".timeline").first.bounding_box()
    y = box["y"] + 60

    def at(second):
        return box["x"] + 56 + (box["width"] - 70) * second / 60

    page.mouse.move(at(30), y)
    page.mouse.down()
    page.mouse.move(at(10), y)
    page.mouse.up()
    assert view(page) == pytest.approx([10, 30], abs=0.1)
    page.get_by_label("Later").click()
    assert view(page) == pytest.approx([20, 40], abs=0.1)
    page.get_by_text("Reset zoom").click()
    assert view(page) == [0, 60]
    page.mouse.move(at(30), y)
    page.mouse.wheel(0, -100)
    page.get_by_text(re.compile(r"^[89]\.\d\d to 5")).wait_for()
    page.mouse.dblclick(at(5), y)
    assert view(page) == [0, 60]


def test_the_overview_opens_a_recording(report):
    page = report(QUIET, STOPPED, BROKEN)
    rows = page.locator("#overview tr").all_inner_texts()[1:]
    assert "no stop" in rows[0]
    assert "2 stops" in rows[1]
    assert "not a bag" in rows[2]
    assert page.locator("details[open] h2").all_inner_texts() == ["run.mcap"]
    page.get_by_role("link", name="quiet.mcap").click()
    page.locator("#recording-1 .line.measured").wait_for()


def test_an_hour_is_small_and_keeps_a_peak_of_one_transition(report, tmp_path):
    hour = made_up_result(seconds=3600)
    hour.timeline.high[123_457, [0, 2]] = 120, 1.0
    page = report(hour)
    assert (tmp_path / "report.html").stat().st_size < 5e6
    assert top(page, ".line.measured") == pytest.approx(top(page, ".line.dashed.stop"), abs=0.1)
    assert top(page, ".line.score") < 20
    assert "100" in page.locator(".timeline").last.locator("text").all_text_contents()


def test_thousands_of_stops_are_all_listed(report):
    stop = made_up_stop(0, suspects=0)
    stops = [replace(stop, time=second, onset=second - 1) for second in range(1, 3001)]
    page = report(made_up_result(seconds=3000, stops=stops))
    assert "To keep this page small" not in page.inner_text("body")
    page.get_by_role("button", name="Last").click()
    assert page.locator(".title").last.inner_text() == "Stop 3000 at 3000.00 s"
    assert "30% weaker" in page.locator(".detail").last.inner_text()


def test_an_hour_of_nothing_but_stops_stays_under_10_mb(model, tmp_path):
    stop = made_up_stop(0, detail="<é>" * 100)
    stops = [
        replace(stop, time=row / 100, onset=row / 100, step=row) for row in range(0, 360_000, 6)
    ]
    hour = made_up_result(seconds=3600, stops=stops)
    hour.timeline.high[:] *= -1e-7  # the longest way to write a number
    write_analysis_page(tmp_path / "report.html", model, [hour])
    assert (tmp_path / "report.html").stat().st_size < 10e6
    assert "To keep this page small" in (tmp_path / "report.html").read_text()


def test_names_stay_text(report):
    name = '</script><!--<i class="intruder">{{ 7 * 7 }}\'${7}&amp;é'
    result = made_up_result(name, stops=[made_up_stop(20, name)], notes=[name])
    page = report(result, Result("\udcff", error=name))
    assert page.locator(".intruder").count() == 0
    for place in ("#overview a", "summary h2", ".detail", ".name", ".quality"):
        assert name in page.locator(place).first.inner_text()


def test_missing_values_and_a_stop_without_scores_are_drawn(report):
    stop = made_up_stop(5, suspects=1)
    stop.suspects[0].measured[150:160] = np.nan
    stop.suspects[0].expected[120:125] = np.inf
    result = made_up_result(seconds=10, stops=[stop])
    result.timeline.high[100:200] = np.nan
    unscored = Result("empty.mcap", stops=[Stop(0, 1.0, "stale", "/odom is silent", 0.5)])
    page = report(result, unscored)
    assert page.locator("figure .line.measured").get_attribute("d").count("M") == 2
    assert page.locator(".timeline .line.measured").get_attribute("d").count("M") == 2
    page.get_by_role("link", name="empty.mcap").click()
    page.get_by_text("/odom is silent").wait_for()
