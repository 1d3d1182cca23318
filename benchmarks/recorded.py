"""Recordings of real robots: what to train on, and labelled runs that had no part in it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import ood_monitor
from benchmarks.common import DATA, cached
from ood_monitor.evaluation.labels import label_marks
from ood_monitor.model.folder import Model
from ood_monitor.recordings.dataset import load_dataset
from ood_monitor.recordings.sources import find_recordings
from ood_monitor.robot.transitions import Transitions

HEALTHY = "healthy"
_CONFIGS = Path(__file__).parent.parent / "config/benchmarks"


class Case(NamedTuple):
    """A run, which is as its `group` says from the row `onset`."""

    group: str
    run: Transitions
    onset: int = 0
    faulty: bool = False


@dataclass(frozen=True)
class Robot:
    """One robot's recordings."""

    name: str
    config: Path | None
    train: Sequence[Path]
    sound: Mapping[str, Sequence[Path]]  # runs with no fault, by group
    faults: Mapping[str, Sequence[Path]] = field(default_factory=dict)
    label: str | None = None  # the column that says when a fault begins
    healthy_before: bool = False  # the stretch before a fault counts as a healthy run

    def model(self, **flags: Any) -> Model:
        """Return the model that `train` makes."""

        def train() -> ood_monitor.Monitor:
            return ood_monitor.train(self.train, config=self.config, **flags)

        return Model.load(cached(self.name, (self.train, flags), train))

    def runs(self, paths: Sequence[Path]) -> dict[str, Transitions]:
        """Read recordings as the model does."""
        model = self.model()
        return load_dataset(paths, model.description, layout=model.layout).runs

    @cached_property
    def cases(self) -> list[Case]:
        """Every run that was held back."""
        sound = (
            Case(x, run) for x, paths in self.sound.items() for run in self.runs(paths).values()
        )
        return [*sound, *(case for group in self.faults for case in self._faulty(group))]

    def _faulty(self, group: str) -> Iterator[Case]:
        model, runs = self.model(), self.runs(self.faults[group])
        for recording in find_recordings(self.faults[group], model.description):
            run, (mark,) = runs[str(recording.path)], label_marks(recording, self.label, model)
            onset = int(np.searchsorted(run.times, mark.span[0]))
            if self.healthy_before:
                yield Case(HEALTHY, run[:onset])
            yield Case(group, run, onset, faulty=True)


def _split(name: str, sound: str, faults: str, healthy_before: bool = False) -> Robot:
    """Return a robot whose folders are `train`, those that are `sound`, and its `faults`."""
    folder = DATA / "recordings" / name
    groups = ({each: [folder / each] for each in names.split()} for names in (sound, faults))
    config, train = folder / "robot.yaml", [folder / "train"]
    return Robot(name, config, train, next(groups), next(groups), "fault", healthy_before)


def _others() -> Iterator[Robot]:
    """Yield the sets that come with no split. Each trains on its earlier runs."""
    folder = DATA / "recordings/crazyflie"
    flights = sorted(folder.glob("normal_flight/*.csv"))
    faults = {each.name: [each] for each in sorted(folder.glob("*_M3*"))}
    config = _CONFIGS / "crazyflie.yaml"
    yield Robot("crazyflie", config, flights[:7], {HEALTHY: flights[7:]}, faults)

    folder = DATA / "recordings/husky"
    runs = sorted(folder.glob("ASPHALT/*.csv"), key=lambda path: path.stem[-2:])
    floors = {HEALTHY: runs[8:], "snow": [folder / "SNOW"], "ice": [folder / "ICE"]}
    yield Robot("husky", _CONFIGS / "husky.yaml", runs[:8], floors)

    arms = DATA / "logs/lerobot"
    yield Robot("g1_arms", None, [Path(f"{arms}@0-69")], {HEALTHY: [Path(f"{arms}@70-99")]})


MAIN = (
    _split("so101", HEALTHY, "blocked", healthy_before=True),
    _split("dart", f"{HEALTHY} months_earlier other_floor", ""),
    _split("acrobot", HEALTHY, "pushed", healthy_before=True),
    _split("rosa", HEALTHY, "damping side_force vibration"),
    _split("haizhe", HEALTHY, "add_weight depth_sensor_bias propeller_bad propeller_slight"),
)
ROBOTS = {robot.name: robot for robot in (*MAIN, *_others())}
