"""Read the arrays of a pickled scikit-learn SVM pipeline, running no code that it names.

Every allowed name, numpy's included, is replaced by an inert record, so the file also opens
whichever versions wrote it and whichever are installed.
"""

import io
import pickle
from typing import Any, NamedTuple

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.robot.transitions import Floats

_EXPECTED = "a scikit-learn Pipeline of StandardScaler, PCA (both optional) and a two-class RBF SVC"


class Svm(NamedTuple):
    """f(u) = sum of weights * exp(-gamma |u @ projection + offset - vectors|^2) + intercept."""

    mean: Floats  # (inputs,), as the scaler saw them
    scale: Floats
    projection: Floats  # (inputs, components): scaler and PCA in one
    offset: Floats
    vectors: Floats  # (vectors, components)
    weights: Floats
    intercept: float
    gamma: float


class _Record:
    """What the pickle would have passed to a class or function."""

    kind = ""
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


_ALLOWED = {
    "sklearn.pipeline": ("Pipeline",),
    "sklearn.preprocessing._data": ("StandardScaler",),
    "sklearn.decomposition._pca": ("PCA",),
    "sklearn.svm._classes": ("SVC",),
    "numpy": ("dtype", "ndarray"),
    "numpy.core.multiarray": ("_reconstruct", "scalar"),
    "numpy.core.numeric": ("_frombuffer",),
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[_Record]:
        if name not in _ALLOWED.get(module.replace("numpy._core", "numpy.core"), ()):
            raise MonitorError(
                f"the pickle names {module}.{name}, which is refused. It must be {_EXPECTED}, "
                "saved with pickle.dump."
            )
        return type(name, (_Record,), {"kind": name})


def read_svm(content: bytes) -> Svm:
    """Return the pipeline's decision function as arrays."""
    try:
        svm = _flatten(_Unpickler(io.BytesIO(content)).load())
    except MonitorError:
        raise
    except Exception as error:  # pickle documents no bound on what damaged input raises
        raise MonitorError(
            f"the pickle is damaged, or is not {_EXPECTED}, fitted ({error!r}). "
            "Save the fitted pipeline again with pickle.dump."
        ) from error
    if not all(np.isfinite(part).all() for part in svm):
        raise MonitorError("the pipeline holds NaN or infinity. Fit it again on finite data.")
    return svm


def _flatten(pipeline: _Record) -> Svm:
    steps = [step for _, step in pipeline.state["steps"]]
    kinds = [step.kind for step in steps]
    if kinds != [kind for kind in ("StandardScaler", "PCA") if kind in kinds] + ["SVC"]:
        raise MonitorError(f"the pipeline's steps are {', '.join(kinds)}. It must be {_EXPECTED}.")
    parts = {step.kind: step.state for step in steps}
    svc = parts["SVC"]
    if svc["kernel"] != "rbf" or len(_array(svc["intercept_"])) != 1:
        raise MonitorError(f"the SVC has another kernel or more classes. It must be {_EXPECTED}.")

    width = int(steps[0].state["n_features_in_"])
    mean, scale = np.zeros(width), np.ones(width)
    if scaler := parts.get("StandardScaler"):
        mean = _array(scaler["mean_"]) if scaler["with_mean"] else mean
        scale = _array(scaler["scale_"]) if scaler["with_std"] else scale
    projection, offset = np.diag(1 / scale), -mean / scale
    if pca := parts.get("PCA"):
        axes = _array(pca["components_"]).T
        if pca["whiten"]:
            axes = axes / np.sqrt(_array(pca["explained_variance_"]))
        projection, offset = projection @ axes, (offset - _array(pca["mean_"])) @ axes
    weights = _array(svc["dual_coef_"])[0]
    vectors = _array(svc["support_vectors_"]).reshape(len(weights), len(offset))
    intercept, gamma = _array(svc["intercept_"]).item(), _array(svc["_gamma"]).item()
    return Svm(mean, scale, projection, offset, vectors, weights, intercept, gamma)


def _array(value: _Record | float) -> Floats:
    if not isinstance(value, _Record):
        return np.array(float(value))
    if value.kind == "scalar":
        (dtype, data), shape, order = value.arguments, (), "C"
    elif value.kind == "_frombuffer":
        data, dtype, shape, order = value.arguments
    else:
        _, shape, dtype, fortran, data = value.state
        order = "F" if fortran else "C"
    code = dtype.state[1] + dtype.arguments[0]  # byte order, then such as "f8"
    layout: Any = order
    return np.frombuffer(data, code).reshape(shape, order=layout).astype(float)
