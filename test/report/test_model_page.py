from dataclasses import replace

import pytest
from support.pages import cut_off, painted, readout

from ood_monitor.model.manifest import Check
from ood_monitor.model.summary import describe
from ood_monitor.report.model_page import write_model_page

CHECK = Check(
    sessions=9,
    by_folder=False,
    stopped_sessions=0,
    supported_share=0.2,
    sessions_differ=False,
    warning_share=0.01,
)


@pytest.fixture
def page_of(model, visit, tmp_path):
    def open_page(layout=(), **calibration):
        manifest = model.manifest
        changes = {
            "calibration": manifest.calibration.model_copy(update=calibration),
            "layout": manifest.layout.model_copy(update=dict(layout)),
        }
        changed = replace(model, manifest=manifest.model_copy(update=changes))
        write_model_page(tmp_path / "model.html", changed)
        return visit(tmp_path / "model.html", "phone")

    return open_page


def test_the_page_describes_the_model_and_plots_its_calibration(page_of, model):
    page = page_of()
    assert len(page.locator("#summary li").all()) == len(describe(model))
    assert "pole_angle" in page.inner_text("#details")
    assert "`" not in page.inner_text("body")
    chart = page.locator("#curve .chart")
    assert min(painted(chart, "blue"), painted(chart, "violet")) > 100
    chart.press("Home")
    _, rate = min(model.manifest.calibration.observed_curve)
    assert float(readout(chart)["counted"]) == pytest.approx(rate, rel=1e-4)
    assert not cut_off(page)


@pytest.mark.parametrize(
    ("bound", "check", "step"),
    [(0.05, CHECK, "shadow mode"), (5, CHECK, "calibrate"), (0.05, None, "calibrate")],
)
def test_the_next_step_comes_first(page_of, bound, check, step):
    page = page_of(false_stops_per_hour=0.1, supported_per_hour=bound, check=check)
    first = page.inner_text("body").splitlines()[0]
    assert first.startswith("Next: ")
    assert step in first


def test_names_stay_text_and_empty_curves_are_drawn(page_of):
    name = '</td><i class="intruder">&amp;'
    layout = {"action_names": (name,)}
    page = page_of(layout, observed_curve=[], extrapolated_curve=[(1.0, 0.0)], notes=[name])
    assert painted(page.locator("#curve .chart"), "good") > 50  # the budget's line
    assert page.locator(".intruder").count() == 0
    assert name in page.inner_text("#details")
