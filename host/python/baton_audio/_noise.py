"""Noise at a given signal-to-noise ratio."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Samples, as_array, as_planes, like
from ._chance import OneOf, Random, Seed, bits, draw, numbers_of
from ._files import NO_RACK
from ._warning import warn


def add_noise(
    audio: ArrayLike,
    snr: float | Random,
    noise: ArrayLike | OneOf | None = None,
    *,
    seed: Seed = None,
    channels_last: bool = False,
) -> Samples:
    """Give `audio` plus noise whose power is `snr` dB under its own, over the whole clip.

    `noise` is a recording at the clip's rate, in mono or with its channels. It starts at a random
    frame and wraps around. By default it is white and Gaussian. Silence stays silent.
    """
    array, numbers = as_array(audio), numbers_of(seed)
    drawn = draw({"snr": snr, "noise": noise}, numbers)
    if not -200 <= drawn["snr"] <= 200:
        raise ValueError(f"snr is from -200 to 200 dB, not {drawn['snr']}")
    samples = _floats(as_planes(array, channels_last))
    if samples.any():
        bed = _bed(drawn["noise"], samples.shape, bits(numbers, "bed"), channels_last)
        if not bed.any():
            raise ValueError("the noise is silent where it was cut: trim its silence")
        samples += bed * np.float32(_rms(samples) / _rms(bed) * 10 ** (-drawn["snr"] / 20))
    return like(np.ascontiguousarray(samples.T) if channels_last else samples, array, channels_last)


def _bed(
    noise: ArrayLike | None, shape: tuple[int, ...], luck: int, channels_last: bool
) -> Samples:
    if noise is None:
        return np.random.default_rng(luck).standard_normal(shape, np.float32)
    planes = as_planes(as_array(noise), channels_last)
    if len(planes) not in (1, shape[0]) or not planes.size:
        raise ValueError(
            f"the noise has the shape {planes.shape}: give it 1 or {shape[0]} channels of sound"
        )
    length = planes.shape[1]
    return _floats(planes[:, (luck % length + np.arange(shape[1])) % length])


def _floats(planes: ArrayLike) -> Samples:
    samples, _, warnings = NO_RACK.render((np.asarray(planes), 48_000), [], False, None)
    warn(warnings, depth=2)
    return samples


def _rms(samples: Samples) -> float:
    return math.sqrt(np.mean(np.square(samples, dtype=np.float64)))
