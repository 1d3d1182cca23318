"""`ood-monitor analyze`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ood_monitor.errors import MonitorError, printable


def command(
    model: Annotated[str, typer.Argument(help="A model folder, or a shipped model's name.")],
    recordings: Annotated[
        list[Path],
        typer.Argument(help="Bags, logs, tables or data sets; DATASET@0-79 chooses episodes."),
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    scores: Annotated[Path | None, typer.Option(help="Write a CSV, a row a transition.")] = None,
    html: Annotated[Path | None, typer.Option(help="Write a report that works offline.")] = None,
    bag: Annotated[Path | None, typer.Option(help="Write the status topics as MCAP.")] = None,
    residuals: Annotated[
        bool,
        typer.Option("--residuals", help="Add each signal's expected value to --scores and --bag."),
    ] = False,
    group_by: Annotated[
        str | None,
        typer.Option(help="Compare robots: `folder`, or a pattern for a robot's name in a path."),
    ] = None,
    rule: Annotated[
        str | None, typer.Option(help="Another change-point test, as in train.")
    ] = None,
    start: Annotated[float | None, typer.Option(min=0, help="Skip to this second.")] = None,
    end: Annotated[float | None, typer.Option(help="End at this second.")] = None,
    msg_path: Annotated[
        list[Path] | None, typer.Option(help="A folder of .msg files that the bags do not hold.")
    ] = None,
    jobs: Annotated[int, typer.Option(min=1, help="Recordings to replay at once.")] = 1,
    scheduler: Annotated[
        str | None, typer.Option(help="Replay on this Dask cluster: tcp://HOST:8786.")
    ] = None,
) -> None:
    """Replay recordings through a model. Exit status 0: no stop; 1: a stop; 2: an error."""
    from ood_monitor.analysis import output
    from ood_monitor.analysis.collect import join_scores
    from ood_monitor.analysis.destinations import check_outputs, exported_signals, plan_jobs
    from ood_monitor.analysis.fleet import analyze_all
    from ood_monitor.analysis.overview import overview_of, robot_names
    from ood_monitor.analysis.replay import Options
    from ood_monitor.model.folder import Model, find_model
    from ood_monitor.recordings.sources import find_recordings
    from ood_monitor.report.analysis_page import points_each, write_analysis_page
    from ood_monitor.scoring.change_point import ChangePoint
    from ood_monitor.terminal import show_progress

    if scheduler and jobs > 1:
        raise MonitorError("Give --jobs for this machine or --scheduler for a cluster, not both.")
    loaded = Model.load(model).with_rule(rule)
    ChangePoint(loaded.manifest.rule)  # refuses a wrong name once, not for each recording
    signals = exported_signals(loaded, bool(scores or bag)) if residuals else []
    found = find_recordings(recordings, loaded.description)
    check_outputs({"--scores": scores, "--html": html, "--bag": bag}, found, find_model(model))
    robots = robot_names([each.path for each in found], group_by) if group_by else ()
    bins = 2 * points_each(len(found)) if html else 0
    options = Options(start, end, msg_path or (), bins, residuals)

    with plan_jobs(found, scores, bag) as planned:
        with show_progress() as report:
            results = analyze_all(
                planned, loaded, options, processes=jobs, scheduler=scheduler, report=report
            )
        done = [job for job, result in zip(planned, results, strict=True) if not result.error]
        overview = overview_of(results, robots)
        try:  # write the files first, since printing fails on a closed pipe
            if scores and done:
                parts = (job.scores for job in done if job.scores)
                join_scores(scores, loaded.manifest.detectors, signals, parts)
            if html and done:
                write_analysis_page(html, loaded, overview)
        finally:
            lines = [json.dumps(output.as_json(overview))] if as_json else output.as_lines(overview)
            typer.echo("".join(f"{line}\n" for line in lines), nl=False)
            for result in (result for result in results if result.error):
                typer.echo(printable(f"error: {result.path}: {result.error}"), err=True)
    raise typer.Exit(overview.exit_status)
