"""`ood-monitor bench scale`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer


def command(
    seconds: Annotated[
        float, typer.Option(min=5, max=3600, help="The short bag; the long one is ten times this.")
    ] = 120,
) -> None:
    """Measure the time to read and align a bag, and the memory to analyse a longer one."""
    from ood_monitor.bench.scale.measure import measure_scale
    from ood_monitor.terminal import show_progress

    with tempfile.TemporaryDirectory() as folder, show_progress() as report:
        readings, peaks = measure_scale(seconds, Path(folder), report)
    typer.echo("| Bag | Messages | rosbags decodes | We read and align | Ratio |")
    typer.echo("|---|---|---|---|---|")
    for each in readings:
        times = f"{each.rosbags:.2f} s | {each.ours:.2f} s | {each.ours / each.rosbags:.2f}"
        typer.echo(f"| {each.bag} | {each.messages:,} | {times} |")
    typer.echo("\n| Bag length | Bag size | Peak memory of `analyze` | Ratio |")
    typer.echo("|---|---|---|---|")
    for peak in peaks:
        memory = f"{peak.megabytes:.0f} MB | {peak.megabytes / peaks[0].megabytes:.2f}"
        typer.echo(f"| {peak.seconds:g} s | {peak.bag_megabytes:.0f} MB | {memory} |")
