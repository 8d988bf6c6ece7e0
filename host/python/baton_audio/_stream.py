"""A rack that runs a block at a time."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike

from . import _native
from ._arrays import Samples, as_array, as_planes
from ._chance import draw
from ._recipe import Recipe, lowered
from ._text import plain
from ._warning import warn


class Stream:
    """A running rack, from `Rack.stream`. One thread uses it at a time.

    Its blocks and its flush, joined and less their first `latency` frames, are what the rack gives
    for the whole input, however that was cut.
    """

    def __init__(
        self, recipe: Recipe, values: dict[str, Any], rate: int, channels: int, channels_last: bool
    ) -> None:
        self._recipe, self._values, self._rate, self._channels = recipe, values, rate, channels
        self._channels_last = bool(channels_last)
        self._running = _native.Stream(
            recipe.file(rate, values), rate, channels, self._channels_last
        )
        self._is_mono = channels == self._running.output_channels == 1
        self._is_flat = self._is_mono
        warn(self._running.warnings, depth=2)

    @property
    def latency(self) -> int:
        """The frames by which the output lags the input."""
        return self._running.latency

    def process(self, block: ArrayLike) -> Samples:
        """Give as many frames as `block` has."""
        array = as_array(block)
        planes = as_planes(array, self._channels_last, self._channels)
        self._is_flat = self._is_mono and array.ndim == 1
        return self._deliver(*self._running.process(planes))

    def set(self, values: Mapping[str, Any]) -> None:
        """Glide to other values, from the next block. If one is refused, none is taken."""
        merged = self._values | draw(lowered(values), None)
        self._running.follow(self._recipe.file(self._rate, merged))
        self._values = merged

    def flush(self, tail: float | str = "auto") -> Samples:
        """Give the `latency` frames still to come and the tail, and start again from silence."""
        return self._deliver(*self._running.flush(plain(tail)))

    def _deliver(self, samples: Samples, warnings: list[str]) -> Samples:
        warn(warnings, depth=2)
        return samples.reshape(-1) if self._is_flat else samples
