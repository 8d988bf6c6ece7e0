"""Stages as objects, and the rack text that they stand for."""

import inspect
import keyword
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

from numpy.typing import ArrayLike

from ._arrays import Path
from ._chance import OneOf, Random
from ._text import Arrays, write

if TYPE_CHECKING:
    from ._native import Effect, Param

Fixed: TypeAlias = float | str | Random
Array: TypeAlias = ArrayLike | tuple[ArrayLike, float]
Breakpoints: TypeAlias = Mapping[float, float] | Sequence[tuple[float, float]]
Live: TypeAlias = Fixed | Breakpoints | Array
Numbers: TypeAlias = Sequence[float | str] | ArrayLike | OneOf
Audio: TypeAlias = Path | Array | OneOf
Body: TypeAlias = Iterable["Stage | str"]

_LABEL = re.compile(r"[\w-]+")


def python_name(key: str) -> str:
    """Give a parameter's keyword: `in_` for `in`."""
    return key + "_" if keyword.iskeyword(key) else key


class Stage:
    """An effect with its values. Each effect is a subclass, and `Rack` takes a list of them.

    Every stage takes a `label` to be found by, `bypass`, and `p`: the chance that it runs.
    """

    _effect: ClassVar["Effect"]
    __signature__: ClassVar[inspect.Signature]

    def __init__(self, *args: object, **kwargs: object) -> None:
        name, signature = type(self).__name__, type(self).__signature__
        try:
            given = signature.bind(*args, **kwargs).arguments
        except TypeError as error:
            raise TypeError(
                f"{name}: {error}; it takes {', '.join(signature.parameters)}"
            ) from None
        for key, value in given.pop("params", {}).items():
            if not _LABEL.fullmatch(key):
                raise ValueError(f"a parameter's name is letters, digits, _ and -, not {key!r}")
            given[python_name(key)] = value
        self._given = {key: value for key, value in given.items() if value is not None}
        if self._effect["has_body"] and "stages" in self._given:
            self._given["stages"] = _listed(self._given["stages"])
        if not _LABEL.fullmatch(self._given.get("label", "none")):
            raise ValueError(f"a label is letters, digits, _ and -, not {given['label']!r}")
        if not 0 <= self._given.get("p", 1) <= 1:
            raise ValueError(f"p is a chance from 0 to 1, not {given['p']}")

    def __repr__(self) -> str:
        values = (f"{key}={value!r}" for key, value in self._given.items())
        return f"{type(self).__name__}({', '.join(values)})"

    def __str__(self) -> str:
        return Script([self]).text


def _params(stage: Stage) -> list["Param"]:
    """Give the effect's parameters, and those of a plug-in's that have a value."""
    own = stage._effect["params"]
    known = stage.__signature__.parameters.keys() - {"params"}
    others = (key for key in stage._given if key not in known)
    return own + [
        {**own[0], "name": key[:-1] if python_name(key[:-1]) == key else key, "kind": "number"}
        for key in others
    ]


def _listed(stages: "Body | Stage") -> list[Stage | str]:
    listed = [stages] if isinstance(stages, Stage | str) else list(stages)
    for stage in listed:
        if not isinstance(stage, Stage | str):
            raise TypeError(f"a stage is text or an object such as Gain(-6), not {stage!r}")
    return listed


class Script:
    """The text for some stages, with the arrays that it names and the settings to draw."""

    def __init__(self, stages: Body | Stage) -> None:
        self.arrays: Arrays = {}
        self.random: dict[str, Any] = {}
        self._count = 0
        self.text = "\n".join(line for stage in _listed(stages) for line in self._lines(stage))

    def _lines(self, stage: Stage | str) -> list[str]:
        if isinstance(stage, str):
            return [stage]
        effect, given = stage._effect, stage._given
        words, random = [effect["name"]], {}
        for index, param in enumerate(_params(stage)):
            if (value := given.get(python_name(param["name"]))) is None:
                continue
            if isinstance(value, Random):
                random[param["name"]] = value
            while isinstance(value, Random):
                value = value._examples()[0]
            is_bare = index == 0 and (param["required"] or len(effect["params"]) == 1)
            words.append(
                ("" if is_bare else param["name"] + "=") + write(value, self.arrays, param)
            )
        if given.get("bypass"):
            words.append("bypass=on")
        elif (chance := given.get("p", 1)) < 1:
            random["bypass"] = OneOf([False, True], weights=[chance, 1 - chance])
        self._count += 1
        if label := given.get("label", random and f"{effect['name']}-{self._count}"):
            words.insert(0, label + ":")
            self.random |= {f"{label}.{key}".lower(): value for key, value in random.items()}
        if not (effect["has_body"] and "stages" in given):
            return [" ".join(words)]
        body = ["  " + line for inner in given["stages"] for line in self._lines(inner)]
        return [" ".join([*words, "{"]), *body, "}"]
