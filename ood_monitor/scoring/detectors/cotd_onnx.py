"""Read the ensemble's weights from its ONNX file, so that they can join the monitor's one call.

Only the graph that `training/cotd_export.py` writes is understood. It is the same in every format.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from ood_monitor.robot.transitions import Floats

_DOUBLE = 11  # ONNX's number for the type


class Weights(NamedTuple):
    """The graph's float constants, in their order. Most have a first axis for the members."""

    encode: Floats  # from the row
    encode_bias: Floats
    latent: Floats
    from_condition: Floats  # from the row's first columns
    decode_bias: Floats
    from_latent: Floats
    middle: Floats
    middle_bias: Floats
    last: Floats
    last_bias: Floats
    target: Floats  # (row, targets)
    average: Floats  # (members, members): from sums of squares to their means
    least: Floats


def read_ensemble(content: bytes) -> tuple[Weights, dict[str, str]]:
    """Return the weights and the metadata. The numbers below are those of fields in onnx.proto."""
    model = _fields(content)
    tensors = map(_fields, _fields(model[7][0])[5])
    arrays = [
        np.frombuffer(each[9][0], "<f8").reshape(each[1])
        for each in tensors
        if each[2] == [_DOUBLE]
    ]
    notes = {entry[1][0].decode(): entry[2][0].decode() for entry in map(_fields, model[14])}
    return Weights(*arrays), notes


def _fields(message: bytes) -> dict[int, list[Any]]:
    """Return a protocol buffer's values by field. These messages hold only integers and bytes."""
    fields, at = defaultdict[int, list[Any]](list), 0
    while at < len(message):
        key, at = _integer(message, at)
        value, at = _integer(message, at)
        length = value if key % 8 else 0
        fields[key // 8].append(message[at : at + length] if key % 8 else value)
        at += length
    return fields


def _integer(message: bytes, start: int) -> tuple[int, int]:
    end = next(at for at in range(start, start + 10) if message[at] < 128) + 1
    return sum((byte & 127) << 7 * place for place, byte in enumerate(message[start:end])), end
