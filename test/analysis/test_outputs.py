import json
from dataclasses import replace

import pytest
from support.results import made_up_result, made_up_stop, made_up_warning, wearing

from ood_monitor.analysis.output import as_json, as_lines, percent
from ood_monitor.analysis.overview import overview_of
from ood_monitor.analysis.result import Result

STOPS = [*map(made_up_stop, (20, 22.5, 25)), made_up_stop(27.5, severity="critical")]
FAULTY = made_up_result(stops=STOPS, warnings=[made_up_warning(5, 7.5)], coverage=0.975)


def test_the_terminal_lists_a_lasting_fault_once():
    assert as_lines(overview_of([FAULTY])) == [
        "run.mcap: STOPPED (weak knee) in 6,000 transitions, 60.0 s; "
        "coverage 97.5%, strangeness 1.00",
        "  20.00 s, step 2000, drift, degraded, critical from 27.50 s, lasting 7.5 s: "
        "command `knee`: acts about 30% weaker than in training",
        "  5.00 s, warning, lasting 2.5 s: `knee` differs",
    ]


def test_json_keeps_every_stop_beside_the_episode():
    (recording,) = json.loads(json.dumps(as_json(overview_of([FAULTY]))))["recordings"]
    (episode,), (warning,) = recording["stop_episodes"], recording["warnings"]
    assert [stop["time"] for stop in recording["stops"]] == [20, 22.5, 25, 27.5]
    assert [episode[key] for key in ("time", "end", "stops", "severity")] == [
        20,
        27.5,
        4,
        "critical",
    ]
    assert (episode["kind"], episode["signals"]) == ("weak", ["knee"])
    assert warning.keys() == recording["stops"][0].keys()
    assert recording["coverage"] == 0.975


def test_recordings_are_ranked_and_trends_are_listed():
    results = [replace(run, episode=at) for at, run in enumerate(wearing("data@{}"))]
    overview = overview_of([*results, Result("broken", error="not a bag")])
    printed, lines = as_json(overview), as_lines(overview)
    *scored, broken = printed["recordings"]
    assert [(each["episode"], each["summary"]["rank"]) for each in scored[::5]] == [(0, 6), (5, 1)]
    assert scored[-1]["summary"]["signals"][0]["signal"] == "knee"
    assert (broken["summary"], broken["coverage"]) == (None, 0)
    assert [(trend["signal"], *trend) for trend in printed["trends"]] == [
        ("knee", "signal", "detail")
    ]
    assert "  1. data@5: 1.50" in lines
    assert lines[-3:-1] == ["Getting worse:", f"  {printed['trends'][0]['detail']}"]


def test_a_name_cannot_forge_a_line():
    name = "x\nrun.mcap: no stop\r\x1b[2J\u2028"
    results = [*wearing(name), made_up_result(name, stops=[made_up_stop(9, name)], notes=[name])]
    lines = as_lines(overview_of(results, [name] * 6 + ["other"]))
    assert all(line.isprintable() for line in lines)
    assert lines[0].startswith(r"x\nrun.mcap")


@pytest.mark.parametrize(("share", "text"), [(1, "100%"), (0.9999, "99.9%"), (0.29, "29%")])
def test_only_the_whole_reads_100_percent(share, text):
    assert percent(share) == text
