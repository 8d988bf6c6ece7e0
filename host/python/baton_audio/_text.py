"""Writes Python's values as rack text. Arrays stay beside the text, which names them."""

import numbers
import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._arrays import as_array, as_planes
from ._chance import Drawn

if TYPE_CHECKING:
    from ._native import Param

Arrays: TypeAlias = dict[str, tuple[NDArray[Any], float | None]]

_WORD = re.compile(r"[\w.+%/:$-]+")
_QUOTES = (('"', '"'), ("'", "'"), ("‘", "’"))


def plain(value: object, unit: str = "") -> str:
    """Write text, a switch or one number."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return "on" if value else "off"
    if not hasattr(value, "__float__") or getattr(value, "ndim", 0) != 0:
        raise TypeError(f"expected a number or text, not {type(value).__name__}")
    number = float(value)
    # Without its sign, a percentage that may be meant as a fraction gets the rack's own refusal.
    is_doubtful = unit == "%" and 0 < abs(number) <= 4
    return repr(number).removesuffix(".0") + ("" if is_doubtful else unit)


def quoted(text: str) -> str:
    """Protect text that could be taken for more than one value. Rack text has no escapes."""
    if _WORD.fullmatch(text) and text.lower() != "bypass":
        return text
    for opening, closing in _QUOTES:
        if not {opening, closing, "\n", "\r"}.intersection(text):
            return opening + text + closing
    raise ValueError(f"rack text cannot hold {text!r}: remove its line breaks or quotes")


def _is_array(value: object) -> bool:
    return not isinstance(value, str | numbers.Number | list | tuple | dict) and np.ndim(value) > 0  # type: ignore[arg-type]


def write(value: Any, arrays: Arrays, param: "Param | None" = None) -> str:  # noqa: ANN401
    """Write a value for `param`, or else for a setting, and add any array in it to `arrays`."""
    kind, unit = (param["kind"], param["unit"]) if param else (None, "")
    if isinstance(value, Drawn):
        return f"<{value!r}>"
    if isinstance(value, float | int):
        return plain(value, unit)
    if isinstance(value, os.PathLike):
        return quoted(os.fsdecode(value if param else os.path.abspath(value)))
    if isinstance(value, str):
        return quoted(value) if param else value
    if isinstance(value, tuple) and len(value) == 2 and _is_array(value[0]):
        return _hold(value[0], float(value[1]), arrays)
    if _is_array(value) and kind != "list":
        return _hold(value, None, arrays)
    if isinstance(value, Mapping):
        value = list(value.items())
    elif not (isinstance(value, Sequence) or _is_array(value)):
        return plain(value, unit)
    if len(value) and all(isinstance(point, tuple | list) and len(point) == 2 for point in value):
        points = (f"{_one(time, 's')}: {_one(level, unit)}" for time, level in value)
        return f"ramp({', '.join(points)})"
    if kind == "audio":
        return _hold(value, None, arrays)
    if param and kind != "list":
        raise TypeError(
            f"{param['name']} takes no list: write Uniform(low, high) for a random value, "
            "{seconds: value} for breakpoints, or an array with a value for each frame"
        )
    # Without the space, a setting's two numbers could be one with a decimal comma.
    return ", ".join(_one(number, unit) for number in value)


def _one(value: object, unit: str) -> str:
    text = plain(value, unit)
    if not _WORD.fullmatch(text):
        raise ValueError(f"expected one number with its unit, not {text!r}")
    return text


def _hold(value: Any, rate: float | None, arrays: Arrays) -> str:  # noqa: ANN401
    array = as_array(value)
    if array.ndim == 2 and len(array) > 64:
        raise ValueError(
            f"an array in a rack is (channels, frames) whatever channels_last says, "
            f"not {array.shape}: transpose it"
        )
    name = f"array{len(arrays) + 1}"
    arrays[name] = as_planes(array, channels_last=False), rate
    return f"<{name}>"
