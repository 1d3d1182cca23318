"""Lay out the recorded calls in memory, as a tape for the interpreter, and run it on rows."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property
from graphlib import TopologicalSorter
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.fused.kernels import BLOCK, LANES, machine
from ood_monitor.scoring.fused.values import TILE, Inputs, Value, Vector, join

_FRAME, _TOTALS, _RINGS, _CONSTANTS = range(4)  # the kinds of memory. Each row has its own frame.


class Program:
    """The arithmetic that `describe` does on its `Inputs`, and one episode's history.

    Every row is computed alike, so a batch gives the very same numbers as single rows do.
    """

    def __init__(self, describe: Callable[[Inputs], Sequence[Value]], width: int) -> None:
        inputs = Inputs(width)
        outputs = describe(inputs)
        *self._cuts, self._columns = accumulate(each.width for each in outputs)
        self._width, self._layout = width, _Layout(inputs.given.vector, join(*outputs).vector)
        self._memory = [_aligned(size) for size in self._layout.sizes()]

    def fresh(self) -> "Program":
        """Return the same arithmetic with no history. It may run in another thread."""
        other = copy(self)
        other._memory = [_aligned(len(each)) for each in self._memory]
        return other

    def restart(self) -> None:
        """Forget the history: the next row starts an episode."""
        self._memory[_TOTALS][:] = 0.0

    def run(self, rows: Floats, weights: Floats | None = None) -> Floats:
        """Return the outputs, side by side, for (n, width) rows that continue the ones before."""
        if len(rows) > TILE:
            tiles = (slice(first, first + TILE) for first in range(0, len(rows), TILE))
            return np.concatenate(
                [self.run(rows[at], None if weights is None else weights[at]) for at in tiles]
            )
        run, tape, address, given, weight, result = self._bound
        if count := len(rows):
            given[:count] = rows
            weight[:count] = 1.0 if weights is None else weights
            run(address, len(tape), count)
        return result[:count].copy()

    def outputs(self, rows: Floats) -> list[Floats]:
        """Return each output for an episode's rows. This history stays as it is."""
        return np.split(self.fresh().run(rows), self._cuts, axis=1)

    def __getstate__(self) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if name != "_bound"}

    @cached_property
    def _bound(self) -> tuple[Callable[..., None], NDArray[np.int64], int, Floats, Floats, Floats]:
        """The tape and the views for this very memory, which a copy must not share."""
        layout, width, (run, addresses, _) = self._layout, self._width, machine()
        frames = self._memory[_FRAME].reshape(TILE, -1)
        bases = np.array([each.ctypes.data for each in (*self._memory, layout.constants)])
        kinds, offsets = layout.places[:, :, 0], layout.places[:, :, 1]
        tape = np.column_stack(
            (
                [addresses[kernel] for kernel in layout.kernels],
                bases[kinds] + 8 * offsets,
                (kinds == _FRAME) * frames.strides[0],
                layout.counts,
            )
        ).astype(np.int64, order="C")
        result = frames[:, layout.result : layout.result + self._columns]
        return run, tape, tape.ctypes.data, frames[:, :width], frames[:, width : width + 1], result


class _Place(NamedTuple):
    kind: int
    offset: int  # in float64s


class _Layout:
    """Every call that the result needs, in order, with the places of its four arrays."""

    def __init__(self, given: Vector, result: Vector) -> None:
        self._ends, self._free = [0] * 4, defaultdict[int, list[_Place]](list)
        self.kernels: list[str] = []
        self.counts: list[int] = []
        reads, homes = _reads(result), {given: self._claim(_FRAME, given.width)}
        readers = Counter(source for sources in reads.values() for source in sources)
        places, constants = [], []
        for vector in TopologicalSorter(reads).static_order():
            if vector is not given:
                kind = (_RINGS if vector.calls else _TOTALS) if vector.lasting else _FRAME
                homes[vector] = self._claim(kind, vector.width)
            for kernel, arguments, count, start in vector.calls:
                arrays = [(homes[vector], start)]
                for each in arguments:
                    if isinstance(each, Value):
                        arrays.append((homes[each.vector], each.start))
                    else:
                        constants.append((self._ends[_CONSTANTS], each.tobytes()))
                        arrays.append((_Place(_CONSTANTS, self._ends[_CONSTANTS]), 0))
                        self._ends[_CONSTANTS] += -(-each.nbytes // 64) * LANES
                arrays += arrays[-1:] * (4 - len(arrays))
                places.append([(home.kind, home.offset + start) for home, start in arrays])
                self.kernels.append(kernel)
                self.counts.append(count)
            for source in reads[vector]:  # a frame that is used again stays in the cache
                readers[source] -= 1
                if not readers[source] and not source.lasting:
                    self._free[_padded(source.width)].append(homes[source])
        self.places, self.result = np.array(places), homes[result].offset
        self.constants = _aligned(self._ends[_CONSTANTS])
        for offset, data in constants:
            self.constants[offset:].view(np.uint8)[: len(data)] = np.frombuffer(data, np.uint8)

    def sizes(self) -> tuple[int, int, int]:
        """Return the float64s that a program needs for its frames, its totals and its rings."""
        return TILE * self._ends[_FRAME], self._ends[_TOTALS], self._ends[_RINGS]

    def _claim(self, kind: int, width: int) -> _Place:
        size = _padded(width)
        if kind == _FRAME and self._free[size]:
            return self._free[size].pop()
        self._ends[kind] += size
        return _Place(kind, self._ends[kind] - size)


def _reads(result: Vector) -> dict[Vector, list[Vector]]:
    """Return the vectors that `result` needs, each with those that it reads."""
    reads: dict[Vector, list[Vector]] = {}
    waiting = [result]
    while waiting:
        if (vector := waiting.pop()) not in reads:
            arguments = (each for call in vector.calls for each in call.arguments)
            reads[vector] = [each.vector for each in arguments if isinstance(each, Value)]
            waiting += reads[vector]
    return reads


def _padded(width: int) -> int:
    return width + -width % BLOCK + LANES


def _aligned(size: int) -> Floats:
    """Return zeros that begin at a cache line."""
    room = np.zeros(size + LANES)
    return room[-room.ctypes.data // 8 % LANES :][:size]
