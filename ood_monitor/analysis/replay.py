"""One recording, from the disk to a result."""

import threading
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import chain
from operator import attrgetter
from pathlib import Path

import numpy as np

from ood_monitor.analysis.arrays import replay_arrays
from ood_monitor.analysis.batches import BatchSupervisor
from ood_monitor.analysis.collect import Collector, ScoreRows, TimelineBuilder
from ood_monitor.analysis.result import SETTLE, Result, Stop
from ood_monitor.analysis.status_bag import StatusBag
from ood_monitor.errors import MonitorError
from ood_monitor.inputs.counts import describe_counts
from ood_monitor.inputs.events import Problem
from ood_monitor.inputs.messages import Message
from ood_monitor.inputs.offline import advice, batches, between
from ood_monitor.model.folder import Model
from ood_monitor.progress import Report, silent
from ood_monitor.recordings.mcap_writer import write_bag
from ood_monitor.recordings.npz import check_arrays, read_npz
from ood_monitor.recordings.sources import Recording
from ood_monitor.safety.incident import FORMAT, INCIDENT, Incident, RecordedStop
from ood_monitor.safety.supervisor import Settings
from ood_monitor.scoring.residuals import Predictor
from ood_monitor.scoring.scorer import Scorer

_STATUS = "/ood_monitor/status"  # shows that time passed, even when every input had fallen silent
_CONDITIONS_NOTED = 10
_RESUMED = "An incident: resumed from the live monitor's state."
_loaded = threading.local()


@dataclass(frozen=True)
class Options:
    """What is the same for every recording."""

    start: float | None = None  # seconds from a recording's start
    end: float | None = None
    msg_paths: Sequence[Path] = ()
    bins: int = 0  # of the timeline, at most; 0 for none
    residuals: bool = False  # export them too
    keep: bool = False  # the transitions, as `Result.run`

    def __post_init__(self) -> None:
        if not (self.start or 0) < (np.inf if self.end is None else self.end):
            raise MonitorError("--start must be before --end, in seconds from a recording's start.")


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


def _load(model: Model) -> tuple[Scorer, Predictor]:
    """Reuse this thread's networks: loading them takes longer than scoring a short recording."""
    if getattr(_loaded, "key", None) != model.hash:
        _loaded.parts, _loaded.key = (Scorer(model), Predictor(model)), model.hash
    scorer, predictor = _loaded.parts
    scorer.reset()
    scorer.set_mode("")
    return scorer, predictor


class _Replay:
    def __init__(
        self, job: Job, model: Model, options: Options, report: Report, outputs: ExitStack
    ) -> None:
        self.job, self.model, self.options = job, model, options
        self.report, self.outputs = report, outputs
        self.notes: list[str] = []
        self.counts: Counter[str] = Counter()
        self.duration, self.coverage = 0.0, 1.0
        self.recorded: RecordedStop | None = None

    def run(self) -> Result:
        recording = self.job.recording
        core = self._arrays() if recording.kind == "arrays" else self._messages()
        core.finish(self.duration)
        if core.bag:
            core.bag.catch_up()
        notes = [*describe_counts(self.counts), *self.notes]
        notes += [
            f"At {time:.1f} s the robot is in the condition `{name}`."
            for time, name in core.conditions[:_CONDITIONS_NOTED]
        ]
        if window := (self.options.start, self.options.end) != (None, None):
            self.notes.append("Only the part between --start and --end was replayed.")
        # A moving robot of which nothing can be scored is a stop, as it would be live.
        blind = any("coverage" in stop.detail for stop in core.stops)
        if not (core.collector.transitions or self.recorded or blind):
            where = " between --start and --end" if window else ""
            reasons = [f"At {stop.time:.2f} s: {stop.detail}." for stop in core.stops[:1]]
            reasons += recording.notes
            raise MonitorError(" ".join([f"no usable transition{where}.", *reasons, *notes]))
        result = Result(
            path=self.job.name,
            duration=self.duration,
            stops=sorted(core.stops, key=attrgetter("time")),
            warnings=core.warnings,
            coverage=self.coverage,
            counts=dict(+self.counts),
            notes=[*recording.notes, *notes],
            cautions=[*recording.notes, *(note for note in self.notes if note != _RESUMED)],
            began=recording.start,
            episode=recording.episode,
        )
        return core.collector.finish(result)

    def _open(self, settings: Settings | None = None) -> BatchSupervisor:
        job, options, origin = self.job, self.options, self.job.recording.start
        scorer, predictor = _load(self.model)
        collector = Collector(predictor, self.model.layout.rate, options.residuals)
        collector.timeline = TimelineBuilder(options.bins) if options.bins else None
        collector.batches = [] if options.keep else None
        if job.scores:
            file = job.scores.open("w", encoding="utf-8", errors="replace", newline="")
            collector.rows = ScoreRows(self.outputs.enter_context(file), job.name)
        core = BatchSupervisor(scorer, settings, collector, origin)
        if job.bag:
            core.bag = StatusBag(
                self.outputs.enter_context(write_bag(job.bag)), scorer, origin, SETTLE
            )
        return core

    def _arrays(self) -> BatchSupervisor:
        path, options, layout = self.job.recording.path, self.options, self.model.layout
        arrays = check_arrays(str(path), read_npz(path, default_rate=layout.rate), layout)
        window = [options.start or -np.inf, np.inf if options.end is None else options.end]
        first, last = np.searchsorted(arrays.transitions.times, window, side="right")
        run, core = arrays.transitions[first:last], self._open()
        incident, whole = arrays.incident, not options.start
        if incident and whole and incident.model == self.model.hash:
            core.scorer.restore(incident.monitor)
            self.notes.append(_RESUMED)
        self.counts["invalid"] = replay_arrays(run, core, self.report, f"Scoring {self.job.name}")
        self.notes += arrays.notes
        self.duration = float(run.times.max(initial=0.0))
        self.coverage = core.collector.transitions / max(len(run), 1)
        return core

    def _messages(self) -> BatchSupervisor:
        recording, options = self.job.recording, self.options
        messages = recording.messages(
            self.model.description, options.msg_paths, self.report, (INCIDENT, _STATUS)
        )
        first = next(messages, None)
        core = self._starting_point(first)
        inputs, everything = core.inputs, chain(filter(None, [first]), messages)
        window = between(everything, lambda: core.origin, options.start, options.end)
        culprits: dict[tuple[int | None, str], Problem] = {}
        for events in batches(inputs, window):
            core.absorb(events)
            culprits |= {(p.source, p.cause): p for p in events if isinstance(p, Problem)}
        self.counts, self.duration = inputs.counts, max(inputs.now - core.origin, 0.0)
        self.coverage = inputs.coverage.share
        self.notes += advice(inputs, list(culprits.values()))
        if self.recorded:
            self._add_recorded_stop(core, self.recorded)
        return core

    def _starting_point(self, first: Message | None) -> BatchSupervisor:
        options = self.options
        if first and first.topic == INCIDENT:
            incident = Incident.parse(first.body.data)
            if not (obstacle := incident.obstacle(self.model, options.start)):
                self.notes.append(_RESUMED)
                self.recorded = incident.stop if options.end is None else None
                core = self._open(Settings(timeouts=incident.settings.timeouts))
                core.restore(incident.supervisor)
                return core
            self.notes.append(f"An incident, replayed from a fresh start because {obstacle}.")
            if incident.format < FORMAT and (options.start, options.end) == (None, None):
                self.recorded = incident.stop
        return self._open()

    def _add_recorded_stop(self, core: BatchSupervisor, live: RecordedStop) -> None:
        """Keep a live stop that the input alone does not explain, such as overdue scoring."""
        alike = ("ood", "drift") if live.cause in ("ood", "drift") else (live.cause,)
        if all(stop.cause not in alike for stop in core.stops):
            time = max(live.time - core.origin, 0.0)
            later = (stop.step for stop in core.stops if stop.time > time)
            step = min(later, default=core.collector.transitions)
            stop = Stop(step, time, live.cause, live.detail, time, severity=live.severity)
            core.stops.append(replace(stop, kind=live.kind, signals=live.signals))
            self.notes.append(
                f"The `{live.cause}` stop is as the node recorded it, not recomputed."
            )
