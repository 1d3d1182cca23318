"""Name a fault: try each kind on the errors of a motion model, and see which explains them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ood_monitor.model.arrays import Files, unpack
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors import dynamics
from ood_monitor.scoring.detectors.base import Blame, Shape
from ood_monitor.scoring.detectors.blame import SUSPECTS, largest_errors
from ood_monitor.scoring.diagnosis import experts
from ood_monitor.scoring.diagnosis.actuators import Actuators
from ood_monitor.scoring.diagnosis.episode import Episode
from ood_monitor.scoring.diagnosis.fitting import Cause, Claim, fit
from ood_monitor.scoring.diagnosis.predictor import Arrays, Network, Predictor
from ood_monitor.scoring.diagnosis.sensors import Sensors
from ood_monitor.scoring.diagnosis.servos import Servos

_PLAUSIBLE, _CONVINCING = 0.03, 0.33  # shares of the loss
# These kinds are modelled only roughly, and so seldom explain that much.
_CONVINCING_IF_ROUGH = {"bias": 0.15, "push": 0.13, "noise": 0.2}
_LEAST_MERIT = 8.0
_CLOSE = 0.96  # a rival with this share of the best merit leaves the answer open


class Diagnosis(NamedTuple):
    """What the motion's errors say."""

    kind: str  # "unknown" unless one fault explains them well, and better than any other
    columns: Sequence[int]  # of a row: the signals of the best fault; none if no fault is plausible
    blame: list[Blame]  # for the first of them
    symptoms: list[Blame]  # the states with the largest errors


class Causes:
    """One model's knowledge of how its robot moves."""

    def __init__(self, predictor: Predictor, shape: Shape, facts: Arrays) -> None:
        self._predictor, self._shape, self._facts = predictor, shape, facts
        self._servos = Servos.read(facts)

    @classmethod
    def open(cls, files: Files, shape: Shape) -> "Causes | None":
        """Use the diagnosis's own model for a robot with servos, else the dynamics detector's."""
        facts = unpack(files[experts.FILE]) if experts.FILE in files else {}
        if Servos.read(facts):
            return cls(experts.Experts(facts, shape), shape, facts)
        if dynamics.FILE not in files:
            return None
        arrays = unpack(files[dynamics.FILE])
        restless = arrays["weights"] > 0.9  # format 1 stores no repeat lengths, so guess them
        unknown = {"repeats": np.where(restless, 0, np.inf), "body": np.arange(shape.states)}
        return cls(Network(arrays, shape), shape, unknown | facts)

    def diagnose(self, rows: Floats, onset: int) -> Diagnosis:
        """Explain an episode's latest rows, which became strange at about row `onset`."""
        episode = Episode(self._predictor, self._shape, rows, onset)
        measured = self._shape.split(rows)[2][:, episode.states]
        series = measured, measured - episode.errors.raw, episode.errors.spread
        symptoms = [
            each._replace(column=int(episode.states[each.column]))
            for each in largest_errors(*series, episode.start)
        ]
        best, *others = self.rank(episode)
        share = best.merit / (episode.unexplained(best.onset) + 1)
        if share < _PLAUSIBLE:
            return Diagnosis("unknown", (), [], symptoms)
        claim = best.claim()
        rivals = (other.claim() for other in others if other.merit > _CLOSE * best.merit)
        enough = _CONVINCING_IF_ROUGH.get(claim.kind, _CONVINCING)
        sure = share >= enough and best.merit >= _LEAST_MERIT
        sure = sure and all(_agree(claim, rival) for rival in rivals)

        column, words = int(claim.columns[0]), "probably " * (not sure) + claim.words
        if column < self._shape.states:
            at = int(np.searchsorted(episode.states, column))
            blame = Blame(column, words, series[0][:, at], series[1][:, at], series[2][:, at])
        else:
            blame = Blame(column, words, *_command_series(episode, claim, best.onset))
        return Diagnosis(
            claim.kind if sure else "unknown",
            [int(at) for at in claim.columns[:SUSPECTS]],
            [blame],
            symptoms,
        )

    def rank(self, episode: Episode) -> list[Cause]:
        """Return every fault that was tried, best first."""
        sensors = Sensors(episode, self._servos)
        if frozen := sensors.frozen(self._facts["repeats"]):
            return [Cause(np.inf, 0, lambda: frozen)]
        actuators = Actuators(episode, self._facts)
        causes = [sensors.rough(), *sensors.erratic()]
        if len(episode.states) > 2:  # with fewer, any error looks like a change of pace
            causes.append(sensors.timing())
        if servos := self._servos:
            for command, angle in zip(servos.commands, servos.angles, strict=True):
                causes += sensors.jammed(command, angle, self._facts["noise"][angle], actuators)
        causes += fit(episode, list(actuators.faults()), episode.onsets)
        for start in episode.onsets:
            shove = actuators.push(until=episode.end(start))
            causes += fit(episode, [*sensors.biases(start), shove], [start])
        for row in {episode.start, *episode.jumps.tolist()} - {0}:
            causes += sensors.jumped(row)
        return sorted(causes, key=lambda cause: -cause.merit)


def _agree(claim: Claim, other: Claim) -> bool:
    """Whether both name one kind of fault and, unless it is in many signals, one signal."""
    several = len(claim.columns) > 1 or len(other.columns) > 1
    return claim.kind == other.kind and (several or bool(claim.columns[0] == other.columns[0]))


def _command_series(episode: Episode, claim: Claim, onset: int) -> tuple[Floats, Floats, Floats]:
    """Return the command as sent, what it acted like, and how closely the motion tells that."""
    sent = episode.rows[:, claim.columns[0]]
    if claim.felt is None:
        return sent, sent, np.zeros(len(sent))
    effects = episode.effects(np.ones(len(episode.ages)), np.array(claim.columns[:1]))
    spread = 1 / (np.median(np.linalg.norm(effects, axis=1)) + 1e-12)
    felt = np.where(np.arange(len(sent)) >= onset, claim.felt, sent)
    return sent, felt, np.full(len(sent), min(spread, np.ptp(sent)))
