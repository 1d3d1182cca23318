"""The page that `analyze --html` writes. Its headline is green only if nothing needs a look."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ood_monitor.analysis.output import percent
from ood_monitor.analysis.overview import Overview, Robot
from ood_monitor.analysis.result import ENOUGH_COVERAGE, Result
from ood_monitor.analysis.stretches import causes, label, stopped, verb, warned
from ood_monitor.inputs.counts import counted
from ood_monitor.model.folder import Model
from ood_monitor.report.html import numbers, write_page
from ood_monitor.report.plots import card, timeline

# What a page's recordings share, which keeps it near 10 MB however long or troubled they are.
_POINTS, _CARDS, _PLOTS = 32_000, 2000, 300
_NEAR = 0.8  # of a stop


class Headline(NamedTuple):
    """A verdict, its colour, and the sentences that explain or qualify it."""

    text: str
    tone: str  # "good", "warn" or "stop"
    details: list[str]


def points_each(recordings: int) -> int:
    """Return how many bins of its timeline each recording gets."""
    return max(_POINTS // recordings, 100)


def write_analysis_page(path: Path, model: Model, overview: Overview) -> None:
    """Write the verdict on an analysis, failed recordings included, as one offline page."""
    results = overview.results
    flagged = sum(bool(result.stops or result.warnings) for result in results)
    recordings = [
        _recording(result, model, len(results), max(flagged, 1))
        | {"rank": overview.ranks.get(index, len(results))}
        for index, result in enumerate(results)
    ]
    data = {
        "recordings": recordings,
        "detectors": model.manifest.detectors,
        "robots": [_robot(robot, results) for robot in overview.robots if len(robot.runs) > 1],
    }
    first = headline(overview, model)
    write_page(path, "analysis.html", model=model, overview=overview, headline=first, data=data)


def headline(overview: Overview, model: Model) -> Headline:
    """Sum up an analysis."""
    results = [result for result in overview.results if not result.error]
    doubts = list(_doubts(overview, results, model))
    details, several = [sentence for _, sentence in doubts], len(overview.results) > 1
    if not results:
        return Headline("No verdict: nothing could be analysed", "warn", details[:1])
    if not (stops := sum(bool(result.stops) for result in results)):
        text = "No stop" + f" in {counted(len(results), 'recording')}" * several
        if doubts:
            return Headline(f"{text}, but {doubts[0][0]}", "warn", details)
        return Headline(text, "good", [])
    word = verb([each for result in results for each in stopped(result)]).capitalize()
    if several:
        text = f"{word} in {stops:,} of {len(overview.results):,} recordings"
        return Headline(text, "stop", details)
    first, *later = (stretch.first for stretch in stopped(results[0]))
    times = f" {len(later) + 1:,} times, first" * bool(later)
    text = f"{word}{times} at {first.time:.2f} s: {label(first)}"
    return Headline(text, "stop", [first.detail, *details])


def _doubts(overview: Overview, read: Sequence[Result], model: Model) -> Iterator[tuple[str, str]]:
    """Yield all that could change a verdict of no stop, each as a clause and a sentence."""
    if failed := [result for result in overview.results if result.error]:
        clause = f"{counted(len(failed), 'recording')} could not be analysed"
        yield clause, f"{clause}. {failed[0].path}: {failed[0].error}"
    for name, trend in overview.trends[:1]:
        yield f"{trend.signal}{f' of {name}' * bool(name)} is getting worse", trend.detail
    for robot in [robot for robot in overview.robots if robot.differences][:1]:
        yield f"{robot.name} differs from the rest", f"{robot.name}: {robot.differences[0].detail}"
    if partly := [result for result in read if result.coverage < ENOUGH_COVERAGE]:
        least = min(partly, key=lambda result: result.coverage)
        clause = f"only {percent(least.coverage)} of {least.path} was scored"
        yield clause, f"The monitor was partly blind in {counted(len(partly), 'recording')}."
    calm = [result for result in read if not result.stops]
    if warnings := [warning for result in calm for warning in result.warnings]:
        longest = max(warnings, key=lambda warning: warning.until - warning.time)
        clause = counted(len(warnings), "warning")
        yield clause, f"{clause} led to no stop. The longest: {longest.detail}"
    elif (peak := max((x.summary.peak for x in calm if x.summary), default=0)) >= _NEAR:
        yield "it came close", f"With no stop, the evidence reached {percent(peak)} of one."
    if noted := [result for result in read if result.cautions]:
        sentence = f"{noted[0].path}: {' '.join(noted[0].cautions)}"
        yield f"see the notes on {counted(len(noted), 'recording')}", sentence
    for note in (*model.manifest.calibration.notes, *model.manifest.training.notes):
        if note.startswith("Warning"):
            yield "the model comes with a warning", f"About the model: {note}"


def _recording(result: Result, model: Model, recordings: int, flagged: int) -> dict[str, Any]:
    stops, summary = stopped(result), result.summary
    found, plots = [*stops, *warned(result)], max(_PLOTS // flagged, 1)
    levels = ["error"] * bool(result.error) + ["critical" for each in stops if each.critical]
    levels += [each.level for each in found]
    levels += ["partly scored"] * (result.coverage < ENOUGH_COVERAGE)
    cards = [
        card(each, model, min(max(plots - 3 * at, 0), 3))
        for at, each in enumerate(found[: max(_CARDS // flagged, 3)])
    ]
    notes = [result.error] if result.error else []
    if len(cards) < len(found):
        notes.append(
            f"To keep this page small, it lists {len(cards):,} of {len(found):,} stops and "
            "warnings. `analyze --json` gives them all."
        )
    return timeline(result, points_each(recordings), detectors=recordings <= 100) | {
        "name": result.path,
        "level": next(iter(levels), "no stop"),
        "causes": result.error or causes(stops),
        "strangeness": summary and round(summary.strangeness, 2),
        "peak": summary and percent(min(summary.peak, 1)),
        "coverage": None if result.error else percent(result.coverage),
        "cards": cards,
        "signals": [(n, *numbers(rest)) for n, *rest in summary.by_signal()[:5]] if summary else [],
        "notes": [*notes, *result.notes],
    }


def _robot(robot: Robot, results: Sequence[Result]) -> dict[str, Any]:
    runs = list(robot.runs.values())
    return {
        "name": robot.name,
        "runs": [results[index].path for index in robot.runs],
        "strangeness": numbers([run.strangeness for run in runs]),
        "signals": {
            f"{each.signal}, {'bias' if each.bias else 'error'}": numbers(
                [run.means[int(each.bias), each.column] for run in runs]
            )
            for each in (*robot.trends, *robot.differences)[:3]
        },
    }
