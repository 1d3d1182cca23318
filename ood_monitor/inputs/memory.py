"""Snapshots of running objects, so that a replay can start where a live monitor stood."""

from typing import Any, ClassVar


class Resumable:
    """An object whose changing attributes, named in `REMEMBERS`, are JSON values or Resumables."""

    REMEMBERS: ClassVar[tuple[str, ...]] = ()

    def snapshot(self) -> dict[str, Any]:
        """Copy the running state, ready for `json.dumps`."""
        return {name: _saved(getattr(self, name)) for name in self.REMEMBERS}

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Continue from a snapshot of an object that was built with the same arguments."""
        for name in self.REMEMBERS:
            current, saved = getattr(self, name), snapshot[name]
            if isinstance(current, Resumable):
                current.restore(saved)
            elif isinstance(current, list) and current and isinstance(current[0], Resumable):
                for part, state in zip(current, saved, strict=True):
                    part.restore(state)
            else:
                setattr(self, name, _saved(saved))


def _saved(value: Any) -> Any:
    if isinstance(value, Resumable):
        return value.snapshot()
    return list(map(_saved, value)) if isinstance(value, list | tuple) else value
