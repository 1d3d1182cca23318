"""`ood-monitor bench cotd`."""

from typing import Annotated

from typer import Option

from ood_monitor.bench import options


def command(
    environments: options.Environments = None,
    policies: options.Policies = None,
    quick: options.Quick = False,
    seed: options.Seed = 0,
    episodes: Annotated[
        int | None, Option(min=4, help="A quarter of each kind, rounded down; default: 2000.")
    ] = None,
    training_steps: options.TrainingSteps = None,
    effort: options.Effort = None,
    methods: options.Methods = None,
    redo: options.Redo = None,
    cache: options.Cache = options.CACHE,
    results: options.Results = None,
) -> None:
    """Reproduce Table 3 of the COTD paper, with the default monitor and COTD's trade-offs."""
    from ood_monitor.bench.papers.names import COTD_METHODS
    from ood_monitor.bench.papers.study import Study, choose, choose_environments
    from ood_monitor.sim.paper_faults import COTD_RANGES

    names = choose("--methods", methods, COTD_METHODS)
    again = choose("--redo", redo, names) if redo else []
    count = episodes or (24 if quick else 2000)
    training_steps = training_steps or (
        options.QUICK_TRAINING_STEPS if quick else options.TRAINING_STEPS
    )
    effort = effort or (options.QUICK_EFFORT if quick else 1.0)
    studies = [
        Study("cotd", environment, policies, cache.expanduser(), seed, training_steps, effort)
        for environment in choose_environments(environments, COTD_RANGES, policies, cotd=True)
    ]

    from ood_monitor.bench.papers.cotd import measure  # torch: once the input is good
    from ood_monitor.bench.papers.cotd_tables import cotd_tables

    options.run_studies(
        studies,
        lambda study, report: measure(study, count, names, again, report),
        cotd_tables,
        results,
    )
