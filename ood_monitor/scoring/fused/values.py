"""Stand-ins for one transition's vectors. Arithmetic on them computes nothing, but records calls.

Sizes and indices are checked here, since they come from a model's files and the kernels trust them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ood_monitor.scoring.fused.kernels import BLOCK, LANES

TILE = 16  # rows that are computed together


@dataclass(eq=False)
class Vector:
    """Room for `width` numbers, and the calls that fill it."""

    width: int
    calls: list["Call"] = field(default_factory=list)
    lasting: bool = False  # kept from row to row, as history; else each row has its own


class Call(NamedTuple):
    """A kernel, which writes from `start` on in its vector."""

    kernel: str
    arguments: Sequence["Value | NDArray[Any]"]
    n: int
    start: int = 0


@dataclass(frozen=True, eq=False)
class Value:
    """`width` numbers of a vector, from `start` on. One number broadcasts, as in numpy."""

    vector: Vector
    width: int
    start: int = 0

    __array_ufunc__ = None  # numpy must not take it for a number

    @classmethod
    def of(cls, width: int, *calls: Call, lasting: bool = False) -> "Value":
        """Return a new vector that `calls` fill."""
        return cls(Vector(width, [call for call in calls if call.n], lasting), width)

    def apply(self, kernel: str, other: "Value | ArrayLike | None" = None) -> "Value":
        """Apply a kernel that works number by number, such as `log` or `maximum`."""
        other = self if other is None else other
        size = (other.width,) if isinstance(other, Value) else np.shape(other)
        [width] = np.broadcast_shapes((self.width,), size)
        both = [
            np.broadcast_to(np.asarray(each, float), width)
            if not isinstance(each, Value)
            else each.take(np.arange(width) % max(each.width, 1))
            for each in (self, other)
        ]
        return Value.of(width, Call(kernel, both, width))

    def __add__(self, other: "Value | ArrayLike") -> "Value":
        return self.apply("add", other)

    def __sub__(self, other: "Value | ArrayLike") -> "Value":
        return self.apply("sub", other)

    def __mul__(self, other: "Value | ArrayLike") -> "Value":
        return self.apply("mul", other)

    def __truediv__(self, other: "Value | ArrayLike") -> "Value":
        return self.apply("div", other)

    def __matmul__(self, matrix: NDArray[Any]) -> "Value":
        """Multiply in float64. The time goes on reading the matrix, so it is kept small.

        Each block of columns drops its rows of zeros, and is float32 if that loses nothing.
        """
        rows, columns = matrix.shape
        if rows != self.width:
            raise ValueError(f"a matrix has {rows} rows for {self.width} values")
        padded, calls = np.zeros((max(rows, 1), columns + -columns % BLOCK)), []
        padded[:rows, :columns] = matrix
        for start in range(0, columns, BLOCK):
            block = padded[:, start : start + BLOCK]
            used = np.flatnonzero(block.any(axis=1) | (np.arange(len(block)) == 0) * ~block.any())
            with np.errstate(over="ignore"):
                wide, narrow = block[used], block[used].astype(np.float32)
            weights = narrow if (narrow == wide).all() else wide
            arguments = self if rows else np.zeros(1), weights, used.astype(np.int64)
            calls.append(Call(f"product{8 * weights.itemsize}", arguments, len(used), start))
        return Value.of(columns, *calls)

    def clip(self, low: float, high: float) -> "Value":
        """Limit to a range."""
        return self.apply("maximum", low).apply("minimum", high)

    def tanh(self) -> "Value":
        """Return the hyperbolic tangent."""
        grown = (self + self).apply("exp")
        return (grown - 1.0) / (grown + 1.0)

    def reduce(self, kernel: str) -> "Value":
        """Return the one number that is their `sum`, `min` or `max`."""
        return Value.of(1, Call(kernel, [self], self.width))

    def squared_length(self) -> "Value":
        """Return the sum of squares."""
        return (self * self).reduce("sum")

    def take(self, places: ArrayLike) -> "Value":
        """Return the numbers at these places."""
        at = np.array(places, np.int64).ravel()
        if not ((at >= 0) & (at < self.width)).all():
            raise ValueError(f"an index lies outside {self.width} values")
        if (np.diff(at) == 1).all():
            return replace(self, width=len(at), start=self.start + int(at[:1].sum()))
        return Value.of(len(at), Call("take", [self, at], len(at)))

    def split(self, *widths: int) -> list["Value"]:
        """Cut into parts of these widths, and the rest."""
        edges = pairwise((0, *accumulate(widths), self.width))
        return [self.take(range(first, end)) for first, end in edges]

    def total(self) -> "Value":
        """Return the sum over the episode's transitions, this one included."""
        kept = Value.of(self.width, lasting=True)
        return Value.of(self.width, Call("total", [self, kept], self.width))


def join(*parts: Value) -> Value:
    """Put values end to end."""
    *starts, width = accumulate((part.width for part in parts), initial=0)
    copies = zip(parts, starts, strict=True)
    return Value.of(width, *(Call("copy", [part], part.width, start) for part, start in copies))


class Inputs:
    """What a program is given: a row, its weight, and through `earlier` the episode so far."""

    def __init__(self, width: int) -> None:
        self.given = Value.of(width + 1)
        self.row, self.weight = self.given.split(width)
        self._count = Value.of(1, Call("copy", [np.ones(1)], 1)).total()

    def begun(self, lag: int) -> Value:
        """Return 1 if the episode had begun `lag` transitions ago, and else 0."""
        return (self._count - lag).clip(0.0, 1.0)

    def earlier(self, value: Value, lags: Sequence[int]) -> list[Value]:
        """Return `value` as it was at each lag, or at the episode's start if that came later."""
        if min(lags) < 0:
            raise ValueError("a lag is negative")
        width, stride, size = value.width, value.width + -value.width % LANES, max(lags) + TILE
        rows = (self._count - np.add([0, *lags], 1)).apply("maximum", 0.0)
        now, *places = ((rows - (rows / size).apply("floor") * size) * stride).split(
            *[1] * len(lags)
        )
        ring = Value.of(size * stride, Call("keep", [value, value, now], width), lasting=True)
        return [
            Value.of(width, Call("recall", [ring, ring, place], width)) if lag else value
            for lag, place in zip(lags, places, strict=True)
        ]

    def taps(self, lags: ArrayLike, columns: ArrayLike) -> Value:
        """Return each of the row's `columns`, as it was at its own lag."""
        kinds, homes = np.unique(lags, return_inverse=True)
        rows = join(*self.earlier(self.row, kinds.tolist()))
        return rows.take(homes * self.row.width + np.asarray(columns))

    def window_sums(self, features: Value, spans: Sequence[int]) -> list[Value]:
        """Return, for each span, the sum of bounded features over the episode's latest rows.

        Each is the difference of two running totals. After 1e9 rows those still resolve 1e-6.
        """
        total = features.total()
        earlier = zip(self.earlier(total, spans), spans, strict=True)
        return [total - before * self.begun(span) for before, span in earlier]
