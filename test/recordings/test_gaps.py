"""What the recorder lost is a gap: no transition spans it, and the robot is not blamed."""

import numpy as np
import pytest
from support.bags import counting, write_file

from ood_monitor.inputs.messages import GAP
from ood_monitor.recordings.dataset import load_dataset
from ood_monitor.recordings.sources import find_recordings
from ood_monitor.robot.description import parse_description

COUNT = parse_description('state: {topic: /count, fields: ["data[0]"]}')


def gaps(path):
    messages = find_recordings([path])[0].messages(COUNT)
    return [(each.arrival, each.body) for each in messages if each.topic == GAP]


@pytest.mark.parametrize("form", ["mcap", "db3"])
def test_the_time_between_two_files_of_a_bag_is_a_gap(tmp_path, form):
    for part, first in enumerate((0, 700)):
        write_file(tmp_path, form, counting(200, first=first), f"bag_{part}")
    assert gaps(tmp_path) == [(2.99, 8.0)]
    data = load_dataset([tmp_path], COUNT)
    (run,) = data.runs.values()
    np.testing.assert_equal(run.next_states - run.states, 1)
    assert len(run) > 390
    assert "stale" not in " ".join(data.notes)


@pytest.mark.parametrize(("lost", "other", "found"), [(70, 70, 1), (70, 0, 0), (500, 500, 0)])
def test_within_a_file_only_a_brief_silence_of_every_topic_is_a_gap(tmp_path, lost, other, found):
    rows = [
        row
        for topic, hole in (("/count", lost), ("/camera", other))
        for row in counting(100, topic=topic) + counting(100, topic=topic, first=100 + hole)
    ]
    assert len(gaps(write_file(tmp_path, "mcap", sorted(rows, key=lambda row: row[1])))) == found
