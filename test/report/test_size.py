from dataclasses import replace

from support.results import made_up_result, made_up_stop

from ood_monitor.analysis.overview import overview_of
from ood_monitor.report.analysis_page import write_analysis_page
from ood_monitor.report.detectors import explain_scores
from ood_monitor.scoring.detectors.catalog import DETECTORS


def test_an_hour_of_nothing_but_stops_and_warnings_stays_under_10_mb(model, tmp_path):
    stop = made_up_stop(0, detail="<é>" * 100)
    stops = [replace(stop, time=time, onset=time, cause="stale") for time in range(0, 3600, 6)]
    warnings = [replace(stop, time=row / 2, end=row / 2, severity="") for row in range(7200)]
    hour = made_up_result(seconds=3600, stops=stops, warnings=warnings)
    hour.timeline.high[:] *= -1e-3  # the longest way to write a number
    write_analysis_page(tmp_path / "report.html", model, overview_of([hour]))
    assert (tmp_path / "report.html").stat().st_size < 10e6
    assert "To keep this page small" in (tmp_path / "report.html").read_text()


def test_every_detector_has_an_explanation():
    assert all(each["meaning"] for each in explain_scores(list(DETECTORS)).values())
