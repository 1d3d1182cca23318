import pytest
from support.results import made_up_result, made_up_stop, made_up_warning, wearing

from ood_monitor.analysis.overview import overview_of
from ood_monitor.analysis.result import Result
from ood_monitor.analysis.stop_episodes import stop_episodes
from ood_monitor.report.headline import headline

QUIET, BROKEN = made_up_result(), Result("broken.db3", error="not a bag")
TWICE = made_up_result(stops=[made_up_stop(20), made_up_stop(45)])


@pytest.mark.parametrize(
    ("results", "text", "tone"),
    [
        ([QUIET], "No stop", "good"),
        ([made_up_result(warnings=[made_up_warning(1, 2)])], "No stop", "good"),
        (
            [made_up_result(warnings=[made_up_warning(1, 31)])],
            "No stop, but warnings for 50% of the time",
            "warn",
        ),
        ([made_up_result(coverage=0.4)], "No stop, but only 40% was scored", "warn"),
        (wearing(), "No stop in 6 recordings, but knee is getting worse", "warn"),
        ([made_up_result(stops=TWICE.stops[:1])], "Stopped at 20.00 s: weak knee", "stop"),
        ([TWICE], "Stopped 2 times, first at 20.00 s: weak knee", "stop"),
        ([QUIET, TWICE], "Stopped in 1 of 2 recordings", "stop"),
        ([BROKEN], "No verdict; 1 recording could not be analysed", "warn"),
        ([QUIET, BROKEN], "No stop in 1 recording; 1 recording could not be analysed", "warn"),
    ],
)
def test_the_headline_is_green_only_if_nothing_needs_a_look(results, text, tone):
    assert headline(overview_of(results), list(map(stop_episodes, results)))[:2] == (text, tone)
