"""What is kept of one recording's scored transitions, in bounded memory."""

import csv
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import TextIO

import numpy as np

from ood_monitor.analysis.result import Result, Summary, Timeline
from ood_monitor.files import atomic_output
from ood_monitor.robot.transitions import Floats, Transitions
from ood_monitor.scoring.residuals import Column, Predictor, Residuals
from ood_monitor.scoring.verdict import Trace

HEADER = "recording,step,time,score,p_value"

_LEAST_P = 1e-12
_GROSS = 20.0  # usual errors
_CLIP = 5.0  # usual errors: an impact or a glitch must not outweigh the rest of a run
_LEAST_VARIANCE = 0.1  # of one transition's value, so that a constant signal is never certain
_BLOCKS = 16  # at most, and over half as many in a long run


class Collector:
    """Takes each scored batch, in order. Set `timeline`, `rows` or `batches` to keep more."""

    def __init__(self, predictor: Predictor, rate: float, residuals: bool = False) -> None:
        self.transitions = self._ood = 0
        self.timeline: TimelineBuilder | None = None
        self.rows: ScoreRows | None = None
        self.batches: list[Transitions] | None = None
        self._predictor, self._exported = predictor, residuals
        self._summary = SummaryBuilder(predictor.columns, rate)

    def add(self, batch: Transitions, trace: Trace, condition: str = "") -> Residuals | None:
        """Take a batch that began in `condition`. Return its residuals if they are exported."""
        if not self.transitions:  # the predictor may remember another recording
            batch = replace(batch, starts=np.append(True, batch.starts[1:]))
        changes = [(0, condition), *((row + 1, name) for row, name in trace.conditions)]
        parts = [
            self._predictor.predict(batch[first:last], name)
            for (first, name), (last, _) in pairwise([*changes, (len(batch), "")])
        ]
        residuals = Residuals(*map(np.concatenate, zip(*parts, strict=True)))
        exported = residuals if self._exported else None
        # All scores beyond the calibration's share one p-value, so gross errors add to it.
        worst = np.nan_to_num(np.abs(residuals.residuals)).max(axis=1, initial=_GROSS)
        surprise = np.log(worst / _GROSS) - np.log(np.fmax(trace.p_value, _LEAST_P))
        self._summary.add(batch.times, surprise, trace.evidence, residuals.residuals)
        if self.timeline:
            columns = [batch.times, trace.evidence, trace.score, trace.detector_scores]
            self.timeline.add(np.column_stack(columns))
        if self.rows:
            self.rows.add(self.transitions, batch.times, trace, exported)
        if self.batches is not None:
            self.batches.append(batch)
        self.transitions += len(batch)
        self._ood += int(trace.ood.sum())
        return exported

    def finish(self, result: Result) -> Result:
        """Return `result` with what was gathered."""
        return replace(
            result,
            transitions=self.transitions,
            ood=self._ood,
            timeline=self.timeline.build() if self.timeline and self.transitions else None,
            summary=self._summary.build(),
            run=Transitions.join(self.batches) if self.batches else None,
        )


class SummaryBuilder:
    """Sums transitions in blocks that double in length.

    Neighbouring transitions are alike, so a mean's standard error comes from the blocks' means.
    """

    def __init__(self, columns: tuple[Column, ...], rate: float) -> None:
        self._columns = columns
        self._length = max(round(rate), 1)  # transitions a block: a second, at first
        self._rows = 0
        self._sums = np.zeros((_BLOCKS, 1 + 2 * len(columns)))
        self._peak = self._peak_time = 0.0

    def add(self, times: Floats, surprise: Floats, evidence: Floats, residuals: Floats) -> None:
        """Take a batch of scored transitions."""
        clipped = np.clip(residuals, -_CLIP, _CLIP)
        rows = self._rows + np.arange(len(times))
        self._rows += len(times)
        while self._rows > _BLOCKS * self._length:
            halved = self._sums[::2] + self._sums[1::2]
            self._sums, self._length = np.vstack((halved, 0 * halved)), 2 * self._length
        blocks, firsts = np.unique(rows // self._length, return_index=True)
        values = np.column_stack((surprise, np.abs(clipped), clipped))
        self._sums[blocks] += np.add.reduceat(values, firsts)
        if (peak := evidence.max()) > self._peak:
            self._peak, self._peak_time = float(peak), float(times[evidence.argmax()])

    def build(self) -> Summary | None:
        """Give the summary, unless nothing was scored."""
        if not self._rows:
            return None
        counts = np.diff([*range(0, self._rows, self._length), self._rows])[:, None]
        means = self._sums.sum(axis=0) / self._rows
        squares = ((self._sums[: len(counts)] - counts * means) ** 2 / counts).sum(axis=0)
        # One block says nothing of its own error, so it counts as one transition.
        variances = squares / (len(counts) - 1) if len(counts) > 1 else squares + self._rows
        errors = np.sqrt(np.maximum(variances, _LEAST_VARIANCE) / self._rows)
        by_signal = means[1:].reshape(2, -1), errors[1:].reshape(2, -1)
        return Summary(float(means[0]), self._peak, self._peak_time, self._columns, *by_signal)


class TimelineBuilder:
    """Keeps the highest values in at most `limit` bins, which double in length."""

    def __init__(self, limit: int) -> None:
        self._limit, self._rows, self._length = limit, 0, 1
        self._parts: list[Floats] = []  # each row begins with its number

    def add(self, values: Floats) -> None:
        """Append rows of a time, the evidence, the score and each detector's."""
        self._parts.append(np.column_stack([self._rows + np.arange(len(values)), values]))
        self._rows += len(values)
        if len(self._parts) > 16:
            self.build()

    def build(self) -> Timeline:
        """Merge the rows so far."""
        while self._rows > self._limit * self._length:
            self._length *= 2
        rows = np.concatenate(self._parts)
        bins = np.fmax.reduceat(
            rows, np.flatnonzero(np.diff(rows[:, 0] // self._length, prepend=-1))
        )
        self._parts = [bins]
        return Timeline(bins[:, 1], bins[:, 2], bins[:, 3:])


class ScoreRows:
    """Writes one recording's rows."""

    def __init__(self, file: TextIO, recording: str) -> None:
        self._writer = csv.writer(file)
        # A spreadsheet would run a name such as `=cmd` as a formula; `./=cmd` is the same path.
        self._name = f"./{recording}" if recording.startswith(tuple("=+-@\t\r")) else recording

    def add(
        self, step: int, times: Floats, trace: Trace, residuals: Residuals | None = None
    ) -> None:
        """Write the rows of a batch whose first transition is `step`."""
        columns = np.column_stack(
            [times.round(6), trace.score, trace.p_value, trace.detector_scores, *(residuals or ())]
        )
        self._writer.writerows(
            (self._name, i, *row) for i, row in enumerate(columns.tolist(), start=step)
        )


def join_scores(
    target: Path, detectors: Sequence[str], signals: Sequence[str], parts: Iterable[Path]
) -> None:
    """Write the header, then each part. `signals` are those whose residuals the parts hold."""
    by_signal = (f"{kind}/{name}" for kind in Residuals._fields for name in signals)
    with atomic_output(target) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerow([*HEADER.split(","), *detectors, *by_signal])
        for part in parts:
            with part.open(encoding="utf-8", newline="") as rows:
                shutil.copyfileobj(rows, file)
