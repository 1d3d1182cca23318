"""One recording, from the disk to a result."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path

import numpy as np

from ood_monitor.analysis.arrays import replay_arrays
from ood_monitor.analysis.incident import INCIDENT, STATUS, Incident, RecordedStop
from ood_monitor.analysis.result import Result, Stop
from ood_monitor.analysis.scores_file import ScoreRows
from ood_monitor.analysis.scoring import SETTLE, Scoring
from ood_monitor.analysis.status_bag import StatusBag
from ood_monitor.errors import MonitorError
from ood_monitor.inputs.counts import describe_counts
from ood_monitor.inputs.health import Problem
from ood_monitor.inputs.intake import Inputs
from ood_monitor.inputs.messages import Message
from ood_monitor.inputs.offline import advice, as_transitions, batches, between
from ood_monitor.model.folder import Model
from ood_monitor.progress import Report, silent
from ood_monitor.recordings.dataset import check_arrays
from ood_monitor.recordings.mcap_writer import write_bag
from ood_monitor.recordings.npz import read_npz
from ood_monitor.recordings.sources import Recording
from ood_monitor.scoring.monitor import Monitor


@dataclass(frozen=True)
class Options:
    """What is the same for every recording."""

    start: float | None = None  # seconds from a recording's start
    end: float | None = None
    rule: str | None = None
    msg_paths: Sequence[Path] = ()
    bins: int = 0  # of the timeline, at most; 0 for none
    residuals: bool = False  # export them too


@dataclass(frozen=True)
class Job:
    """One recording, and where its own outputs go."""

    name: str  # its path as the user gave it
    recording: Recording
    scores: Path | None = None
    bag: Path | None = None


def analyze(job: Job, model: Model, options: Options, report: Report = silent) -> Result:
    """Replay a recording. Whatever goes wrong becomes the result's `error`."""
    try:
        with ExitStack() as outputs:
            return _Replay(job, model, options, report, outputs).run()
    except MonitorError as error:
        problem = str(error).removeprefix(f"{job.recording.path}: ")
        problem = problem.removeprefix(f"{job.recording.path}, ")
    except Exception as error:  # one recording must not lose the others' results
        problem = f"it could not be analysed ({type(error).__name__}: {error})."
    return Result(job.name, notes=list(job.recording.notes), error=problem)


class _Replay:
    def __init__(
        self, job: Job, model: Model, options: Options, report: Report, outputs: ExitStack
    ) -> None:
        self.job, self.model, self.options = job, model, options
        self.report, self.outputs = report, outputs
        self.notes: list[str] = []
        self.counts: Counter[str] = Counter()
        self.duration = 0.0
        self.recorded: RecordedStop | None = None

    def run(self) -> Result:
        scoring = self._arrays() if self.job.recording.kind == "arrays" else self._messages()
        notes = [*describe_counts(self.counts), *self.notes]
        if not (scoring.transitions or self.recorded):
            window = (self.options.start, self.options.end) != (None, None)
            where = " between --start and --end" if window else ""
            reasons = [f"At {stop.time:.2f} s: {stop.detail}." for stop in scoring.stops[:1]]
            reasons += self.job.recording.notes
            raise MonitorError(" ".join([f"no usable transition{where}.", *reasons, *notes]))
        return Result(
            path=self.job.name,
            transitions=scoring.transitions,
            duration=self.duration,
            stops=sorted(scoring.stops, key=attrgetter("time")),
            ood=scoring.ood,
            counts=dict(+self.counts),
            notes=[*self.job.recording.notes, *notes],
            timeline=scoring.timeline.build() if scoring.timeline else None,
        )

    def _open(self, monitor: Monitor) -> Scoring:
        job, scoring = self.job, Scoring(monitor, self.options.bins)
        if job.scores:
            file = job.scores.open("w", encoding="utf-8", errors="replace", newline="")
            scoring.rows = ScoreRows(self.outputs.enter_context(file), job.name)
        if job.bag:
            bag = self.outputs.enter_context(write_bag(job.bag))
            scoring.bag = StatusBag(bag, monitor, job.recording.start, SETTLE)
        return scoring

    def _arrays(self) -> Scoring:
        path, options = self.job.recording.path, self.options
        arrays = read_npz(path, default_rate=self.model.layout.rate)
        check_arrays(str(path), arrays, self.model.layout)
        window = [options.start or -np.inf, np.inf if options.end is None else options.end]
        first, last = np.searchsorted(arrays.transitions.times, window, side="right")
        run = arrays.transitions[first:last]
        scoring = self._open(Monitor(self.model, options.rule))
        self.counts["invalid"] = replay_arrays(
            run, scoring, self.report, f"Scoring {self.job.name}"
        )
        self.notes += arrays.notes
        self.duration = float(run.times.max(initial=0.0))
        return scoring

    def _messages(self) -> Scoring:
        recording, options, layout = self.job.recording, self.options, self.model.layout
        messages = recording.messages(
            self.model.description, options.msg_paths, self.report, (INCIDENT, STATUS)
        )
        first = next(messages, None)
        inputs, monitor = self._starting_point(first)
        origin, scoring = recording.start, self._open(monitor)
        everything: Iterator[Message] = chain(filter(None, [first]), messages)
        window = between(everything, lambda: origin, options.start, options.end)
        culprits: dict[tuple[int, str], Problem] = {}
        for steps, problems in batches(inputs, window):
            for monitored, group in groupby(steps, key=attrgetter("monitored")):
                part = list(group)
                batch = as_transitions(part, layout, origin)
                if monitored:
                    scoring.score(batch, part)
                elif scoring.bag:
                    scoring.bag.pause(batch.times)
            for p in problems:
                scoring.stop(p.time - origin, p.cause, p.detail, max(p.since - origin, 0.0))
                culprits[p.source, p.cause] = p
        self.counts, self.duration = inputs.counts, max(inputs.now - origin, 0.0)
        self.notes += advice(inputs, list(culprits.values()))
        self._add_recorded_stop(scoring, origin)
        return scoring

    def _starting_point(self, first: Message | None) -> tuple[Inputs, Monitor]:
        model, options = self.model, self.options
        if first and first.topic == INCIDENT:
            incident = Incident.parse(first.body.data)
            if not (obstacle := incident.obstacle(model, options.rule, options.start)):
                self.notes.append("An incident: resumed from the live monitor's state.")
                self.recorded = incident.stop if options.end is None else None
                return incident.resume(model)
            self.notes.append(f"An incident, replayed from a fresh start because {obstacle}.")
        return Inputs(model.description, model.layout), Monitor(model, options.rule)

    def _add_recorded_stop(self, scoring: Scoring, origin: float) -> None:
        """Keep a live stop that the input alone does not explain, such as overdue scoring."""
        live = self.recorded
        if live and all(stop.cause != live.cause for stop in scoring.stops):
            time = max(live.time - origin, 0.0)
            step = min(
                (s.step for s in scoring.stops if s.time > time), default=scoring.transitions
            )
            scoring.stops.append(Stop(step, time, live.cause, live.detail, time))
            self.notes.append(
                f"The `{live.cause}` stop is as the node recorded it, not recomputed."
            )
