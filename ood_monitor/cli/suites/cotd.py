"""`ood-monitor bench cotd`."""

from typing import Annotated

from typer import Option

from ood_monitor.cli import papers


def command(
    environments: papers.Environments = None,
    policies: papers.Policies = None,
    quick: papers.Quick = False,
    seed: papers.Seed = 0,
    episodes: Annotated[
        int | None, Option(min=4, help="A quarter of each kind, rounded down; default: 2000.")
    ] = None,
    training_steps: papers.TrainingSteps = None,
    effort: papers.Effort = None,
    methods: papers.Methods = None,
    redo: papers.Redo = None,
    cache: papers.Cache = papers.CACHE,
    results: papers.Results = None,
) -> None:
    """Reproduce Table 3 of the COTD paper, with the default monitor and COTD's trade-offs."""
    from ood_monitor.bench.papers.names import COTD_METHODS
    from ood_monitor.bench.papers.study import Study, choose, choose_environments
    from ood_monitor.sim.paper_faults import COTD_RANGES

    names = choose("--methods", methods, COTD_METHODS)
    again = choose("--redo", redo, names) if redo else []
    count = episodes or (24 if quick else 2000)
    training_steps = training_steps or (
        papers.QUICK_TRAINING_STEPS if quick else papers.TRAINING_STEPS
    )
    effort = effort or (papers.QUICK_EFFORT if quick else 1.0)
    studies = [
        Study("cotd", environment, policies, cache.expanduser(), seed, training_steps, effort)
        for environment in choose_environments(environments, COTD_RANGES, policies, cotd=True)
    ]

    from ood_monitor.bench.papers.cotd import measure  # torch: once the input is good
    from ood_monitor.bench.papers.cotd_tables import cotd_tables

    papers.run_studies(
        studies,
        lambda study, report: measure(study, count, names, again, report),
        cotd_tables,
        results,
    )
