import numpy as np
import pytest

from ood_monitor.analysis.collect import TimelineBuilder


@pytest.mark.parametrize(("rows", "parts"), [(50, 3), (100, 100), (10_001, 7), (3000, 900)])
def test_each_bin_holds_the_peaks_of_its_span(rows, parts):
    times, values = np.arange(rows) / 10, np.random.default_rng(0).standard_cauchy((rows, 2))
    builder = TimelineBuilder(limit=100)
    for part in np.array_split(np.arange(rows), parts):
        builder.add(np.c_[times[part], values[part]])
    timeline = builder.build()
    assert min(rows, 50) <= len(timeline.times) <= 100
    spans = np.split(values, np.searchsorted(times, timeline.times[:-1], side="right"))
    peaks = [span.max(axis=0) for span in spans]
    np.testing.assert_equal(np.c_[timeline.evidence, timeline.scores], peaks)
