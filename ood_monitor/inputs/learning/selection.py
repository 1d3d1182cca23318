"""A source's paths resolved against a real message, with errors that list what it holds."""

from typing import Any

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.fields import as_number, joint_field
from ood_monitor.inputs.trajectory import FIELDS
from ood_monitor.robot.field_paths import (
    compile_path,
    field_names,
    is_array,
    is_number,
    numeric_paths,
    type_name,
)
from ood_monitor.robot.layout import Selection
from ood_monitor.robot.schema import Condition, Source

_LISTED = 60
_TWISTS = {"geometry_msgs/msg/Twist": "", "geometry_msgs/msg/TwistStamped": "twist."}


def listing(names: Any) -> str:
    """Join names for a message, up to a readable number."""
    names = list(names)
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + more if names else "none"


def look_up(topic: str, body: Any, path: str) -> Any:
    """Read a path from a message."""
    try:
        return compile_path(path)(body)
    except (AttributeError, TypeError, LookupError) as error:
        what = "is past the end of its array" if isinstance(error, IndexError) else "is no field"
        raise _unusable(topic, body, f"`{path}` {what}") from error


def _unusable(topic: str, body: Any, problem: str) -> MonitorError:
    return MonitorError(
        f"{topic} ({type_name(body)}): {problem}. Its fields are: {listing(numeric_paths(body))}."
    )


def joint_names(topic: str, body: Any) -> Any:
    """List a message's joints."""
    if not (name := joint_field(body)):
        raise _unusable(topic, body, "it names no joints, so remove `joints` and select by index")
    return getattr(body, name)


def is_trajectory(feed: Source | Condition) -> bool:
    """Say whether a source selects fields of a `JointTrajectory`'s points."""
    return isinstance(feed, Source) and bool(feed.joints) and set(feed.fields) <= set(FIELDS[:2])


def select(feed: Source | Condition, body: Any) -> tuple[Selection, ...]:
    """Resolve a source's fields; a field that is a whole message stands for its numbers."""
    if isinstance(feed, Condition):
        if feed.field:
            _check_condition(feed, feed.field, body)
        return (Selection(path=feed.field or feed.column or ""),)
    if feed.columns:
        return tuple(Selection(path=column) for column in feed.columns)
    if is_trajectory(feed) and hasattr(body, "points"):
        _measure(feed.key, body, f"points[0].{feed.fields[0]}")
        return tuple(Selection(path=path) for path in feed.fields)
    # Distributions differ in which of these two they send, so either spelling fits both.
    prefix = _TWISTS.get(type_name(body))
    asked = [
        p
        if prefix is None or p.startswith("header") or p == "twist"
        else prefix + p.removeprefix("twist.")
        for p in feed.fields
    ]
    paths = [leaf for path in asked for leaf in _leaves(feed.key, body, path)]
    if not feed.joints:
        return tuple(_measure(feed.key, body, path) for path in paths)
    joints = len(joint_names(feed.key, body))
    for path in paths:
        if (length := _measure(feed.key, body, path).length) != joints:
            raise _unusable(
                feed.key, body, f"`{path}` has {length or 1} values for {joints} joints"
            )
    return tuple(Selection(path=path) for path in paths)


def _leaves(topic: str, body: Any, path: str) -> list[str]:
    value = look_up(topic, body, path)
    leaves = list(numeric_paths(value, path))
    if not leaves:
        raise _unusable(topic, body, f"`{path}` holds no numbers")
    return leaves if field_names(value) or is_array(value) else [path]


def _measure(topic: str, body: Any, path: str) -> Selection:
    value = look_up(topic, body, path)
    if is_number(value):
        return Selection(path=path)
    if not len(value):
        raise _unusable(topic, body, f"`{path}` is empty, so leave it out")
    if not is_number(value[0]):
        raise _unusable(topic, body, f"`{path}` is an array of arrays, so give one an index")
    return Selection(path=path, length=len(value))


def _check_condition(condition: Condition, path: str, body: Any) -> None:
    value = look_up(condition.key, body, path)
    if isinstance(value, str):
        if not condition.equals:
            raise _unusable(condition.key, body, f"`{path}` is text, so test it with `equals`")
    elif not is_number(value):
        raise _unusable(condition.key, body, f"`monitor_when` needs one value, and `{path}` is not")
    elif None in map(as_number, condition.equals):
        raise _unusable(condition.key, body, f"`{path}` is a number, so `equals` must give numbers")
