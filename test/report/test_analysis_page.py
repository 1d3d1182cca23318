from dataclasses import replace

import numpy as np
import pytest
from support.pages import cut_off, pixel, readout, view
from support.results import made_up_result, made_up_stop, made_up_warning, wearing

from ood_monitor.analysis.overview import overview_of
from ood_monitor.analysis.result import Result, Stop
from ood_monitor.report.analysis_page import write_analysis_page

QUIET, BROKEN = made_up_result("quiet.mcap"), Result("broken.db3", error="not a bag")


def stopped(*stops, **changes):
    """A run whose evidence is 1.04 at each stop, and is then cleared for 2 s."""
    result = made_up_result(stops=list(stops), **changes)
    for row in (round(stop.time * 100) for stop in stops):
        result.timeline.evidence[row - 1], result.timeline.evidence[row : row + 200] = 1.04, 0
    return result


def timeline(page):
    return page.locator("#recording > .chart")


def test_a_card_gives_the_first_stop_with_its_own_text_and_plots(report):
    later = [made_up_stop(time, "hip", severity="critical") for time in (22.5, 25)]
    page = report(stopped(made_up_stop(20), *later, warnings=[made_up_warning(40, 43)]))
    fault, warning = page.locator(".finding").all_inner_texts()
    assert fault.startswith("weak knee\nat 20.00 s\ncritical")
    assert (fault.count("hip"), "weak hip at 22.50 s" in fault) == (1, True)
    assert "at 40.00 s\nwarning" in warning
    assert "`" not in page.inner_text("body")
    plot = page.locator("figure .chart").first
    plot.press("End")
    assert readout(plot)["at"] == "20.00 s"
    page.mouse.move(*pixel(timeline(page), 21))
    assert readout(timeline(page))["evidence"] == "1.04"  # no recovery between its stops


def test_a_signal_plot_gives_both_values_their_unit_and_how_far_apart_they_are(report):
    stop = made_up_stop(20, "pole_angle", suspects=1)
    page = report(stopped(stop))
    page.locator("figure .chart").press("End")
    values, (suspect,) = readout(page.locator("figure .chart")), stop.suspects
    assert float(values["sent"]) == pytest.approx(suspect.measured[-1], rel=1e-3)
    assert float(values["what the motion implies"]) == pytest.approx(suspect.expected[-1], rel=1e-3)
    apart = np.abs(suspect.measured - suspect.expected)[-51:].mean()
    assert f"{apart:.3g} apart on average; 0.03 is usual" in page.inner_text("figcaption")
    assert "In rad" in page.inner_text("figure")


@pytest.mark.parametrize("peak", [2, 1000])
def test_zooming_keeps_the_stop_and_the_ticks(report, peak):
    result = stopped(made_up_stop(51, suspects=0))
    result.timeline.scores[5090:, 0] = peak
    chart = timeline(page := report(result))
    for key in ["Zoom in"] * 9 + ["Zoom out"] * 2:
        page.get_by_label(key).click()
        first, last = view(chart)
        assert first < 51 < last
        assert chart.locator("> svg").nth(1).locator("text.y").count() >= 2
    assert last - first < 1


def test_pointing_finds_a_spike_and_dragging_zooms(report):
    chart = timeline(page := report(stopped(made_up_stop(20))))
    page.mouse.move(*pixel(chart, 19.9))
    assert readout(chart)["evidence"] == "1.04"
    page.mouse.move(*pixel(chart, 30))
    page.mouse.down()
    page.mouse.move(*pixel(chart, 10))
    page.mouse.up()
    assert view(chart) == pytest.approx([10, 30], abs=0.1)
    page.mouse.dblclick(*pixel(chart, 19.9))
    assert view(chart) == [0, 60]
    page.get_by_text("Show on the timeline").click()
    assert view(chart) == [17.5, 22]


def test_back_returns_to_the_table_and_a_reload_stays(report):
    page = report(stopped(made_up_stop(20)), BROKEN, QUIET)
    page.get_by_role("link", name="quiet.mcap").click()
    page.locator("#overview").wait_for(state="hidden")
    page.reload()
    assert page.inner_text("#recording h2") == "quiet.mcap"
    page.go_back()
    page.locator("#overview").wait_for()
    assert not page.is_visible("#recording")


def test_on_a_phone_the_table_comes_first_and_hides_no_row(report):
    late = stopped(made_up_stop(20, kind="delay"), path="a/very/long/" * 5 + "path.mcap")
    results = *wearing(), *wearing("b_{}", rate=0), late, BROKEN
    page = report(*results, robots=["a"] * 6 + ["b"] * 8, screen="phone")
    rows, card = page.locator("#overview tbody tr"), page.locator("#overview").bounding_box()
    assert "late commands" in rows.nth(1).inner_text()
    assert rows.nth(1).bounding_box()["y"] < 600
    assert (rows.count(), rows.last.bounding_box()["y"] < card["y"] + card["height"]) == (14, True)
    assert "a: state knee strays" in page.inner_text("#runs")
    page.locator("#runs .chart").first.press("End")
    values = readout(page.locator("#runs .chart").first)
    assert (values["at"], values["strangeness"]) == ("week_5.mcap", "1.5")
    assert not cut_off(page)
    page.get_by_label("Order").select_option("strangest first")
    assert rows.first.locator("a").inner_text() == "week_5.mcap"
    page.get_by_role("link", name="path.mcap").tap()
    page.touchscreen.tap(*pixel(timeline(page), 19.8))
    assert readout(timeline(page))["evidence"] == "1.04"
    assert not cut_off(page)


def test_an_hour_keeps_a_peak_of_one_transition(report):
    hour = made_up_result(seconds=3600)
    hour.timeline.evidence[123_457], hour.timeline.scores[123_457, 0] = 0.97, 120
    chart = timeline(page := report(hour))
    page.mouse.move(*pixel(chart, 1236))
    assert [readout(chart)[key] for key in ("evidence", "score")] == ["0.97", "120"]


def test_an_hour_of_nothing_but_stops_and_warnings_stays_small(model, tmp_path):
    stop = made_up_stop(0, detail="<é>" * 100)
    stops = [replace(stop, time=time, onset=time, cause="stale") for time in range(0, 3600, 6)]
    warnings = [replace(stop, time=row / 2, end=row / 2, severity="") for row in range(7200)]
    hour = made_up_result(seconds=3600, stops=stops, warnings=warnings)
    write_analysis_page(tmp_path / "report.html", model, overview_of([hour]))
    assert (tmp_path / "report.html").stat().st_size < 10e6
    assert "To keep this page small" in (tmp_path / "report.html").read_text()


def test_every_one_of_many_recordings_can_be_reached(report):
    page = report(*(made_up_result(f"run_{n}", seconds=1) for n in range(250)))
    page.get_by_text("Show all 250").click()
    page.get_by_role("link", name="run_249").click()
    assert view(timeline(page)) == [0, 1]


def test_names_stay_text(report):
    name = '</script><!--<i class="intruder">{{ 7 * 7 }}\'${7}&amp;é'
    result = made_up_result(name, stops=[made_up_stop(20, name)], notes=[name])
    page = report(result, QUIET, Result("\udcff", error=name), robots=[name] * 3)
    assert name in page.inner_text("#runs")
    page.get_by_role("link", name=name).click()
    for place in ("#recording h2", ".finding h3", ".finding p", "figcaption"):
        assert name in page.locator(place).first.inner_text()
    assert page.locator(".intruder").count() == 0


def test_bad_input_and_missing_values_are_drawn(report):
    stop = made_up_stop(5, suspects=1)
    stop.suspects[0].measured[150:160] = np.nan
    stop.suspects[0].expected[120:125] = np.inf
    invalid = Stop(0, 12.0, "invalid", "`knee` is nan", 12.0, end=16.0)
    result = made_up_result(seconds=20, stops=[stop, invalid])
    parts = {name: part[np.r_[:1200, 1600:2000]] for name, part in vars(result.timeline).items()}
    unscored = Result("empty", stops=[Stop(0, 1.0, "stale", "/odom is silent", 0.5)], coverage=0)
    page = report(replace(result, timeline=replace(result.timeline, **parts)), unscored)
    page.get_by_role("link", name="run.mcap").click()
    page.mouse.move(*pixel(timeline(page), 14))
    assert page.locator(".finding h3").all_inner_texts() == ["weak knee", "invalid input"]
    assert "evidence not scored" in timeline(page).inner_text()
    page.go_back()
    page.get_by_role("link", name="empty").click()
    page.locator(".finding", has_text="lost input").wait_for()
