"""All that a rack is made from, and the native rack for each call."""

import os
import reprlib
from collections.abc import Mapping
from typing import Any

from ._chance import Random, Seed, draw
from ._native import RackFile
from ._text import Arrays, write

UNNAMED = "<rack>"
_USUAL_RATE = 48_000


def lowered(settings: Mapping[str, Any] | None) -> dict[str, Any]:
    """Give settings by names that compare as the rack compares them."""
    if settings is not None and not isinstance(settings, Mapping):
        raise TypeError('set is a mapping, as in set={"hp.freq": 120}')
    return {str.lower(name): value for name, value in (settings or {}).items()}


class Recipe:
    """A rack's text, arrays and settings. It is read once, and then only given other values."""

    def __init__(self, state: dict[str, Any]) -> None:
        if state["version"] != 1:
            raise ValueError("this rack was pickled by a later baton: upgrade baton-audio")
        self.state = state
        self._read: dict[int | None, RackFile] = {}

    @classmethod
    def checked(
        cls, path: str, text: str | None, arrays: Arrays, settings: dict[str, Any]
    ) -> "Recipe":
        """Read the text, or else the file, and try the ends of each random value."""
        random = {name: value for name, value in settings.items() if isinstance(value, Random)}
        fixed = [
            f"{name}={write(it, arrays)}" for name, it in settings.items() if name not in random
        ]
        file = RackFile(path, text, fixed, arrays, _USUAL_RATE)
        # The caller may go on to change them.
        arrays = {name: (array.copy(), rate) for name, (array, rate) in arrays.items()}
        recipe = cls(
            {
                "version": 1,
                "folder": os.getcwd(),
                "path": path,
                "text": file.text(),
                "arrays": arrays,
                "fixed": fixed,
                "random": random,
            }
        )
        recipe._read[_USUAL_RATE if _need_a_rate(arrays) else None] = file
        for name, value in random.items():
            for example in value._examples():
                recipe.file(_USUAL_RATE, draw({name: example}, 0))
        return recipe

    def __str__(self) -> str:
        short = reprlib.Repr()
        short.maxother = 80
        random = [f"{name}={short.repr(value)}" for name, value in self.state["random"].items()]
        notes = ["# set " + " ".join(setting.split()) for setting in self.state["fixed"] + random]
        return "\n".join([self.state["text"], *notes])

    def draw(self, settings: Mapping[str, Any] | None, seed: Seed) -> dict[str, Any]:
        """Give the values for one call."""
        random = self.state["random"]
        return draw(random | lowered(settings), seed) if random or settings is not None else {}

    def file(self, sample_rate: int | None, values: dict[str, Any]) -> RackFile:
        """Give the rack with these values, for input whose rate may not be known."""
        if not values and None in self._read:
            return self._read[None]
        arrays = dict(self.state["arrays"])
        key = sample_rate if _need_a_rate(arrays) else None
        settings = [f"{name}={write(value, arrays)}" for name, value in values.items()]
        if sample_rate is None and _need_a_rate(arrays):
            raise ValueError("beside a file, an array needs its own rate: give (array, rate)")
        rate = sample_rate or _USUAL_RATE
        if (file := self._read.get(key)) is None:
            file = self._parse([], arrays, rate)
            self._read = dict([*self._read.items()][-7:]) | {key: file}
        if not settings:
            return file
        return file.revise(settings, arrays, rate) or self._parse(settings, arrays, rate)

    def _parse(self, settings: list[str], arrays: Arrays, rate: int) -> RackFile:
        folder, path = self.state["folder"], self.state["path"]
        path = path if os.getcwd() == folder else os.path.join(folder, path)
        return RackFile(path, self.state["text"], self.state["fixed"] + settings, arrays, rate)


def _need_a_rate(arrays: Arrays) -> bool:
    return any(rate is None for _, rate in arrays.values())
