import numpy as np
import pytest
from support.results import made_up_stop, made_up_warning

from ood_monitor.analysis.result import Result, Stop
from ood_monitor.analysis.stretches import causes, label, stopped, warned


def stops_at(*times, **changes):
    return [made_up_stop(time, suspects=0, **changes) for time in times]


def spans(stops, warnings=(), duration=100):
    episodes = stopped(Result("", 1, duration, stops, warnings=list(warnings)))
    return [(each.stops[0].time, each.end, len(each.stops)) for each in episodes]


def test_a_lasting_fault_is_one_episode_and_a_later_one_is_another():
    assert spans(stops_at(10, 12.5, 15, 17.5, 60)) == [(10, 17.5, 4), (60, 60, 1)]


def test_a_fault_lasts_to_the_end_only_if_its_next_stop_was_not_yet_due():
    assert spans(stops_at(10, 12.5), duration=14) == [(10, 14, 2)]
    assert spans(stops_at(10), duration=11) == [(10, 11, 1)]
    assert spans(stops_at(10, 12.5), duration=16) == [(10, 12.5, 2)]


def test_slow_evidence_or_a_warning_between_stops_is_no_recovery():
    assert spans([*stops_at(10), *stops_at(40, onset=12.1)]) == [(10, 40, 2)]
    assert spans(stops_at(10, 40), [made_up_warning(13, 40)]) == [(10, 40, 2)]
    assert len(spans(stops_at(10, 40), [made_up_warning(13, 20), made_up_warning(35, 40)])) == 2


def test_lost_input_is_an_episode_of_its_own_that_splits_no_other():
    stale = Stop(0, 11.0, "stale", "/odom is silent", 10.5, severity="critical", end=11.5)
    assert spans([*stops_at(10), stale, *stops_at(14)]) == [(10, 14, 2), (11, 11.5, 1)]


def test_an_episode_has_its_worst_severity_and_the_diagnosis_of_its_first_stop():
    stops = [
        *stops_at(2, 4, 6, kind="unknown"),
        *stops_at(8, kind="push"),
        *stops_at(10, 12),
        *stops_at(14, 16, 18, 20, kind="load", severity="critical"),
    ]
    (episode,) = stopped(Result("", 1, 100, stops))
    assert (episode.severity, episode.critical.time, episode.first.time) == ("critical", 14, 2)
    assert causes([episode]) == "unusual knee"


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"kind": "delay"}, "late commands"),
        ({"kind": "unknown"}, "unusual {knee}"),
        ({"cause": "stale"}, "lost input"),
        ({"cause": "", "signals": ()}, "warning"),
    ],
)
def test_a_stop_is_named_in_plain_words(changes, words):
    assert label(made_up_stop(1, "{knee}", **changes)) == words


def test_a_warning_that_leads_to_a_stop_is_not_listed_again():
    warnings = [made_up_warning(*span) for span in [(1, 2), (9, 10), (12.2, 12.5), (30, 31)]]
    result = Result("", 1, 100, stops_at(10, 12.5), warnings=warnings)
    assert [each.first.time for each in warned(result)] == [1, 30]


@pytest.mark.parametrize("seed", range(5))
def test_every_stop_is_in_exactly_one_episode(seed):
    random = np.random.default_rng(seed)
    times, kinds = random.exponential(4, 50).cumsum(), random.choice(["ood", "stale"], 50)
    stops = [Stop(0, time, cause, "", time - 1) for time, cause in zip(times, kinds, strict=True)]
    episodes = stopped(Result("", 1, times[-1], stops))
    assert sorted(stop.time for each in episodes for stop in each.stops) == times.tolist()
    assert all(each.end >= each.stops[-1].time for each in episodes)
