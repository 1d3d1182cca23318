"""`ood-monitor bench edsvm`."""

from typing import Annotated

from typer import Option

from ood_monitor.bench import options


def command(
    environments: options.Environments = None,
    policies: options.Policies = None,
    quick: options.Quick = False,
    seed: options.Seed = 0,
    models: Annotated[int | None, Option(min=1, help="Of each method; default: 3.")] = None,
    runs: Annotated[int | None, Option(min=1, help="Of each model; default: 10.")] = None,
    steps: Annotated[
        int | None, Option(min=30, max=10**5, help="Before the drift, and after; default: 3000.")
    ] = None,
    svm_rows: Annotated[
        int | None, Option(min=100, max=10**5, help="EDSVM's training rows; default: 28000.")
    ] = None,
    training_steps: options.TrainingSteps = None,
    effort: options.Effort = None,
    methods: options.Methods = None,
    redo: options.Redo = None,
    cache: options.Cache = options.CACHE,
    results: options.Results = None,
) -> None:
    """Reproduce Tables 1 to 7 of the EDSVM paper, with the default monitor beside its methods."""
    from ood_monitor.bench.papers.names import EDSVM_METHODS
    from ood_monitor.bench.papers.study import Study, choose, choose_environments
    from ood_monitor.sim.paper_faults import EDSVM_FAULTS

    names = choose("--methods", methods, EDSVM_METHODS)
    again = choose("--redo", redo, names) if redo else []
    training_steps = training_steps or (
        options.QUICK_TRAINING_STEPS if quick else options.TRAINING_STEPS
    )
    effort = effort or (options.QUICK_EFFORT if quick else 1.0)
    studies = [
        Study("edsvm", environment, policies, cache.expanduser(), seed, training_steps, effort)
        for environment in choose_environments(environments, EDSVM_FAULTS, policies, cotd=False)
    ]

    from ood_monitor.bench.papers.edsvm import Sizes, measure  # torch: once the input is good
    from ood_monitor.bench.papers.edsvm_tables import edsvm_tables

    usual = Sizes(models=1, runs=2, steps=1000, svm_rows=2000) if quick else Sizes()
    given = (models, runs, steps, svm_rows)
    sizes = Sizes(*(size or default for size, default in zip(given, usual, strict=True)))
    options.run_studies(
        studies,
        lambda study, report: measure(study, sizes, names, again, report),
        edsvm_tables,
        results,
    )
