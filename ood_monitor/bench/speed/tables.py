"""The speed benchmark's results as Markdown."""

from typing import TYPE_CHECKING

from ood_monitor.bench.speed.measure import StepSpeed
from ood_monitor.bench.speed.versions import Cost
from ood_monitor.bench.tables import table

if TYPE_CHECKING:
    from ood_monitor.bench.speed.node import NodeSpeed


def step_table(results: dict[str, StepSpeed]) -> str:
    """Return a column for each environment."""
    columns = [
        {
            "`Monitor.step`, median": _micro(each.median),
            "mean": _micro(each.mean),
            "99.9th percentile": _micro(each.tail),
            **(
                {
                    "The other version, median": _against(each.other[0], each.median),
                    "its mean": _against(each.other[1], each.mean),
                }
                if each.other
                else {}
            ),
            "The plain build, median": _against(each.plain, each.median),
            "Offline, a transition": _micro(each.offline),
            "Largest difference in `score`": f"{each.difference:.0e}",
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
            "Latency, median": ratio(ours.latency_median * 1e6, echo.latency_median * 1e6, "µs"),
            "Latency, 99th percentile": ratio(ours.latency_p99 * 1e6, echo.latency_p99 * 1e6, "µs"),
            "Highest rate": ratio(ours.highest_rate, echo.highest_rate, "Hz"),
            "CPU at 50 Hz": ratio(ours.cpu * 1e3, echo.cpu * 1e3, "ms a second"),
            "More memory": f"{ours.memory - echo.memory:.0f} MB",
            "Later ready": f"{ours.time_to_ready - echo.time_to_ready:.2f} s",
            "CPU when idle": f"{ours.idle_cpu:.1%}",
        }
        for ours, echo in results.values()
    ]
    return _by_environment(list(results), columns)


def training_table(data: str, costs: list[Cost]) -> str:
    """Return a row for this version and, if there is a second cost, one for the other."""
    rows = [
        [name, f"{seconds:.0f} s", f"{seconds / costs[0].seconds:.1f}", f"{megabytes:,.0f} MB"]
        for name, (seconds, megabytes) in zip(("This version", "The other"), costs, strict=False)
    ]
    return table([f"`train` on {data}", "Time", "Ratio", "Peak memory"], rows)


def _against(seconds: float, ours: float) -> str:
    return f"{_micro(seconds)} ({seconds / ours:.1f} times ours)"


def _by_environment(names: list[str], columns: list[dict[str, str]]) -> str:
    return table(
        ["Measure", *names], [[row, *(each[row] for each in columns)] for row in columns[0]]
    )


def _micro(seconds: float) -> str:
    return f"{seconds * 1e6:,.0f} µs"
