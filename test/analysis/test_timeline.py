import numpy as np
import pytest

from ood_monitor.analysis.timeline import TimelineBuilder


@pytest.mark.parametrize(("rows", "parts"), [(50, 3), (100, 100), (10_001, 7), (3000, 900)])
def test_each_bin_holds_the_extremes_of_its_span(rows, parts):
    times, values = np.arange(rows) / 10, np.random.default_rng(0).standard_cauchy((rows, 2))
    builder = TimelineBuilder(("a", "b"), limit=100)
    for part in np.array_split(np.arange(rows), parts):
        builder.add(times[part], values[part])
    timeline = builder.build()
    assert min(rows, 50) <= len(timeline.start) <= 100
    spans = [(times >= a) & (times <= b) for a, b in zip(timeline.start, timeline.end, strict=True)]
    assert (np.sum(spans, axis=0) == 1).all()
    np.testing.assert_equal(timeline.high, [values[span].max(axis=0) for span in spans])
    np.testing.assert_equal(timeline.low, [values[span].min(axis=0) for span in spans])
