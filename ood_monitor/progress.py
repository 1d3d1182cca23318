"""How long jobs tell their caller where they are, without printing."""

from collections.abc import Callable

Report = Callable[[str, float, float], None]  # stage, work done, work in all


def silent(_stage: str, _done: float, _total: float) -> None:
    """Report nothing."""
