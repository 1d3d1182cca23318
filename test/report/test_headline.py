import pytest
from support.results import made_up_result, made_up_stop, made_up_summary, made_up_warning, wearing

from ood_monitor.analysis.overview import overview_of
from ood_monitor.analysis.result import Result
from ood_monitor.report.analysis_page import headline

QUIET, BROKEN = made_up_result(), Result("broken.db3", error="not a bag")
TWICE = made_up_result(stops=[made_up_stop(20), made_up_stop(45)])
BLIND = made_up_result("b.mcap", seconds=1, coverage=0.4)
CUT = made_up_result(cautions=["It is truncated."])
CLOSE = made_up_result(summary=made_up_summary(peak=0.9))


@pytest.mark.parametrize(
    ("results", "text", "tone"),
    [
        ([QUIET], "No stop", "good"),
        ([made_up_result(warnings=[made_up_warning(1, 2)])], "No stop, but 1 warning", "warn"),
        ([QUIET, BLIND], "No stop in 2 recordings, but only 40% of b.mcap was scored", "warn"),
        ([CUT], "No stop, but see the notes on 1 recording", "warn"),
        ([CLOSE], "No stop, but it came close", "warn"),
        (wearing(), "No stop in 6 recordings, but knee is getting worse", "warn"),
        ([made_up_result(stops=TWICE.stops[:1])], "Stopped at 20.00 s: weak knee", "stop"),
        ([TWICE], "Stopped 2 times, first at 20.00 s: weak knee", "stop"),
        ([QUIET, TWICE], "Stopped in 1 of 2 recordings", "stop"),
        ([BROKEN], "No verdict: nothing could be analysed", "warn"),
        ([QUIET, BROKEN], "No stop in 1 recording, but 1 recording could not be analysed", "warn"),
    ],
)
def test_the_headline_is_green_only_if_nothing_needs_a_look(model, results, text, tone):
    assert headline(overview_of(results), model)[:2] == (text, tone)


def test_no_caveat_hides_another(model):
    assert len(headline(overview_of([BROKEN, BLIND, CUT, CLOSE]), model).details) == 4
