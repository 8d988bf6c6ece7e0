"""Makes a class for each effect, from the engine's own description of it."""

import textwrap
from inspect import Parameter, Signature
from typing import TYPE_CHECKING

from ._native import catalog
from ._stage import Stage, python_name
from ._text import plain

if TYPE_CHECKING:
    from ._native import Effect, Param

_TYPES = {"list": "Numbers", "audio": "Audio", "label": "str", "path": "Path | OneOf"}


def stage_classes() -> list[type[Stage]]:
    """Give every effect's class. `knob` has a syntax of its own, so it is written as text."""
    return [_stage_class(effect) for effect in catalog() if effect["name"] != "knob"]


def _stage_class(effect: "Effect") -> type[Stage]:
    members = {
        "__module__": "baton_audio",
        "__doc__": _manual(effect),
        "__signature__": _signature(effect),
        "_effect": effect,
    }
    return type(effect["name"].capitalize(), (Stage,), members)


def _signature(effect: "Effect") -> Signature:
    rows = [_row(param) for param in effect["params"]]
    if effect["needs_body"]:
        rows.insert(0, ("stages", "Body", Parameter.empty))
    elif effect["has_body"]:
        rows.insert(1, ("stages", "Body | None", None))
    # As in rack text, only the first goes without its name: later ones may change places.
    first, others = rows[:1], rows[1:]
    others += [("label", "str | None", None), ("bypass", "bool", False), ("p", "float", 1)]
    rest: list[tuple[str, str, object]] = []
    if effect["name"] == "plugin":
        rest.append(("params", "Live", Parameter.empty))
    kinds = [
        (first, Parameter.POSITIONAL_OR_KEYWORD),
        (others, Parameter.KEYWORD_ONLY),
        (rest, Parameter.VAR_KEYWORD),
    ]
    return Signature(
        [
            Parameter(name, kind, annotation=annotation, default=default)
            for group, kind in kinds
            for name, annotation, default in group
        ]
    )


def _row(param: "Param") -> tuple[str, str, object]:
    default: object = param["default"]
    if param["choices"] == ["off", "on"]:
        annotation, default = "bool | OneOf", False
    elif param["choices"]:
        annotation, default = f"Literal{param['choices']} | OneOf", param["choices"][0]
    else:
        annotation = _TYPES.get(param["kind"], "Live" if param["live"] else "Fixed")
    if param["required"]:
        default = Parameter.empty
    elif default is None:
        annotation += " | None"
    return python_name(param["name"]), annotation, default


def _manual(effect: "Effect") -> str:
    def line(param: "Param") -> str:
        facts = [param["summary"], param["range"] or ", ".join(param["choices"])]
        if param["default"] is not None:
            facts.append(f"by default {plain(round(param['default'], 4))}{param['unit']}")
        text = f"{python_name(param['name'])}: {'; '.join(filter(None, facts))}"
        return textwrap.fill(text, 92, initial_indent=" " * 4, subsequent_indent=" " * 8)

    paragraphs = [
        effect["summary"] + ".",
        textwrap.fill(effect["details"], 92),
        f"As text: `{effect['example']}`",
        "\n".join(["Args:", *map(line, effect["params"])]) if effect["params"] else "",
    ]
    return "\n\n".join(filter(None, paragraphs))
