from dataclasses import replace

import pytest

from ood_monitor.model.summary import describe
from ood_monitor.report.model_page import write_model_page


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
        return visit(tmp_path / "model.html")

    return open_page


def test_the_page_describes_the_model_and_plots_its_calibration(page_of, model):
    page = page_of()
    assert len(page.locator("#summary li").all()) == len(describe(model))
    assert "pole_angle" in page.inner_text("#details")
    assert page.locator("#curve .dots").get_attribute("d").count("M") > 3
    assert page.locator("#curve .expected").get_attribute("d").count("L") > 3


@pytest.mark.parametrize(("bound", "words"), [(0.05, "supported by"), (5, "extrapolated beyond")])
def test_the_verdict_says_whether_the_data_supports_the_budget(page_of, bound, words):
    page = page_of(false_stops_per_hour=0.1, supported_per_hour=bound)
    assert page.inner_text("h1") == f"False-stop budget: 0.1 an hour, {words} the data"


def test_names_stay_text_and_empty_curves_are_drawn(page_of):
    name = '</td><i class="intruder">&amp;'
    layout = {"action_names": (name,)}
    page = page_of(layout, observed_curve=[], extrapolated_curve=[(1.0, 0.0)], notes=[name])
    page.locator("#curve").get_by_text("budget").wait_for()
    assert page.locator(".intruder").count() == 0
    assert name in page.inner_text("#details")
