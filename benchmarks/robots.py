"""The default monitor on recordings of real robots, beside two simple monitors.

Each robot has one model, trained with default settings and not calibrated further. Each other run
is replayed from a fresh start. A run is *flagged* if it is warned about or stopped; for a faulty
one, only what comes after the fault's first label counts.

The curve moves each monitor's one limit, the same on all five main robots, until it stops so many
of their healthy runs, and counts the faulty runs over that limit.
"""

from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

import numpy as np
import typer

from benchmarks import baselines
from benchmarks.common import leaving_out, show
from benchmarks.recorded import HEALTHY, MAIN, ROBOTS, Case, Robot
from ood_monitor.model.folder import Model
from ood_monitor.robot.transitions import Floats, Transitions
from ood_monitor.scoring.commands import CommandCheck
from ood_monitor.scoring.history import History
from ood_monitor.scoring.judge import Judge
from ood_monitor.scoring.rows import Rows, Shape
from ood_monitor.scoring.rule import EVIDENCE
from ood_monitor.scoring.scorer import Scorer

HEADER = "Robot", "Runs", "Count", "Minutes", "Stopped", "Flagged", "Command refused", "Delay"
_STOPPED = 0, 1, 2, 4, 8, 16  # healthy runs, at the curve's points


class Outcome(NamedTuple):
    """What the monitor made of one run."""

    minutes: float
    delay: float | None  # seconds from the onset to the stop
    flagged: bool
    refused: bool


def outcomes(model: Model, cases: Sequence[Case]) -> Iterator[Outcome]:
    """Replay each case. A stop before the onset is reset at once."""
    scorer, check, rate = Scorer(model), CommandCheck(model), model.layout.rate
    for _, run, onset, _ in cases:
        scorer.reset()
        trace = scorer.replay(run, explain=False)
        stops = ((alarm.row - onset + 1) / rate for alarm in trace.alarms if alarm.row >= onset)
        delay = next(stops, None)
        flagged = delay is not None or bool(trace.warning[onset:].any())
        commands = zip(run.states[onset:], run.actions[onset:, None], strict=True)
        refused = any(check.refusal(state, action) for state, action in commands)
        yield Outcome((len(run) - onset) / rate / 60, delay, flagged, refused)


def table(robots: Sequence[Robot], without: str = "") -> Iterator[list[object]]:
    """Yield a row for each group of each robot's runs, then the main robots' healthy runs."""

    def row(robot: str, group: str, found: Sequence[Outcome], timed: bool) -> list[object]:
        minutes, delays, flagged, refused = zip(*found, strict=True)
        stops = [each for each in delays if each is not None]
        delay = f"{np.median(stops):.2f} s" if stops and timed else ""
        counts = len(stops), sum(flagged), sum(refused)
        return [robot, group, len(found), f"{sum(minutes):.0f}", *counts, delay]

    healthy: list[Outcome] = []
    for robot in robots:
        model = robot.model(**leaving_out(without))
        for group in (*robot.sound, *robot.faults):
            found = [*outcomes(model, [case for case in robot.cases if case.group == group])]
            healthy += found if group == HEALTHY and robot in MAIN else []
            yield row(robot.name, group, found, group in robot.faults)
    if healthy:
        yield row("main robots", HEALTHY, healthy, timed=False)


def evidence(model: Model) -> baselines.Score:
    """Return the function from a run to the rule's statistic, which no stop interrupts."""
    judge, rows = Judge(model), Rows(model.layout)

    def score(run: Transitions) -> Floats:
        history, parts = History(Shape.of(model.layout)), []
        judge.windows.clear()
        for batch in history.batches(rows.many(run), run.starts, run.seconds):
            reading = judge.peek(batch)
            judge.windows.take(reading.means, reading.sizes, len(batch.rows))
            history.take(len(batch.rows))
            parts.append(reading.levels[:, EVIDENCE])
        return np.concatenate(parts)

    return score


def curve(robots: Sequence[Robot]) -> Iterator[list[object]]:
    """Yield the faulty runs that each monitor stops, for each number of healthy ones."""
    peaks, faulty, hours = [], [], 0.0
    for robot in robots:
        model, training = robot.model(), [*robot.runs(robot.train).values()]
        rate, fits = model.layout.rate, (baselines.linear, baselines.pca)
        scores = evidence(model), *(baselines.calibrated(fit, training, rate) for fit in fits)
        for case in (case for case in robot.cases if case.faulty or case.group == HEALTHY):
            peaks.append([score(case.run)[case.onset :].max() for score in scores])
            faulty.append(case.faulty)
            hours += 0 if case.faulty else len(case.run) / rate / 3600
    faults, healthy = np.array(peaks)[faulty], np.sort(np.array(peaks)[~np.array(faulty)], axis=0)
    for count in (count for count in _STOPPED if count < len(healthy)):
        caught = (faults > healthy[-1 - count]).sum(axis=0)
        yield [count, f"{count / hours:.1f}", *(f"{each} of {len(faults)}" for each in caught)]


def main(
    names: Annotated[list[str] | None, typer.Argument(help=f"Of: {', '.join(ROBOTS)}.")] = None,
    without: Annotated[str, typer.Option(help="Train without this detector.")] = "",
) -> None:
    """Print what was stopped and flagged, with the median delay, and then the curve."""
    robots = [ROBOTS[name] for name in names or ROBOTS]
    show(HEADER, table(robots, without))
    if not without and (main_ones := [robot for robot in robots if robot in MAIN]):
        header = "Healthy runs stopped", "An hour", "This monitor", "Linear", "PCA"
        show(header, curve(main_ones))


if __name__ == "__main__":
    typer.run(main)
