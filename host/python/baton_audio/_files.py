"""Audio files as arrays."""

import os
from typing import Unpack

from numpy.typing import ArrayLike

from ._arrays import Path, Samples, as_array, as_planes, as_rate
from ._edits import ReadOptions, WriteOptions, keywords
from ._native import RackFile
from ._recipe import UNNAMED
from ._warning import warn

NO_RACK = RackFile(UNNAMED, "", [], {}, 48_000)


def read(
    path: Path, *, channels_last: bool = False, **options: Unpack[ReadOptions]
) -> tuple[Samples, int]:
    """Give a file's samples as float32 of shape (channels, frames), and their rate.

    The options are the edits of a rack's call: `read(path, rate=16_000, channels=1, duration=10)`.
    """
    flags = keywords(options, ReadOptions.__optional_keys__, None)
    samples, rate, warnings = NO_RACK.render(os.fspath(path), flags, bool(channels_last), None)
    warn(warnings)
    return samples, rate


def write(
    path: Path,
    audio: ArrayLike,
    sample_rate: float,
    *,
    channels_last: bool = False,
    **options: Unpack[WriteOptions],
) -> None:
    """Write a file of the kind that its extension names. It appears only once it is complete.

    Samples keep the array's format unless `format` is given, and are 24 bits if they cannot.
    """
    source = as_planes(as_array(audio), channels_last), as_rate(sample_rate)
    flags = keywords(options, WriteOptions.__optional_keys__ - {"track"}, None)
    warn(NO_RACK.write(source, os.fspath(path), flags))
