"""Every method by name, fitted on one nominal run."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from ood_monitor.bench.baselines import outliers, uncertainty
from ood_monitor.bench.baselines.common import Experience
from ood_monitor.bench.baselines.pedm import fit_pedm
from ood_monitor.bench.baselines.riqn import Riqn
from ood_monitor.bench.papers.rewards import discounted_returns, rewarded
from ood_monitor.bench.papers.study import Study
from ood_monitor.robot.description import gym_description
from ood_monitor.robot.layout import gym_layout
from ood_monitor.robot.transitions import Flags, Floats, Transitions
from ood_monitor.scoring.detectors.base import Detector, Shape, score_episodes
from ood_monitor.scoring.detectors.cotd import Cotd
from ood_monitor.scoring.detectors.edsvm import Edsvm
from ood_monitor.scoring.monitor import Monitor
from ood_monitor.sim.simulation import Simulation
from ood_monitor.training import cotd, edsvm
from ood_monitor.training.data import Data
from ood_monitor.training.fit import fit_model
from ood_monitor.training.settings import Settings


def validation_rows(data: Data) -> Flags:
    """Mark the last 30% of the rows, on which the papers' own methods are not fitted."""
    return np.arange(len(data.rows)) >= int(len(data.rows) * edsvm.TRAINING_SHARE)


def _fit_edsvm(experience: Experience, settings: Settings) -> Detector:
    data = experience.data
    return Edsvm(edsvm.prepare(data, settings)(data.without(validation_rows(data))), data.shape)


def _fit_cotd(experience: Experience, settings: Settings) -> Detector:
    data = experience.data
    return Cotd(cotd.prepare(data, settings)(data.without(validation_rows(data))), data.shape)


def _fit_dexter(experience: Experience, settings: Settings) -> Detector:
    from ood_monitor.bench.baselines.dexter import Dexter  # tsfresh takes seconds to import

    return Dexter(experience, settings)


FITTERS: dict[str, Callable[[Experience, Settings], Detector]] = {
    "edsvm": _fit_edsvm,
    "cotd": _fit_cotd,
    "pedm": fit_pedm,
    "riqn": Riqn,
    "lof": outliers.fit_lof,
    "iforest": outliers.fit_isolation_forest,
    "osvm": outliers.fit_one_class_svm,
    "dexter": _fit_dexter,
    "mc-dc": uncertainty.fit_drop_connect,
    "ubood": uncertainty.fit_ubood,
}


class Training:
    """One model's nominal run, simulated when first needed, and the methods fitted on it."""

    def __init__(self, study: Study, model: int) -> None:
        self._study = study
        self.settings = Settings(seed=study.seed_for("model", model), effort=study.effort)

    @cached_property
    def _rewarded(self) -> tuple[Transitions, Floats]:
        study = self._study
        simulation = Simulation(study.environment, study.policies, self.settings.seed)
        return rewarded(simulation, study.training_steps)

    @property
    def run(self) -> Transitions:
        """The transitions that every method learns from."""
        return self._rewarded[0]

    @cached_property
    def experience(self) -> Experience:
        """The run as detectors are fitted on it."""
        (run, rewards), env = self._rewarded, self._study.environment
        shape = Shape(len(env.state_names), len(env.action_names), env.discrete, env.rate)
        data = Data(rows_of(run), run.starts, np.ones(len(run), bool), shape)
        return Experience(data, discounted_returns(run, rewards, env.episode_steps))

    def detector(self, method: str, **changes: float) -> Detector:
        """Fit one of `FITTERS`, with `changes` to the default settings."""
        return FITTERS[method](self.experience, replace(self.settings, **changes))  # type: ignore[arg-type]

    def monitor(self) -> Monitor:
        """Fit what `ood-monitor train` would."""
        env = self._study.environment
        signals = env.state_names, env.action_names, env.discrete, env.rate
        description, layout = gym_description(*signals), gym_layout(*signals)
        return Monitor(fit_model([self.run], description, layout, self.settings))


def rows_of(run: Transitions) -> Floats:
    """Return [s, a, s'] for each transition."""
    return np.hstack((run.states, run.actions, run.next_states))


def scores(detector: Detector, run: Transitions) -> Floats:
    """Return the detector's own score for each transition."""
    return score_episodes(detector, rows_of(run), run.starts)[:, 0]
