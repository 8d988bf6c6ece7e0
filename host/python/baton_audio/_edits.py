"""The keywords that a render takes. Each means what the command's flag of that name does."""

import difflib
import os
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias, TypedDict

from ._arrays import Path
from ._chance import OneOf, Random, Seed, draw
from ._text import plain

Amount: TypeAlias = float | str | Random
"""A number of seconds, hertz or decibels, or text with its unit."""


class Edits(TypedDict, total=False):
    """What may be done to any audio, around the rack."""

    rate: Amount
    start: Amount
    duration: Amount
    end: Amount
    channels: int
    speed: Amount
    tempo: Amount
    reverse: bool | OneOf
    pad: tuple[float | str, float | str] | str | OneOf
    trim_silence: bool
    max_pause: Amount
    silence: Amount
    fade_in: Amount
    fade_out: Amount
    tail: Amount
    normalize: str | OneOf
    true_peak: Amount


class ReadOptions(Edits, total=False):
    """The edits, and the choice among a file's tracks."""

    track: int


class WriteOptions(ReadOptions, total=False):
    """Those, and how a file is written."""

    format: Literal["u8", "s16", "s24", "s32", "f32", "f64"]
    type: str
    bitrate: int | str
    dither: Literal["tpdf", "shaped", "none"]
    tags: Mapping[str, Path]
    replace: bool
    jobs: int


def keywords(
    given: Mapping[str, Any], allowed: frozenset[str], seed: Seed
) -> list[tuple[str, str]]:
    """Give each keyword with the text that its flag would have."""
    pairs = []
    for name, value in draw(dict(given), seed).items():
        if name not in allowed:
            near = difflib.get_close_matches(name, allowed, 1)
            fix = f"did you mean {near[0]}?" if near else f"it takes {', '.join(sorted(allowed))}"
            raise TypeError(f"this call has no option {name!r}: {fix}")
        if value is None and name != "tail":
            continue
        if name == "tags":
            if any("=" in key for key in value):
                raise ValueError("a tag's name cannot hold `=`")
            pairs += [("tag", f"{key}={_tag(text)}") for key, text in value.items()]
        else:
            parts = value if name == "pad" and isinstance(value, tuple | list) else [value]
            pairs.append((name, ",".join("none" if it is None else plain(it) for it in parts)))
    return pairs


def _tag(value: object) -> str:
    return os.fspath(value) if isinstance(value, os.PathLike) else plain(value)
