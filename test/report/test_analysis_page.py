from dataclasses import replace

import numpy as np
import pytest
from support.pages import cut_off, painted, pixel, readout, view
from support.results import made_up_result, made_up_stop, made_up_warning, wearing

from ood_monitor.analysis.result import Result, Stop

QUIET, BROKEN = made_up_result("quiet.mcap", ood=22), Result("broken.db3", error="not a bag")


def stopped(*stops, seconds=60, **changes):
    """A run whose evidence is 1.04 at each stop, and is then cleared for 2 s."""
    result = made_up_result(seconds=seconds, stops=list(stops), **changes)
    for stop in stops:
        row = round(stop.time * 100)
        result.timeline.high[row - 1, 2], result.timeline.high[row : row + 200, 2] = 1.04, 0
    return result


SPIKE = stopped(made_up_stop(20, suspects=0))


def timeline(page):
    return page.locator(".plots .chart").first


def test_a_lasting_fault_is_one_finding_with_no_recovery_in_it(report):
    stops = [*map(made_up_stop, (20, 22.5)), made_up_stop(25, severity="critical")]
    page = report(stopped(*stops, warnings=[made_up_warning(40, 43)], coverage=0.9))
    fault, warning = page.locator(".findings article").all_inner_texts()
    for words in ("weak knee", "20.00 to 25.00 s", "critical at 25.00 s", "lasted 5.0 s"):
        assert words in fault
    assert "40.00 to 43.00 s\nwarning" in warning
    assert "90% scored" in page.inner_text("header")
    assert "`" not in page.inner_text("body")
    assert page.locator("header code").inner_text() == "knee"
    chart = timeline(page)
    assert min(painted(chart, "stop"), painted(chart, "warn")) > 4000
    page.mouse.move(*pixel(chart, 21))
    assert readout(chart)["evidence"] == "1.04"
    page.get_by_text("Show on the timeline").first.click()
    assert (view(chart), readout(chart)["at"]) == ([16.75, 27.75], "20 s")


def test_a_signal_plot_tells_what_was_recorded_from_what_the_model_made_of_it(report):
    stop = made_up_stop(20, suspects=1)
    chart = report(stopped(stop)).locator("figure .chart")
    chart.press("End")
    values, (suspect,) = readout(chart), stop.suspects
    assert float(values["sent"]) == pytest.approx(suspect.measured[-1], rel=1e-4)
    assert float(values["implied by the motion"]) == pytest.approx(suspect.expected[-1], rel=1e-4)
    assert painted(chart, "violet") > 300
    assert painted(chart, "grey", pane=1) > 5000  # the band of usual errors


def test_pointing_finds_a_spike_and_zoomed_in_gives_values_everywhere(report):
    page = report(SPIKE)
    chart = timeline(page)
    page.mouse.move(*pixel(chart, 19.8))
    assert [readout(chart)[key] for key in ("at", "evidence")] == ["20 s", "1.04"]
    for _ in range(7):
        chart.press("+")
    first, last = view(chart)
    assert last - first == pytest.approx(0.1, abs=0.01)
    for time in np.linspace(first + 0.002, last - 0.002, 7):
        page.mouse.move(*pixel(chart, time))
        values = readout(chart)
        assert float(values["at"][:-2]) == pytest.approx(time, abs=0.011)
        assert 0 < float(values["overall score"]) <= 0.3


def test_the_keyboard_moves_a_cursor_over_every_peak(report):
    chart = timeline(report(stopped(made_up_stop(1.5, suspects=0))))
    seen = []
    for key in ("ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft"):
        chart.press(key)
        seen.append(readout(chart)["evidence"])
    assert [value == "1.04" for value in seen] == [False, False, True, False]
    assert chart.locator(".cursor").first.is_visible()


def test_the_wheel_scrolls_and_a_double_click_zooms_out_where_it_is(report):
    page = report(stopped(made_up_stop(20)))
    chart = timeline(page)
    page.mouse.move(*pixel(chart, 30))
    page.mouse.down()
    page.mouse.move(*pixel(chart, 10))
    page.mouse.up()
    assert view(chart) == pytest.approx([10, 30], abs=0.1)
    page.mouse.wheel(0, 60)
    page.wait_for_function("() => scrollY === 60")
    assert view(chart) == pytest.approx([10, 30], abs=0.1)
    page.get_by_label("Earlier").first.click()
    assert view(chart) == pytest.approx([0, 20], abs=0.1)
    page.mouse.dblclick(*pixel(chart, 19.9))
    assert (view(chart), page.evaluate("scrollY")) == ([0, 60], 60)


def test_a_detector_is_explained_and_back_leaves_list_and_plot_agreeing(report):
    page = report(SPIKE)
    page.get_by_label("Lower plot").select_option("dynamics score")
    assert "moved as its commands predict" in page.inner_text(".meaning")
    assert "dynamics score" in readout(timeline(page))
    page.goto("about:blank")
    page.go_back()
    assert page.get_by_label("Lower plot").input_value() in readout(timeline(page))


def test_a_healthy_run_says_how_close_it_came_and_what_ood_means(report):
    page = report(QUIET)
    assert "30% of the threshold, at 12.00 s" in page.inner_text("header.good")
    assert "On a healthy robot about 1% do" in page.inner_text(".quality")


def test_on_a_phone_a_tap_leaves_values_and_moves_nothing(report):
    page = report(stopped(made_up_stop(20, suspects=2)), screen="phone")
    chart = timeline(page)
    place = pixel(chart, 19.7)
    page.touchscreen.tap(*place)
    assert pixel(chart, 19.7) == place
    page.locator("h1").tap()
    assert readout(chart)["evidence"] == "1.04"
    assert not cut_off(page)


def test_the_fleet_shows_causes_trends_and_robots_whole_on_a_phone(report):
    late = stopped(made_up_stop(20, kind="delay"), path="a/very/long/" * 5 + "path.mcap")
    results = *wearing(), *wearing("b_{}", rate=0), late, BROKEN
    page = report(*results, robots=["a"] * 6 + ["b"] * 8, screen="phone")
    assert "late commands" in page.locator("#overview tbody tr").nth(12).inner_text()
    assert "a: state knee strays" in page.inner_text("#runs")
    assert "A task or a floor that changes" in page.inner_text("#runs")
    chart = page.locator("#runs .chart")
    chart.press("End")
    values = readout(chart)
    assert (values["at"], values["strangeness"]) == ("Run 6: week_5.mcap", "1.5")
    assert float(values["knee, error"]) == pytest.approx(1.5, abs=0.05)
    assert not cut_off(page)
    page.get_by_label("Robot").select_option("b")
    chart.press("Home")
    assert readout(chart)["at"] == "Run 1: b_0"
    page.get_by_label("Order").select_option("strangest first")
    assert page.locator("#overview a").first.inner_text() == "week_5.mcap"


def test_a_fleet_link_opens_its_recording_at_the_top_also_after_a_reload(report):
    page = report(SPIKE, BROKEN, QUIET)
    for arrive in (page.get_by_role("link", name="quiet.mcap").click, page.reload):
        arrive()
        page.wait_for_function(
            "() => Math.abs(document.querySelector('details[open]')?.getBoundingClientRect().y) < 2"
        )
        assert page.locator("details[open] h2").all_inner_texts() == ["quiet.mcap"]
        assert painted(page.locator("#recording-3 .chart"), "blue") > 1000


def test_an_hour_is_small_and_keeps_a_peak_of_one_transition(report, tmp_path):
    hour = made_up_result(seconds=3600)
    hour.timeline.high[123_457, [0, 2]] = 120, 0.97
    page = report(hour)
    assert (tmp_path / "report.html").stat().st_size < 5e6
    chart = timeline(page)
    page.mouse.move(*pixel(chart, 1240))
    assert [readout(chart)[key] for key in ("evidence", "overall score")] == ["0.97", "120"]


def test_hundreds_of_faults_are_all_listed(report):
    stop = made_up_stop(0, suspects=0)
    stops = [replace(stop, time=second, onset=second - 1) for second in range(10, 3001, 10)]
    page = report(made_up_result(seconds=1, duration=3000, stops=stops))
    assert "To keep this page small" not in page.inner_text("body")
    page.get_by_role("button", name="Last").click()
    assert page.locator(".extent").last.inner_text() == "at 3000.00 s"


def test_names_stay_text(report):
    name = '</script><!--<i class="intruder">{{ 7 * 7 }}\'${7}&amp;é'
    result = made_up_result(name, stops=[made_up_stop(20, name)], notes=[name])
    page = report(result, QUIET, Result("\udcff", error=name), robots=[name] * 3)
    page.locator("#overview a").first.click()
    assert page.locator(".intruder").count() == 0
    for place in ("#robots", "#overview a", "summary h2", ".title", ".detail", ".name", ".quality"):
        assert name in page.locator(place).first.inner_text()


def test_bad_input_and_missing_values_are_drawn(report):
    stop = made_up_stop(5, suspects=1)
    stop.suspects[0].measured[150:160] = np.nan
    stop.suspects[0].expected[120:125] = np.inf
    invalid = Stop(0, 12.0, "invalid", "`knee` is nan", 12.0, severity="critical", end=16.0)
    result = made_up_result(seconds=20, stops=[stop, invalid])
    kept = np.r_[:1200, 1600:2000]
    parts = {name: getattr(result.timeline, name)[kept] for name in ("start", "end", "low", "high")}
    stale = Stop(0, 1.0, "stale", "/odom is silent", 0.5, severity="critical")
    unscored = Result("empty.mcap", stops=[stale], coverage=0)
    page = report(replace(result, timeline=replace(result.timeline, **parts)), unscored)
    page.get_by_role("link", name="run.mcap").click()
    assert page.locator(".title").all_inner_texts() == ["weak knee", "invalid input"]
    page.mouse.move(*pixel(timeline(page), 14))
    assert readout(timeline(page))["evidence"] == "not scored"
    page.get_by_role("link", name="empty.mcap").click()
    assert "lost input" in page.inner_text("#recording-2")


def test_when_every_recording_failed_the_page_gives_each_reason(report):
    page = report(BROKEN, BROKEN)
    assert page.inner_text("header.warn h1") == "No verdict; 2 recordings could not be analysed"
    assert page.inner_text("#overview").count("not a bag") == 2
