"""Values that are drawn for each clip.

A draw is a hash of the seed and the value's name, so it depends on nothing else: not on the order
of calls, the process, or numpy's version.
"""

import bisect
import hashlib
import itertools
import math
import operator
import secrets
from collections.abc import Iterable, Sequence
from typing import Any, SupportsIndex, TypeAlias

Seed: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None


class Drawn(float):
    """A number from a range, which is in its parameter's unit beyond doubt."""


class Uniform:
    """Any number from `low` to `high`, in the parameter's unit. With `log`, by equal ratios."""

    def __init__(self, low: float, high: float, *, log: bool = False) -> None:
        self.low, self.high, self.log = float(low), float(high), log
        if not (self.low <= self.high and math.isfinite(self.high - self.low)):
            raise ValueError(f"{self!r} needs two finite numbers, the lower first")
        if log and low <= 0:
            raise ValueError(f"{self!r} goes by ratios, so it must start above 0")

    def __repr__(self) -> str:
        return f"Uniform({self.low:g}, {self.high:g}{', log=True' if self.log else ''})"

    def _at(self, share: float) -> float:
        low, high = self.low, self.high
        value = low * (high / low) ** share if self.log else low + (high - low) * share
        return Drawn(min(value, high))

    def _examples(self) -> Sequence[Any]:
        return self.low, self.high


class OneOf:
    """One of `values`: numbers, text, paths or arrays. `weights` makes some likelier."""

    def __init__(self, values: Iterable[Any], *, weights: Iterable[float] | None = None) -> None:
        if isinstance(values, str):
            raise TypeError(f"OneOf takes a list, as in OneOf([{values!r}])")
        self.values = tuple(values)
        self.weights = (1.0,) * len(self.values) if weights is None else tuple(map(float, weights))
        self._sums = list(itertools.accumulate(self.weights))
        if len(self.weights) != len(self.values) or not self.values:
            raise ValueError("OneOf needs one or more values, and as many weights")
        if not (min(self.weights) >= 0 and 0 < self._sums[-1] < math.inf):
            raise ValueError("weights are finite, none is negative, and not all are 0")

    def __repr__(self) -> str:
        weights = "" if len(set(self.weights)) == 1 else f", weights={list(self.weights)}"
        return f"OneOf({list(self.values)}{weights})"

    def _at(self, share: float) -> object:
        return self.values[bisect.bisect(self._sums, share * self._sums[-1])]

    def _examples(self) -> Sequence[Any]:
        # Trying every one of a corpus would read it all.
        return self.values[:16]


Random: TypeAlias = Uniform | OneOf


def numbers_of(seed: Seed) -> tuple[int, ...]:
    """Give a seed as integers: fresh ones from the system for `None`, even after a fork."""
    if seed is None:
        return (secrets.randbits(64),)
    return tuple(map(operator.index, seed if isinstance(seed, Sequence) else [seed]))


def bits(seed: tuple[int, ...], name: str) -> int:
    """Give the 64 random bits that belong to a name."""
    return int.from_bytes(hashlib.blake2b(f"{seed}{name}".encode(), digest_size=8).digest())


def draw(values: dict[str, Any], seed: Seed) -> dict[str, Any]:
    """Give `values` with each random one drawn."""
    drawn, numbers = dict(values), None
    for name in values:
        # A choice may be among ranges.
        for depth in itertools.count():
            if not isinstance(drawn[name], Random):
                break
            numbers = numbers or numbers_of(seed)
            drawn[name] = drawn[name]._at((bits(numbers, f"{name}/{depth}") >> 11) / 2**53)
    return drawn
