"""`ood-monitor record`."""

from pathlib import Path
from typing import Annotated

import typer

from ood_monitor.errors import MonitorError

MOST_VALUES = 250_000_000  # 2 GB: a recording is held in memory until it is written
FALLS_LISTED = 10


def command(
    env: Annotated[
        str, typer.Argument(help="An environment, such as cartpole, hopper, arm or g1.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help=".npz, or else an MCAP bag.")],
    steps: Annotated[int, typer.Option(min=1, help="Transitions to record.")],
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same run.")] = 0,
    policy: Annotated[
        Path | None, typer.Option(help="An ONNX policy. Default: the shipped one.")
    ] = None,
    fault: Annotated[
        str | None, typer.Option(help="Such as gain:leg=0.7, delay=3 or noise=0.01,ramp=500.")
    ] = None,
    fault_at: Annotated[int, typer.Option(min=0, help="The first faulted step, from 0.")] = 0,
    changes: Annotated[
        str | None,
        typer.Option("--set", help="Parameters for the whole run, such as mass=1.05,friction=0.7."),
    ] = None,
    cotd_nominal: Annotated[
        bool, typer.Option("--cotd-nominal", help="Use the COTD paper's nominal parameters.")
    ] = False,
) -> None:
    """Record a simulated robot, nominal or with a fault."""
    from ood_monitor.recordings.destination import check_writable
    from ood_monitor.recordings.mcap_writer import write_gym_bag
    from ood_monitor.recordings.npz import write_npz
    from ood_monitor.sim.environments import find_environment
    from ood_monitor.sim.faults import altered
    from ood_monitor.sim.policy import policy_path
    from ood_monitor.sim.rollout import advance
    from ood_monitor.sim.simulation import Simulation
    from ood_monitor.terminal import show_progress

    environment = find_environment(env, cotd=cotd_nominal)
    if changes is not None:
        environment = altered(environment, changes)
    names = environment.state_names, environment.action_names
    most = MOST_VALUES // (2 * len(names[0]) + len(names[1]) + 1)
    if steps > most:
        raise MonitorError(
            f"--steps: one recording of {environment.name} holds at most {most:,} steps. "
            "Record several, with different seeds."
        )
    if fault_at and fault is None:
        raise MonitorError("--fault-at needs a --fault, such as --fault gain=0.7.")
    if fault_at >= steps:
        raise MonitorError(
            f"--fault-at {fault_at}: the last step is {steps - 1}. Lower it, or raise --steps."
        )
    if policy_path(environment, policy).resolve().is_relative_to(output.resolve()):
        raise MonitorError(f"{output}: writing it would replace the policy. Choose another path.")
    check_writable("-o", output)

    write = write_npz if output.suffix.lower() == ".npz" else write_gym_bag
    simulation = Simulation(environment, policy, seed, fault, fault_at)
    with show_progress() as report:
        run = advance(simulation, steps, report=report)
        report(f"Writing {output}", 0, 1)
        write(output, run, *names, environment.discrete, environment.rate)
        report(f"Writing {output}", 1, 1)
    condition = "nominal" if fault is None else f"with `{fault}` from step {fault_at}"
    typer.echo(
        f"{output}: {steps:,} steps of {environment.id} ({steps / environment.rate:,.1f} s) "
        f"in {run.starts.sum():,} episode(s), {condition}."
    )
    if falls := simulation.falls:
        times = ", ".join(f"{time:.2f}" for time in falls[:FALLS_LISTED])
        more = f", and {len(falls) - FALLS_LISTED:,} more times" if falls[FALLS_LISTED:] else ""
        typer.echo(f"It fell at {times} s{more}.")
