"""Checks audio and its rate as users pass them."""

import operator
import os
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Samples: TypeAlias = NDArray[np.float32]
Path: TypeAlias = str | os.PathLike[str]

MOST_CHANNELS = 64
_TYPES = frozenset(map(np.dtype, ["float32", "float64", "int16", "int32"]))


def as_array(audio: ArrayLike) -> NDArray[Any]:
    """Give `audio` as an array that baton reads, without a copy if it is one."""
    array = np.asarray(audio)
    if array.dtype not in _TYPES:
        if array.dtype.newbyteorder() not in _TYPES:
            is_path = isinstance(audio, str | os.PathLike)
            fix = "read() opens a file" if is_path else "convert it, with full scale at ±1.0"
            raise TypeError(
                f"samples are float32, float64, int16 or int32, not {array.dtype}: {fix}"
            )
        array = array.astype(array.dtype.newbyteorder())
    if array.ndim not in (1, 2):
        raise ValueError(
            f"audio has one or two dimensions, not the shape {array.shape}: "
            "Rack.batch takes several clips"
        )
    return array


def as_planes(
    array: NDArray[Any], channels_last: bool, channels: int | None = None
) -> NDArray[Any]:
    """Give a view of shape (channels, frames), which must have `channels` if that is given."""
    planes = array[None] if array.ndim == 1 else array.T if channels_last else array
    count = planes.shape[0]
    if count == channels or (channels is None and 0 < count <= MOST_CHANNELS):
        return planes
    other = "(channels, frames)" if channels_last else "(frames, channels)"
    wanted = channels or f"1 to {MOST_CHANNELS}"
    raise ValueError(
        f"an array of shape {array.shape} has {count} channels, not {wanted}: "
        f"for {other}, pass channels_last={not channels_last}"
    )


def like(samples: Samples, given: NDArray[Any], channels_last: bool) -> Samples:
    """Give mono output one dimension, if the input had one."""
    is_mono = given.ndim == 1 and samples.shape[1 if channels_last else 0] == 1
    return samples.reshape(-1) if is_mono else samples


def whole(name: str, value: float, least: int, most: int) -> int:
    """Give `value` as an integer within its limits."""
    number = int(value) if isinstance(value, float) and value.is_integer() else value
    if isinstance(number, float) or not least <= operator.index(number) <= most:
        raise ValueError(f"{name} is a whole number from {least} to {most}, not {value}")
    return int(number)


def as_rate(sample_rate: float) -> int:
    """Give a sample rate as an integer."""
    return whole("sample_rate", sample_rate, 8000, 768_000)
