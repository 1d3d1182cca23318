"""Raw signals to finite, continuous features.

An angle becomes its sine and cosine. A quaternion becomes two rows of its rotation matrix, which
are the same for q and -q; the last row alone is its tilt, whatever the heading. A signal that may
be NaN becomes 0 there, and gains a 0/1 flag.
"""

import numpy as np
from pydantic import BaseModel, ConfigDict

from ood_monitor.robot.transitions import Floats


class Quaternion(BaseModel):
    """Four signals that are one rotation."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    wxyz: tuple[int, int, int, int]
    heading: bool = True  # false if only its tilt is watched


class Encoding(BaseModel):
    """Which signals, by index, are not plain numbers."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    angles: tuple[int, ...] = ()
    degrees: tuple[int, ...] = ()  # those of the angles that are not in radians
    quaternions: tuple[Quaternion, ...] = ()
    nullable: tuple[int, ...] = ()


class Encoder:
    """Applies an `Encoding`. Features are: plain signals, sines, cosines, rotations, flags."""

    def __init__(self, names: tuple[str, ...], encoding: Encoding) -> None:
        special = {*encoding.angles, *(i for q in encoding.quaternions for i in q.wxyz)}
        plain = [i for i in range(len(names)) if i not in special]
        self.features = (
            *(names[i] for i in (*plain, *encoding.angles, *encoding.angles)),
            *(q.name for q in encoding.quaternions for _ in range(6 if q.heading else 3)),
            *(names[i] for i in encoding.nullable),
        )
        self._identity = not (special or encoding.nullable)
        self._plain = np.array(plain, dtype=int)
        self._angles = np.array(encoding.angles, dtype=int)
        self._radians = np.where(np.isin(self._angles, encoding.degrees), np.pi / 180, 1.0)
        self._nullable = np.array(encoding.nullable, dtype=int)
        self._quaternions = [
            (np.array(q.wxyz), 0 if q.heading else 3) for q in encoding.quaternions
        ]

    def __call__(self, raw: Floats) -> Floats:
        """Map (..., signals) to (..., features). Other non-finite values stay non-finite."""
        if self._identity:
            return raw
        raw = np.array(raw, dtype=float)
        optional = raw[..., self._nullable]
        absent = np.isnan(optional)
        raw[..., self._nullable] = np.where(absent, 0.0, optional)
        angles = raw[..., self._angles] * self._radians
        with np.errstate(invalid="ignore", over="ignore"):
            rotations = [_rotation(raw[..., q])[..., first:] for q, first in self._quaternions]
            parts = [raw[..., self._plain], np.sin(angles), np.cos(angles), *rotations, absent]
        return np.concatenate(parts, axis=-1)


def _products() -> Floats:
    """Build the (16, 6) map from products of (w, x, y, z) to a rotation's first and last rows."""
    entries = (
        {"ww": 1, "xx": 1, "yy": -1, "zz": -1},
        {"xy": 2, "wz": -2},
        {"xz": 2, "wy": 2},
        {"xz": 2, "wy": -2},
        {"yz": 2, "wx": 2},
        {"ww": 1, "xx": -1, "yy": -1, "zz": 1},
    )
    return np.array([[e.get(a + b, 0.0) for e in entries] for a in "wxyz" for b in "wxyz"])


_PRODUCTS = _products()


def _rotation(q: Floats) -> Floats:
    products = (q[..., :, None] * q[..., None, :]).reshape(*q.shape[:-1], 16)
    # Drivers with no orientation estimate send four zeros.
    norm = np.maximum((q * q).sum(axis=-1, keepdims=True), 1e-12)
    return np.asarray(products @ _PRODUCTS / norm)
