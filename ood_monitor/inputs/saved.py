"""The input's running state as plain data, which an incident bag stores.

Each part declares its state as the dataclass from which it inherits. A change to one of those needs
a new format number for incidents, so that earlier ones replay from a fresh start.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from pydantic import TypeAdapter

_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def _schema(part: Any) -> TypeAdapter[Any]:
    return _adapter(
        next(kind for kind in type(part).__mro__ if "__dataclass_fields__" in vars(kind))
    )


def snapshot(parts: Sequence[Any]) -> dict[str, Any]:
    """Copy the declared state of each part, ready for `json.dumps`."""
    return {"parts": [_schema(part).dump_python(part, warnings=False) for part in parts]}


def restore(parts: Sequence[Any], saved: dict[str, Any]) -> None:
    """Continue from a snapshot of like parts."""
    for part, state in zip(parts, saved["parts"], strict=True):
        vars(part).update(vars(_schema(part).validate_python(state)))
