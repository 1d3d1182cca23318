"""A layout for topics, for a model that was trained from arrays or a data set."""

import re

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.learning.naming import list_signals
from ood_monitor.inputs.learning.selection import is_trajectory, listing
from ood_monitor.robot.description import Description
from ood_monitor.robot.layout import FreezeLimits, Layout, Pace, Selection, SourceLayout
from ood_monitor.robot.schema import Condition, Source


def layout_for_topics(layout: Layout, description: Description) -> Layout:
    """Read a model's signals from the topics of `description`, which must name them in order.

    A signal is the model's if `names` says so, or if its joint is a dotted part of the model's
    name, as `elbow` is of `elbow.pos`. Faster topics are thinned to the model's rate.
    """
    states, step = len(description.state), 1 / layout.rate
    sources = [_source(feed, step) for feed in description.feeds]
    for role, feeds, first, wanted in (
        ("state", description.state, 0, layout.state_names),
        ("action", description.action, states, layout.action_names),
    ):
        pairs = zip(feeds, sources[first:], strict=False)
        signals = [s for feed, source in pairs for s in list_signals(feed, source, first > 0)]
        if len(signals) != len(wanted) or not all(
            s.name == name or (not s.source.names and s.joint in re.split("[./]", name))
            for s, name in zip(signals, wanted, strict=True)
        ):
            raise MonitorError(
                f"The topics give the {role}s {listing(s.name for s in signals)}, but the model "
                f"has {listing(wanted)}. Select those, in that order, and give them `names`."
            )
    # As in a data set's row, a command belongs to the state that it answers.
    for i in range(states, states + len(description.action)):
        sources[i] = sources[i].model_copy(update={"cut": step / 2})
    freeze = layout.sources[0].freeze if states == 1 else FreezeLimits()
    sources[0] = sources[0].model_copy(update={"freeze": freeze})
    pace = Pace(stamp_gap=1.75 * step, burst=0.5)
    return layout.model_copy(update={"sources": tuple(sources), "pace": pace})


def _source(feed: Source | Condition, step: float) -> SourceLayout:
    paths = feed.fields if isinstance(feed, Source) else (feed.field or "",)
    joints, names = (feed.joints, feed.names) if isinstance(feed, Source) else ((), ())
    # One field with several names is an array.
    length = len(names) if len(names) > len(paths) == 1 and not joints else None
    return SourceLayout(
        topic=feed.key,
        selections=tuple(Selection(path=path, length=length) for path in paths),
        joints=joints,
        width=len(paths) * (len(joints) or length or 1),
        rate=1 / step,
        timeout=max(0.5, 4 * step),
        steady=False,
        trajectory=is_trajectory(feed),
        stamped=not is_trajectory(feed),
    )
