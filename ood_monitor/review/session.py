"""What one review shows, and what a key press changes."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ood_monitor.analysis.result import Result
from ood_monitor.analysis.stretches import Stretch, label, stopped, warned
from ood_monitor.errors import MonitorError
from ood_monitor.model.folder import Model
from ood_monitor.recordings.dataset import load_dataset
from ood_monitor.recordings.sources import Recording
from ood_monitor.report.html import numbers
from ood_monitor.report.plots import card, followers, timeline, unit_of
from ood_monitor.review.marks import Mark, Names, change_marks, mark_of, read_marks

POINTS = 4096  # of a recording's timeline

_WORST_FIRST = ("critical", "degraded", "held", "warning")
_AROUND = 3.0  # seconds shown before and after a stretch
_FRAMES, _SIGNALS, _SAMPLES = 6, 3, 1000


class Item(NamedTuple):
    """A flagged stretch or, with none, a whole recording."""

    recording: Recording
    result: Result
    stretch: Stretch | None

    @property
    def strangeness(self) -> float:
        """That of its recording."""
        return self.result.summary.strangeness if self.result.summary else 0.0

    @property
    def window(self) -> tuple[float, float]:
        """The seconds that are shown."""
        if not self.stretch:
            return 0.0, self.result.duration
        first, end = self.stretch.first, min(self.stretch.end, self.stretch.first.time + 20)
        return max(first.onset - _AROUND, 0.0), min(end + _AROUND, self.result.duration)


class Session:
    """The flagged stretches, worst first, and then the recordings, most unusual first."""

    def __init__(
        self,
        model: Model,
        replayed: Sequence[tuple[Recording, Result]],
        file: Path,
        msg_paths: Sequence[Path] = (),
    ) -> None:
        self.model, self.file, self._msg_paths = model, file, msg_paths
        self._names = Names([recording for recording, _ in replayed], file)
        self.ranked = sorted((Item(*pair, None) for pair in replayed), key=lambda x: -x.strangeness)
        flagged = [
            (x, each) for x in self.ranked for each in (*stopped(x.result), *warned(x.result))
        ]
        flagged.sort(key=lambda pair: (_WORST_FIRST.index(pair[1].level), -pair[1].length))
        self.items = [*(item._replace(stretch=each) for item, each in flagged), *self.ranked]

    def listing(self) -> list[dict[str, Any]]:
        """Give a line for each item."""
        return [
            {"name": item.result.path, "strangeness": round(item.strangeness, 2)}
            | ({"title": label(x.first), "level": x.level, "time": x.first.time} if x else {})
            for item, x in ((item, item.stretch) for item in self.items)
        ]

    def marks(self) -> list[dict[str, Any] | None]:
        """Give each item's mark, as the file has it now."""
        assigned = self._names.assign(read_marks(self.file) if self.file.exists() else [])
        found = (_mark(item, assigned[item.result.path]) for item in self.items)
        return [{"mark": mark.mark, "note": mark.note} if mark else None for mark in found]

    def save(self, index: int, fields: dict[str, str]) -> None:
        """Change an item's `mark` or `note`. An empty `mark` removes it."""
        item = self.items[index]
        path, fresh = item.result.path, dict[str, Any]()
        if item.stretch:
            fresh["start"] = math.floor(item.stretch.first.onset * 100) / 100
            fresh["end"] = math.ceil(max(item.stretch.end, item.stretch.stops[-1].time) * 100) / 100

        def change(marks: list[Mark]) -> list[Mark]:
            own = self._names.assign(marks)[path]
            old = _mark(item, own)
            if old and (
                old.whole == bool(item.stretch) or self._names.find(old.recording) != [path]
            ):
                if old.mark == "fault" != fields.get("mark", "fault") or fields.get("mark") == "":
                    raise MonitorError(
                        f"All of {old.recording} is marked {old.mark}. Change that mark first."
                    )
                fresh["mark"], old = old.mark, None  # it says more than this item, so it stays
            rest = [mark for mark in marks if mark != old]
            if fields.get("mark") == "":
                return rest
            base = old.model_dump() if old else {"recording": self._names.name(path), **fresh}
            return [*rest, Mark.model_validate(base | fields)]

        change_marks(self.file, change)

    def details(self, index: int) -> dict[str, Any]:
        """Give an item's timeline and explanation."""
        item = self.items[index]
        found = item.stretch and card(item.stretch, self.model)
        more = {"card": found, "window": item.window, "notes": item.result.notes}
        return timeline(item.result, POINTS, detectors=False) | more

    def signals(self, index: int) -> list[dict[str, Any]]:
        """Give the blamed signals, or else those with the largest errors, as they were recorded."""
        (recording, result, stretch), layout = (item := self.items[index]), self.model.layout
        start, end = item.window
        given: dict[str, Any] = {"start": start, "end": end, "msg_paths": self._msg_paths}
        data = load_dataset([recording.path], self.model.description, layout=layout, **given)
        (run,) = data.runs.values()
        rows = slice(None, None, math.ceil(len(run) / _SAMPLES))
        worst = [name for name, *_ in result.summary.by_signal()] if result.summary else []
        names = [*(stretch.first.signals if stretch else ()), *worst, *layout.state_names]
        leaders = followers(self.model)
        lines: dict[str, dict[str, Any]] = {}  # a command is drawn with the state that follows it
        for at, name in enumerate(layout.state_names):
            lines[name] = {"state": run.states[rows, at]}
        for at, name in enumerate(layout.action_names):
            lines.setdefault(leaders.get(name, name), {})["command"] = run.actions[rows, at]
        shown = [x for x in dict.fromkeys(leaders.get(x, x) for x in names) if x in lines]
        return [
            {
                "title": f"{name}, in {unit_of(self.model, name)}",
                "time": run.times[rows].round(3).tolist(),
                "lines": {role: numbers(values, 5) for role, values in lines[name].items()},
            }
            for name in shown[:_SIGNALS]
        ]

    def frames(self, index: int) -> dict[str, list[tuple[float, str]]]:
        """Give each camera's frames across an item. Most lead up to its stop."""
        item = self.items[index]
        times = np.linspace(*item.window, 2 * _FRAMES + 1)[1::2]
        if item.stretch:
            (start, end), stop = item.window, item.stretch.first.time
            times = np.unique(np.r_[np.linspace(start, stop, 4), np.linspace(stop, end, 3)])
        if item.recording.kind == "arrays":
            return {}
        from ood_monitor.review.cameras import frames  # needs the `formats` extra

        return frames(
            replace(item.recording, start=item.result.began), times.tolist(), self._msg_paths
        )


def _mark(item: Item, marks: Sequence[Mark]) -> Mark | None:
    if item.stretch:
        return mark_of(item.stretch, marks)
    return min((mark for mark in marks if mark.whole), key=lambda mark: mark.mark, default=None)
