"""`ood-monitor train`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ood_monitor.cli import nominal
from ood_monitor.errors import MonitorError
from ood_monitor.training.settings import Settings, check_settings

_PAPERS = "COTD and EDSVM"
_DEFAULT = Settings()


def command(
    recordings: nominal.Recordings,
    output: nominal.Output,
    config: Annotated[Path | None, Option(help="robot.yaml. Default: as `init` proposes.")] = None,
    false_stops_per_hour: Annotated[
        float, Option(help=nominal.BUDGET_HELP)
    ] = _DEFAULT.false_stops_per_hour,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed, the same model.")] = 0,
    start: nominal.Start = None,
    end: nominal.End = None,
    skip: nominal.Skips = None,
    include_unusual: nominal.IncludeUnusual = False,
    rate: Annotated[float | None, Option(help="Transitions a second.")] = None,
    msg_path: nominal.MsgPaths = None,
    detectors: Annotated[str, Option(help="Any of these, with commas.")] = ",".join(
        _DEFAULT.detectors
    ),
    rule: Annotated[
        str, Option(help="The change-point test; or page-hinkley, adwin or kswin.")
    ] = _DEFAULT.rule,
    confidence: Annotated[
        float, Option(help="A transition is ood when its p-value is under 1 - this.")
    ] = _DEFAULT.confidence,
    effort: Annotated[
        float, Option(min=0.01, max=100, help="Scales the networks' training time.")
    ] = _DEFAULT.effort,
    jobs: Annotated[
        int | None,
        Option(min=1, max=16, help="Processes that fit at once. Default: one a core, up to four."),
    ] = None,
    cotd: Annotated[
        Path | None, Option(help="Your own exported ensemble, as ONNX.", rich_help_panel=_PAPERS)
    ] = None,
    cotd_members: Annotated[
        int, Option(min=1, max=50, help="CVAEs in the ensemble.", rich_help_panel=_PAPERS)
    ] = _DEFAULT.cotd_members,
    cotd_action: Annotated[
        bool, Option("--cotd-action", help="Condition on the action too.", rich_help_panel=_PAPERS)
    ] = False,
    cotd_step: Annotated[
        int, Option(min=1, help="Reconstruct so many transitions ahead.", rich_help_panel=_PAPERS)
    ] = _DEFAULT.cotd_step,
    edsvm: Annotated[
        Path | None, Option(help="Your own pickled pipeline.", rich_help_panel=_PAPERS)
    ] = None,
    edsvm_rows: Annotated[
        int,
        Option(min=100, max=100_000, help="The paper has 28000.", rich_help_panel=_PAPERS),
    ] = _DEFAULT.edsvm_rows,
    edsvm_trials: Annotated[
        int, Option(min=1, max=1000, help="Of the search for C and gamma.", rich_help_panel=_PAPERS)
    ] = _DEFAULT.edsvm_trials,
    edsvm_noise: Annotated[
        float | None,
        Option(min=0, max=1e6, help="In raw units; the paper has 0.005.", rich_help_panel=_PAPERS),
    ] = None,
) -> None:
    """Fit and calibrate a model on recordings of the robot behaving well."""
    from ood_monitor.robot.description import load_description
    from ood_monitor.terminal import show_progress

    settings = Settings(
        seed=seed,
        detectors=tuple(detectors.lower().replace(",", " ").split()),
        false_stops_per_hour=false_stops_per_hour,
        include_unusual=include_unusual,
        rule=rule.lower(),
        confidence=confidence,
        effort=effort,
        cotd_members=cotd_members,
        cotd_action=cotd_action,
        cotd_step=cotd_step,
        cotd_graph=cotd,
        edsvm_rows=edsvm_rows,
        edsvm_trials=edsvm_trials,
        edsvm_noise=edsvm_noise,
        edsvm_pipeline=edsvm,
    )
    nominal.check_output(output)
    check_settings(settings)
    for option, file in ("--cotd", cotd), ("--edsvm", edsvm):
        if file and not file.is_file():
            raise MonitorError(f"{option} {file}: no such file. Check the path.")
    description = load_description(config) if config else None
    from ood_monitor.training.fit import fit_model  # torch takes seconds
    from ood_monitor.training.workers import suitable_processes, workers

    with show_progress() as report:
        data = nominal.read(
            recordings,
            description,
            skip,
            start=start,
            end=end,
            rate=rate,
            msg_paths=msg_path or (),
            report=report,
        )
        work = effort * sum(map(len, data.runs.values()))
        with workers(jobs or suitable_processes(work)) as spread:
            arguments = data.runs, data.description, data.layout, settings, report, data.notes
            model = fit_model(*arguments, spread=spread)
    nominal.deliver(model, output)
