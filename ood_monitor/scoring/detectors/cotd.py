"""COTD: an ensemble of conditional VAEs reconstructs s' given s. ONNX Runtime runs it.

After Prashant, Easwaran, Das and Yuhas, "Guaranteeing Out-Of-Distribution Detection in Deep RL via
Transition Estimation", arXiv 2503.05238.
"""

import numpy as np
import onnxruntime

from ood_monitor.errors import MonitorError
from ood_monitor.model.arrays import Files
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import Channel
from ood_monitor.scoring.history import Batch, look_back
from ood_monitor.scoring.rows import Shape

FILE = "cotd.onnx"
_TYPES = {"tensor(double)": np.float64, "tensor(float)": np.float32}
_LARGEST = 1e15  # of an input: its square still fits in a float32


class Cotd:
    """Scores the log of the least mean squared error among the ensemble's members.

    The graph takes rows whose s and a are those of `step` - 1 transitions earlier.
    """

    channels: tuple[Channel, ...] = (Channel("how well COTD reconstructs its motion", warn=1.5),)

    def __init__(self, files: Files, shape: Shape) -> None:
        self._file, self._shape = files[FILE], shape
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(
                self._file, options, ["CPUExecutionProvider"]
            )
            self._lag = int(self._session.get_modelmeta().custom_metadata_map.get("step", 1)) - 1
            self._type = _TYPES[self._session.get_inputs()[0].type]
            tried = [self._run("log_errors", np.ones((n, shape.width))) for n in (1, 3)]
            if [each[:, 0].shape for each in tried] != [(1,), (3,)]:
                raise ValueError(f"3 rows give `log_errors` of shape {tried[1].shape}")
            if not np.isfinite(tried[1]).all() or not 0 <= self._lag <= look_back(shape.rate):
                raise ValueError("it gives NaN, or its `step` is over 2 s")
        except Exception as error:  # ONNX Runtime's errors have no common base
            raise MonitorError(
                f"it is no COTD ensemble for this robot ({' '.join(str(error).split())}). It must "
                f"be an ONNX graph from `rows`, floats of shape (n, {shape.width}) that hold "
                "[s, a, s'], to `log_errors` of shape (n, 1 + members)."
            ) from error

    def measure(self, batch: Batch) -> tuple[Floats, Floats]:
        """Return the root of the least mean squared error, and the log of that error."""
        logs = self._run("log_errors", self._rows(batch))[:, :1]
        return np.exp(logs / 2), logs[:, 0]

    def worst_states(self, batch: Batch) -> Floats:
        """Return each state's mean squared error, if the graph has the output `errors`."""
        if "errors" in [each.name for each in self._session.get_outputs()]:
            errors = self._run("errors", self._rows(batch))
            if errors.shape[1:] == (len(batch.rows), self._shape.states):
                return np.asarray((errors**2).mean(axis=(0, 1)))
        return np.zeros(self._shape.states)

    def _rows(self, batch: Batch) -> Floats:
        if not self._lag:
            return batch.rows
        end = self._shape.states + self._shape.actions
        return np.hstack((batch.earlier(self._lag)[:, :end], batch.rows[:, end:]))

    def _run(self, output: str, rows: Floats) -> Floats:
        if self._type is np.float32:
            rows = rows.clip(-_LARGEST, _LARGEST).astype(np.float32)
        return np.asarray(self._session.run([output], {"rows": rows})[0], float)

    def __reduce__(self) -> tuple[type["Cotd"], tuple[Files, Shape]]:
        return Cotd, ({FILE: self._file}, self._shape)
