"""`ood-monitor bench gaps`."""

from typing import Annotated

from typer import Argument, Option

from ood_monitor.bench import options

_ENVIRONMENTS = ("lunarlander", "ant", "humanoid")


def command(
    environments: Annotated[
        list[str] | None, Argument(metavar="[ENV]...", help=f"Default: {', '.join(_ENVIRONMENTS)}.")
    ] = None,
    policies: options.Policies = None,
    quick: options.Quick = False,
    seed: options.Seed = 0,
    episodes: Annotated[
        int | None, Option(min=4, help="COTD's, a quarter of each kind; default: 400.")
    ] = None,
    runs: Annotated[
        int | None, Option(min=1, help="EDSVM's, with each policy; default: 6.")
    ] = None,
    steps: Annotated[
        int | None, Option(min=30, max=10**5, help="Before the drift, and after; default: 3000.")
    ] = None,
    svm_rows: Annotated[
        int | None, Option(min=100, max=10**5, help="EDSVM's training rows; default: 28000.")
    ] = None,
    training_steps: options.TrainingSteps = None,
    effort: options.Effort = None,
    cache: options.Cache = options.CACHE,
    results: options.Results = None,
) -> None:
    """Vary what the papers leave open, where our COTD and EDSVM fall below their figures."""
    from ood_monitor.bench.papers.study import Study, choose_environments

    training_steps = training_steps or (
        options.QUICK_TRAINING_STEPS if quick else options.TRAINING_STEPS
    )
    effort = effort or (options.QUICK_EFFORT if quick else 1.0)
    studies = [
        Study("gaps", environment, policies, cache.expanduser(), seed, training_steps, effort)
        for environment in choose_environments(environments, _ENVIRONMENTS, policies, cotd=True)
    ]

    from ood_monitor.bench.papers.gaps import Sizes, measure  # torch: once the input is good
    from ood_monitor.bench.papers.gaps_tables import gaps_tables

    usual = Sizes(episodes=24, runs=2, steps=1000, svm_rows=2000) if quick else Sizes()
    given = (episodes, runs, steps, svm_rows)
    sizes = Sizes(*(size or default for size, default in zip(given, usual, strict=True)))
    options.run_studies(
        studies, lambda study, report: measure(study, sizes, report), gaps_tables, results
    )
