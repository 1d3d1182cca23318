from benchmarks import common, robots
from benchmarks.recorded import ROBOTS


def test_the_real_acrobot_is_stopped_when_it_is_pushed_and_only_then(data, tmp_path, monkeypatch):
    monkeypatch.setattr(common, "CACHE", tmp_path)
    healthy, pushed, _ = robots.table([ROBOTS["acrobot"]])
    assert (healthy[2], healthy[4]) == (13, 0)
    assert pushed[4] >= 8
    assert pushed[5] == 10

    stopped, _, ours, linear, pca = next(robots.curve([ROBOTS["acrobot"]]))
    assert (stopped, ours) == (0, "10 of 10")
    assert linear != "0 of 10" != pca
