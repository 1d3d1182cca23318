"""Named arrays as the bytes of an `.npz` file, with no pickles."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Files = Mapping[str, bytes]  # a detector's part of the model folder, by file name


def pack(arrays: Mapping[str, ArrayLike]) -> bytes:
    """Return the bytes of an `.npz` file."""
    file = io.BytesIO()
    named: dict[str, Any] = dict(arrays)
    np.savez_compressed(file, **named)
    return file.getvalue()


def unpack(content: bytes) -> dict[str, NDArray[Any]]:
    """Read the bytes of an `.npz` file, which may hold no pickles."""
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
        return dict(arrays)
