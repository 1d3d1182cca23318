"""`ood-monitor bench safety`."""

from typing import Annotated

import typer


def command(
    minutes: Annotated[float, typer.Option(min=0.01, help="Length of the soak.")] = 20,
    trials: Annotated[int, typer.Option(min=1, help="Deaths of each kind.")] = 20,
) -> None:
    """Time the gate after the monitor dies, then soak the monitor. Exit 1 if a bound is broken."""
    import numpy as np

    from ood_monitor.bench.safety import measure
    from ood_monitor.terminal import show_progress

    with show_progress() as report:
        deaths, soaked = measure.measure_deaths(trials, report), measure.soak(minutes, report)
    bound, played = measure.death_bound(), soaked.played
    rows = [("Measure", "Result", "Bound"), ("---",) * 3]
    rows += [
        (
            f"Monitor {name}, to the first zero command ({trials} trials)",
            f"median {np.median(seconds):.3f} s, worst {max(seconds):.3f} s",
            f"at most {bound:.2f} s",
        )
        for name, seconds in deaths.items()
    ]
    rows += [
        (
            f"Verdicts lost in {minutes:g} minutes at {measure.SOAK_RATE:g} Hz",
            f"{played.lost:,} of {played.lost + len(played.latencies):,}, at {played.rate:.0f} Hz",
            "none",
        ),
        (
            f"Peak memory in the first {measure.WARM_UP} s of that, and in all of it",
            f"{soaked.memory_warm:.1f} MB, {soaked.memory_peak:.1f} MB",
            f"within {measure.FLAT:g} MB",
        ),
    ]
    for row in rows:
        typer.echo(f"| {' | '.join(row)} |")
    raise typer.Exit(0 if soaked.passed and max(map(max, deaths.values())) <= bound else 1)
