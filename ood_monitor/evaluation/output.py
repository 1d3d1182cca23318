"""An evaluation as terminal lines, as JSON, and as a page."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ood_monitor.evaluation.evaluate import Evaluation
from ood_monitor.evaluation.labelled import Labelled
from ood_monitor.evaluation.smallest import Smallest
from ood_monitor.evaluation.tables import NO_FEEDBACK, sections
from ood_monitor.report.html import write_page


def as_lines(evaluation: Evaluation) -> Iterator[str]:
    """Yield the lines for a terminal."""
    for section in sections(evaluation):
        yield section.title
        yield from (f"  {sentence}" for sentence in section.sentences)
        for table in section.tables:
            yield from ("", *aligned(table))
        yield ""


def aligned(table: Sequence[Sequence[str]]) -> list[str]:
    """Pad each column of `table` to one width."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in table]


def write_evaluation_page(path: Path, evaluation: Evaluation) -> None:
    """Write one offline page."""
    write_page(path, "evaluation.html", found=evaluation, sections=sections(evaluation))


def as_json(evaluation: Evaluation) -> dict[str, Any]:
    """Return the evaluation in a form that JSON holds."""
    healthy = evaluation.healthy
    return {
        "model": evaluation.model.hash,
        "healthy": {
            "recordings": healthy.recordings,
            "hours": healthy.hours,
            "false_stops": len(healthy.stops),
            "false_stops_per_hour": healthy.per_hour,
            "at_most_per_hour": healthy.at_most_per_hour,
            "budget_per_hour": evaluation.model.manifest.calibration.false_stops_per_hour,
            "warning_share": healthy.warning_share,
            "stops": [stop._asdict() for stop in healthy.stops],
        },
        "places": evaluation.places,
        "wait": evaluation.wait,
        "faults": list(map(_fault, evaluation.smallest)),
        "blind": [signal.name for signal in evaluation.blind],
        "warning_only": [signal.name for signal in evaluation.warning_only],
        "constant": [signal.name for signal in evaluation.constant],
        "faulty": list(map(_faulty, evaluation.faulty)),
        "notes": [NO_FEEDBACK, *evaluation.notes],
    }


def _fault(smallest: Smallest) -> dict[str, Any]:
    kind, signal = smallest.fault.kind, smallest.fault.signal
    levels = {"warns": smallest.warns, "stops": smallest.stops}
    return {
        "kind": kind.name,
        "signal": signal.name,
        "role": signal.role,
        "unit": kind.unit,
        "tried": [smallest.tried[0], smallest.tried[-1]],
        **{
            level: caught and {"size": caught.amount, "delay": caught.seconds}
            for level, caught in levels.items()
        },
    }


def _faulty(labelled: Labelled) -> dict[str, Any]:
    stop = labelled.stop
    return {
        "path": labelled.path,
        "onset": labelled.onset,
        "stopped": stop is not None,
        "stop_delay": labelled.stop_delay,
        "warned": labelled.warning is not None,
        "warning_delay": labelled.warning_delay,
        "early_stops": labelled.early_stops,
        "auc": labelled.auc,
        "kind": stop and stop.kind,
        "signals": list(stop.signals) if stop else [],
        "detail": stop and stop.detail,
    }
