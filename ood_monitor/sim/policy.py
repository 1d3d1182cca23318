"""Policies: ONNX graphs from a batch of float32 observations to a batch of actions."""

from pathlib import Path

import numpy as np
import onnxruntime

from ood_monitor.errors import MonitorError
from ood_monitor.paths import share_dir
from ood_monitor.robot.transitions import Floats
from ood_monitor.sim.arm import PickAndPlace
from ood_monitor.sim.controller import Controller
from ood_monitor.sim.environments import Environment
from ood_monitor.sim.g1 import Walk

_CONTROLLERS: dict[str, type[Controller]] = {"g1": Walk, "arm": PickAndPlace}


def policy_path(environment: Environment, policy: Path | None = None) -> Path:
    """Resolve a file, a folder of `<Gymnasium id>.onnx` files, or None for the robot's own."""
    if own := _own_controller(environment, policy):
        return own.source()
    policy = policy or share_dir() / "models" / "policies"
    path = policy / f"{environment.id}.onnx" if policy.is_dir() else policy
    if not path.is_file():
        raise MonitorError(f"{path}: no such file. Give the path of an ONNX policy.")
    return path


def make_controller(environment: Environment, policy: Path | None, seed: int) -> Controller:
    """Return what `policy_path` resolves to, ready to run."""
    own = _own_controller(environment, policy)
    return own(environment, seed) if own else Policy(environment, policy)


def _own_controller(environment: Environment, policy: Path | None) -> type[Controller] | None:
    """Return the robot's own controller, unless it has none or `policy` has one for it."""
    if policy and (not policy.is_dir() or (policy / f"{environment.id}.onnx").exists()):
        return None
    return _CONTROLLERS.get(environment.name)


class Policy(Controller):
    """An ONNX policy, checked against its environment."""

    def __init__(self, environment: Environment, policy: Path | None = None) -> None:
        super().__init__(environment)
        self._path = policy_path(environment, policy)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self._observation = np.zeros((1, len(environment.state_names)), np.float32)
        try:
            self._session = onnxruntime.InferenceSession(
                str(self._path), options, ["CPUExecutionProvider"]
            )
            self._inputs = {self._session.get_inputs()[0].name: self._observation}
            self._outputs = [self._session.get_outputs()[0].name]
            width = self._run().size
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise self._mismatch(" ".join(str(error).split())) from error
        if width != len(environment.action_names):
            raise self._mismatch(f"it gives {width} values")

    def __call__(self, state: Floats) -> Floats:
        """Return the command for `state`, within the action space."""
        self._observation[0] = state
        action, environment = self._run(), self._environment
        if environment.discrete:
            if action[0] not in range(environment.choices):
                raise self._mismatch(f"it gave the action {action[0]:g}")
            return action
        if np.isnan(action).any():
            raise self._mismatch("it gave NaN")
        return np.minimum(np.maximum(action, -environment.action_limit), environment.action_limit)

    def _run(self) -> Floats:
        return np.asarray(self._session.run(self._outputs, self._inputs)[0], np.float64).ravel()

    def _mismatch(self, reason: str) -> MonitorError:
        environment = self._environment
        action = (
            f"one whole number from 0 to {environment.choices - 1}"
            if environment.discrete
            else f"{len(environment.action_names)} values"
        )
        return MonitorError(
            f"{self._path}: not a policy for {environment.id} ({reason}). Give an ONNX graph "
            f"from float32 observations (batch x {len(environment.state_names)}) to {action}."
        )
