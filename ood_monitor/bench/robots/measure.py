"""Real robots: leave each nominal run out in turn, and replay it and every faulty run."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from ood_monitor.analysis.replay import Job, Options, analyze
from ood_monitor.analysis.result import Stop
from ood_monitor.bench.streams import cached_model
from ood_monitor.bench.tables import table
from ood_monitor.errors import MonitorError
from ood_monitor.model.folder import Model
from ood_monitor.paths import share_dir
from ood_monitor.progress import Report
from ood_monitor.recordings.dataset import load_dataset
from ood_monitor.recordings.sources import Recording, find_recordings
from ood_monitor.robot.description import Description, load_description
from ood_monitor.training.fit import fit_model
from ood_monitor.training.settings import Settings

NOMINAL = {"crazyflie": "normal_flight", "husky": "ASPHALT"}
BUDGET = 10.0


@dataclass(frozen=True)
class Outcome:
    """One folder of runs: for each model, each run's first stop or None."""

    robot: str
    folder: str
    stops: list[list[Stop | None]]


def measure_robot(
    robot: str, data: Path, cache: Path, settings: Settings, report: Report
) -> list[Outcome]:
    """Return the outcome on the left-out nominal runs, then on each other folder."""
    folder = data / "recordings" / robot
    if not (folder / NOMINAL[robot]).is_dir():
        raise MonitorError(f"{folder / NOMINAL[robot]}: no such folder. Set OOD_MONITOR_DATA.")
    description = load_description(share_dir() / "config" / "benchmarks" / f"{robot}.yaml")
    runs = {
        each.name: find_recordings([each], description)
        for each in sorted(folder.iterdir())
        if each.is_dir()
    }
    nominal, left_out, faulty = runs.pop(NOMINAL[robot]), [], defaultdict(list)
    for done, run in enumerate(nominal):
        report(f"Leaving out each {robot} run", done, len(nominal))
        others = [other.path for other in nominal if other is not run]
        model = _model(cache / f"{robot}-{done}", others, description, settings)
        left_out.append(_first_stop(run, model))
        for name, recordings in runs.items():
            faulty[name].append([_first_stop(each, model) for each in recordings])
    report(f"Leaving out each {robot} run", 1, 1)
    nominal_outcome = Outcome(robot, f"{NOMINAL[robot]}, left out", [left_out])
    return [nominal_outcome, *(Outcome(robot, name, stops) for name, stops in faulty.items())]


def outcome_table(outcomes: list[Outcome]) -> str:
    """Return a Markdown table of stops by folder."""
    rows = []
    for outcome in outcomes:
        counts = sorted(sum(stop is not None for stop in stops) for stops in outcome.stops)
        times = [stop.time for stops in outcome.stops for stop in stops if stop]
        spread = f" ({counts[0]} to {counts[-1]})" if counts[0] != counts[-1] else ""
        stopped = f"{median(counts):g} of {len(outcome.stops[0])}{spread}"
        when = f"{median(times):.1f} s" if times else "-"
        rows.append((outcome.robot, f"`{outcome.folder}`", stopped, when))
    header = "Robot", "Runs", "Stopped: median model (all models)", "Median time into the run"
    return table(header, rows)


def _model(folder: Path, paths: list[Path], description: Description, settings: Settings) -> Model:
    def train() -> Model:
        data = load_dataset(paths, description)
        return fit_model(list(data.runs.values()), data.description, data.layout, settings)

    return cached_model(folder, (settings, description), train)


def _first_stop(recording: Recording, model: Model) -> Stop | None:
    result = analyze(Job(str(recording.path), recording), model, Options())
    if result.error:
        raise MonitorError(f"{result.path}: {result.error}")
    return next(iter(result.stops), None)
