"""`ood-monitor bench calibration`."""

from dataclasses import replace
from typing import Annotated

import typer

from ood_monitor.bench import options

_BUDGET = 10.0


def command(
    models: Annotated[int, typer.Option(min=0, max=100, help="For each made-up robot.")] = 10,
    g1: Annotated[bool, typer.Option(help="Measure the G1 too; it needs OOD_MONITOR_DATA.")] = True,
    effort: options.Effort = None,
) -> None:
    """Measure claimed against observed false stops, and the cost of an accident in the data."""
    from ood_monitor.bench.calibration.accidents import accident_table
    from ood_monitor.bench.calibration.claims import KINDS, Claim, claim_table, measure_claim
    from ood_monitor.terminal import show_progress
    from ood_monitor.training.settings import Settings

    settings = Settings(effort=effort or 1.0)
    if g1:
        with show_progress() as report:
            accidents = accident_table(settings, report)
        typer.echo(accidents + "\n")
    # The papers' detectors take most of the training time, and seldom raise a stop.
    quick = replace(settings, detectors=("dynamics", "regime"), false_stops_per_hour=_BUDGET)
    claims: dict[str, list[Claim]] = {}
    with show_progress() as report:
        for kind in KINDS:
            for seed in range(models):
                claims.setdefault(kind, []).append(measure_claim(kind, replace(quick, seed=seed)))
                report(kind, seed + 1, models)
    if claims:
        typer.echo(claim_table(claims))
