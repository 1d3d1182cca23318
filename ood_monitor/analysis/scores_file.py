"""The CSV of `analyze --scores`: a part for each recording, joined at the end."""

import csv
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

import numpy as np

from ood_monitor.files import atomic_output
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.residuals import Residuals
from ood_monitor.scoring.verdict import Trace

HEADER = "recording,step,time,score,p_value"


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
