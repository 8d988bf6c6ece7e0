"""The names and keywords that a release has promised. Add to the record, and never change it."""

import inspect
from pathlib import Path

import baton_audio as baton
from baton_audio import _edits


def todays():
    """Each name, and each keyword with any place. The catalog has its own record."""
    found = {*baton.__all__, *(f"edit {key}" for key in _edits.WriteOptions.__optional_keys__)}
    for name in set(baton.__all__) - set(baton.effects.__all__):
        item = getattr(baton, name)
        members = vars(item) if inspect.isclass(item) else {}
        members = [key for key in members if key in ("__init__", "__call__") or key[0] != "_"]
        for path, member in [
            (name, item),
            *((f"{name}.{it}", getattr(item, it)) for it in members),
        ]:
            found.add(path)
            params = inspect.signature(member).parameters if inspect.isroutine(member) else {}
            for place, param in enumerate(params.values()):
                if param.kind == param.KEYWORD_ONLY:
                    found.add(f"{path}({param.name}=)")
                elif param.kind == param.POSITIONAL_OR_KEYWORD and param.name != "self":
                    found.add(f"{path}({place}:{param.name})")
    return {name.replace(" ", ":") for name in found}


def test_every_released_name_is_still_there():
    record = Path(__file__).with_name("released.txt").read_text().split()
    assert len(record) > 100
    assert set(record) - todays() == set()
