"""COTD: an ensemble of conditional VAEs reconstructs s' given s.

After Prashant, Easwaran, Das and Yuhas, "Guaranteeing Out-Of-Distribution Detection in Deep RL via
Transition Estimation", arXiv 2503.05238.
"""

import numpy as np
import onnxruntime

from ood_monitor.model.arrays import Files
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import Blame, Channel, Shape
from ood_monitor.scoring.detectors.blame import largest_errors
from ood_monitor.scoring.detectors.history import History

FILE = "cotd.onnx"


class Cotd:
    """Scores the log of the least mean squared error among the members.

    That is calibrated on the errors of all members pooled, so its p-value is under 1 - confidence
    exactly when every member is above the pooled quantile: the paper's rule.

    The graph takes a row whose s and a are those of `step` - 1 transitions earlier.
    """

    def __init__(self, files: Files, shape: Shape) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # The fused operators of the higher levels exist for float32 only.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        self._session = onnxruntime.InferenceSession(
            files[FILE], options, providers=["CPUExecutionProvider"]
        )
        settings = self._session.get_modelmeta().custom_metadata_map
        members = range(1, int(settings["members"]) + 1)
        self.channels = (
            Channel("reconstruction", 0.03, pooled=tuple(members)),
            *(Channel(f"member {member}", 0.0) for member in members),
        )
        self._shape = shape
        self._history = History(int(settings["step"]) - 1, 2 * shape.states + shape.actions)
        self.lags: tuple[int, ...] = (self._history.depth,)

    def forget(self) -> None:
        """Drop the history."""
        self._history.restart()

    def score(self, rows: Floats, weights: Floats | None = None) -> Floats:  # noqa: ARG002
        """Return the least log error, then each member's."""
        if self._history.depth:
            rows = stretch(rows, self._history, self._shape)
        errors: Floats = self._session.run(["log_errors"], {"rows": rows})[0]
        return errors

    def explain(self, rows: Floats, onset: int) -> list[Blame]:
        """Blame the states that the ensemble reconstructs worst."""
        rows = stretch(rows, History(self._history.depth, rows.shape[1]), self._shape)
        errors = self._session.run(["errors"], {"rows": rows})[0].mean(axis=0)
        settings = self._session.get_modelmeta().custom_metadata_map
        scale, spread = (np.array(settings[key].split(), float) for key in ("scale", "spread"))
        measured = self._shape.split(rows)[2]
        return largest_errors(measured, measured + errors * scale, spread * scale, onset)


def stretch(rows: Floats, history: History, shape: Shape) -> Floats:
    """Pair each s' with the s and a of `history.depth` rows earlier, or of the episode's start."""
    if not history.seen:
        history.restart(rows[0])
    earlier = history.extend(rows)[: len(rows), : shape.states + shape.actions]
    return np.concatenate((earlier, shape.split(rows)[2]), axis=1)
