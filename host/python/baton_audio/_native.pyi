from collections.abc import Callable
from typing import Any, Literal, TypeAlias, TypedDict, final

import numpy as np
from numpy.typing import NDArray

_Samples: TypeAlias = NDArray[np.float32]
_Arrays: TypeAlias = dict[str, tuple[NDArray[Any], float | None]]
_Input: TypeAlias = tuple[NDArray[Any], int] | str
_Keywords: TypeAlias = list[tuple[str, str]]

__version__: str

class RackError(ValueError):
    """A rack, or a value for one, that is refused. The message shows the place and the fix."""

class Param(TypedDict):
    name: str
    summary: str
    kind: Literal["number", "list", "choice", "audio", "label", "path"]
    unit: str
    range: str | None
    choices: list[str]
    default: float | None
    required: bool
    live: bool

class Effect(TypedDict):
    name: str
    summary: str
    details: str
    example: str
    has_body: bool
    needs_body: bool
    params: list[Param]

def catalog() -> list[Effect]: ...

@final
class RackFile:
    def __init__(
        self, path: str, text: str | None, settings: list[str], arrays: _Arrays, sample_rate: int
    ) -> None: ...
    def revise(self, settings: list[str], arrays: _Arrays, sample_rate: int) -> RackFile | None: ...
    def text(self) -> str: ...
    def render(
        self,
        input: _Input,
        keywords: _Keywords,
        channels_last: bool,
        check: Callable[[], None] | None,
    ) -> tuple[_Samples, int, list[str]]: ...
    def write(self, input: _Input, output: str, keywords: _Keywords) -> list[str]: ...
    def response(
        self, sample_rate: int, channels: int, level_db: float, title: str
    ) -> tuple[NDArray[np.float64], NDArray[np.complex128], _Samples, str, list[str]]: ...

@final
class Stream:
    latency: int
    output_channels: int
    warnings: list[str]
    def __init__(
        self, rack: RackFile, sample_rate: int, channels: int, channels_last: bool
    ) -> None: ...
    def process(self, block: NDArray[Any]) -> tuple[_Samples, list[str]]: ...
    def flush(self, tail: str) -> tuple[_Samples, list[str]]: ...
    def follow(self, version: RackFile) -> None: ...

def probe(file: str) -> str: ...
def use_prober(command: list[str]) -> None: ...
