"""A rack, and the ways to run it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, TypeAlias, Unpack

from numpy.typing import ArrayLike

from ._arrays import MOST_CHANNELS, Path, Samples, as_array, as_planes, as_rate, like, whole
from ._batch import Check, cores, each
from ._chance import Seed, numbers_of
from ._edits import Edits, WriteOptions, keywords
from ._recipe import UNNAMED, Recipe, lowered
from ._response import Response
from ._stage import Body, Script, Stage
from ._stream import Stream
from ._warning import warn

Settings: TypeAlias = Mapping[str, Any]


class Rack:
    """Effects in order, from rack text or from a list of stages. `str` gives its text.

    A rack never changes and keeps no sound between calls, so threads may share it. It pickles.

    `set` replaces values, as `{"LABEL.PARAM": value}` or `{"KNOB": value}`, here for every call
    and in a call for that one. `seed` is an integer or several, and decides each random value.
    """

    def __init__(self, stages: Body | Stage = "", *, set: Settings | None = None) -> None:
        if isinstance(stages, os.PathLike):
            raise TypeError("Rack takes text or stages: Rack.open reads a file")
        script = Script(stages)
        settings = script.random | lowered(set)
        self._recipe = Recipe.checked(UNNAMED, script.text, script.arrays, settings)

    @classmethod
    def open(cls, path: Path, *, set: Settings | None = None) -> Self:
        """Read a rack file, and the files that it names."""
        rack = cls.__new__(cls)
        rack._recipe = Recipe.checked(os.fsdecode(path), None, {}, lowered(set))
        return rack

    def __call__(
        self,
        audio: ArrayLike,
        sample_rate: float,
        *,
        set: Settings | None = None,
        seed: Seed = None,
        channels_last: bool = False,
        **edits: Unpack[Edits],
    ) -> Samples:
        """Give the samples that `baton render` would: aligned with the input, with their tail.

        `audio` is (channels, frames), or has one dimension for mono. The result is a new float32
        array in the same layout. `tail="none"` keeps the input's length.
        """
        samples, warnings = self._run(audio, as_rate(sample_rate), set, seed, channels_last, edits)
        warn(warnings)
        return samples

    def batch(
        self,
        clips: Iterable[ArrayLike],
        sample_rate: float,
        *,
        set: Settings | Sequence[Settings] | None = None,
        seed: Seed = None,
        jobs: int | None = None,
        channels_last: bool = False,
        **edits: Unpack[Edits],
    ) -> list[Samples]:
        """Run each clip by itself, on `jobs` threads: by default, one for each core.

        `set` may be a list, with the values for each clip. Clip `i` gets the seed `(seed, i)`.
        """
        listed, rate, numbers = list(clips), as_rate(sample_rate), numbers_of(seed)
        settings = set if isinstance(set, Sequence) else [set] * len(listed)
        if len(settings) != len(listed):
            raise ValueError(f"set has {len(settings)} entries for {len(listed)} clips")

        def work(index: int, check: Check) -> tuple[Samples, list[str]]:
            own = (*numbers, index)
            return self._run(listed[index], rate, settings[index], own, channels_last, edits, check)

        done = each(len(listed), cores() if jobs is None else whole("jobs", jobs, 1, 1024), work)
        warn(dict.fromkeys(warning for _, warnings in done for warning in warnings))
        return [samples for samples, _ in done]

    def render(
        self,
        input: Path,
        output: Path,
        *,
        set: Settings | None = None,
        seed: Seed = None,
        **options: Unpack[WriteOptions],
    ) -> None:
        """Render one file to another, in constant memory and with its metadata."""
        file = self._recipe.file(None, self._recipe.draw(set, seed))
        flags = keywords(options, WriteOptions.__optional_keys__, seed)
        warn(file.write(os.fspath(input), os.fspath(output), flags))

    def stream(
        self,
        sample_rate: float,
        channels: int = 2,
        *,
        set: Settings | None = None,
        seed: Seed = None,
        channels_last: bool = False,
    ) -> Stream:
        """Start a stream, which keeps its sound from one block to the next."""
        count, values = whole("channels", channels, 1, MOST_CHANNELS), self._recipe.draw(set, seed)
        return Stream(self._recipe, values, as_rate(sample_rate), count, channels_last)

    def response(
        self,
        sample_rate: float = 48_000,
        channels: int = 2,
        *,
        level: float = -40,
        set: Settings | None = None,
        seed: Seed = None,
    ) -> Response:
        """Measure the rack as `baton plot` does, with an impulse of `level` dB on every input."""
        rate, count = as_rate(sample_rate), whole("channels", channels, 1, MOST_CHANNELS)
        file = self._recipe.file(rate, self._recipe.draw(set, seed))
        freqs, gains, impulse, picture, warnings = file.response(rate, count, level, self._title())
        warn(warnings)
        return Response(freqs, gains, impulse, picture)

    def draw(self, seed: Seed) -> dict[str, Any]:
        """Give the random values that the rack takes with this seed, as `set` would name them."""
        return self._recipe.draw(None, seed)

    def __str__(self) -> str:
        return str(self._recipe)

    def __repr__(self) -> str:
        return f"Rack({str(self)!r})"

    def __getstate__(self) -> dict[str, Any]:
        return self._recipe.state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._recipe = Recipe(state)

    def _repr_svg_(self) -> str | None:
        """Draw the response in a notebook, if the rack runs on stereo at 48 kHz."""
        try:
            file = self._recipe.file(48_000, self.draw(0))
            return file.response(48_000, 2, -40, self._title())[3]
        except (ValueError, RuntimeError):
            return None

    def _title(self) -> str:
        lines = (line.strip() for line in self._recipe.state["text"].splitlines())
        return "; ".join(line for line in lines if line and not line.startswith("#"))

    def _run(
        self,
        audio: ArrayLike,
        rate: int,
        settings: Settings | None,
        seed: Seed,
        channels_last: bool,
        edits: Mapping[str, Any],
        check: Check | None = None,
    ) -> tuple[Samples, list[str]]:
        array = as_array(audio)
        flags = keywords(edits, Edits.__optional_keys__, seed) if edits else []
        file = self._recipe.file(rate, self._recipe.draw(settings, seed))
        planes = as_planes(array, channels_last)
        samples, _, warnings = file.render((planes, rate), flags, bool(channels_last), check)
        return like(samples, array, channels_last), warnings
