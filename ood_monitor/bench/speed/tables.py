"""The speed benchmark's results as Markdown."""

from typing import TYPE_CHECKING

from ood_monitor.bench.speed.measure import StepSpeed
from ood_monitor.bench.tables import table

if TYPE_CHECKING:
    from ood_monitor.bench.speed.node import NodeSpeed


def step_table(results: dict[str, StepSpeed]) -> str:
    """Return a column for each environment."""
    columns = [
        {
            "`Monitor.step`, median": _micro(each.median),
            "The papers done plainly": f"{_micro(each.plain)} ({each.vectors:,} vectors)",
            "Times faster (target 8)": f"{each.plain / each.median:.1f}",
            "99.9th percentile over median (target 4)": f"{each.tail / each.median:.1f}",
            "Offline, a transition": _micro(each.offline),
            "Times faster than the step (target 3)": f"{each.median / each.offline:.1f}",
            "Largest difference in `score`": f"{each.difference:.0e}",
            **{f"`{name}` alone": _micro(seconds) for name, seconds in each.parts.items()},
        }
        for each in results.values()
    ]
    return _by_environment(list(results), columns)


def node_table(results: "dict[str, tuple[NodeSpeed, NodeSpeed]]") -> str:
    """Return a column for each environment: the monitor's figure, then the echo node's."""

    def ratio(ours: float, echo: float, unit: str) -> str:
        return f"{ours:,.0f} / {echo:,.0f} {unit} = {ours / max(echo, 1e-9):.2f}"

    columns = [
        {
            "Latency, median (target 1.5)": ratio(
                ours.latency_median * 1e6, echo.latency_median * 1e6, "µs"
            ),
            "Latency, 99th percentile (target 1.5)": ratio(
                ours.latency_p99 * 1e6, echo.latency_p99 * 1e6, "µs"
            ),
            "Highest rate (target 0.5, and 1 kHz)": ratio(
                ours.highest_rate, echo.highest_rate, "Hz"
            ),
            "More memory (target 150 MB)": f"{ours.memory - echo.memory:.0f} MB",
            "Later ready (target 1.5 s)": f"{ours.time_to_ready - echo.time_to_ready:.2f} s",
            "CPU when idle": f"{ours.idle_cpu:.1%}",
        }
        for ours, echo in results.values()
    ]
    return _by_environment(list(results), columns)


def training_table(name: str, results: dict[int, tuple[float, float]]) -> str:
    """Return a row for each size of data."""
    least = next(iter(results.values()))
    rows = [
        [
            f"{steps:,}",
            f"{time:.0f} s ({time / least[0]:.1f})",
            f"{mb:,.0f} MB ({mb / least[1]:.1f})",
        ]
        for steps, (time, mb) in results.items()
    ]
    return table([f"Steps of {name}", "Training time (ratio)", "Peak memory (ratio)"], rows)


def _by_environment(names: list[str], columns: list[dict[str, str]]) -> str:
    return table(
        ["Measure", *names], [[row, *(each[row] for each in columns)] for row in columns[0]]
    )


def _micro(seconds: float) -> str:
    return f"{seconds * 1e6:,.0f} µs"
