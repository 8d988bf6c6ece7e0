"""Arrays as people have them, and whatever else Python may pass."""

import array
import contextlib
import random

import numpy as np
import pytest
from conftest import RATE, noise
from numpy.testing import assert_array_equal

import baton_audio as baton
from baton_audio import Rack

RACK = Rack("highpass 80; delay 5ms")


class Tensor:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return self.values


def unaligned(values):
    return np.frombuffer(b"." + values.tobytes(), values.dtype, offset=1).reshape(values.shape)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int16", "int32"])
@pytest.mark.parametrize("channels", [1, 2, 3])
def test_any_layout_in_memory_gives_the_same_and_is_left_alone(dtype, channels):
    scale = -float(np.iinfo(dtype).min) if "int" in dtype else 1
    values = (noise(channels, 20_000) * scale).astype(dtype)
    wanted, before = RACK(np.float32(values / scale), RATE), values.copy()
    values.flags.writeable = False
    for form in [
        values,
        np.asfortranarray(values),
        np.repeat(values, 2, axis=1)[:, ::2],
        values[::-1, ::-1].copy()[::-1, ::-1],
        values.astype(values.dtype.newbyteorder()),
        unaligned(values),
        memoryview(values),
        Tensor(values),
    ]:
        got = RACK(form, RATE)
        assert got.dtype == np.float32 and got.flags.c_contiguous and got.flags.writeable
        assert_array_equal(got, wanted)
    got = RACK(values.T, RATE, channels_last=True)
    assert got.flags.c_contiguous
    assert_array_equal(got, wanted.T)
    assert_array_equal(values, before)


def test_shapes():
    assert Rack()(array.array("h", [16_384]), 8000.0).tolist() == [0.5]
    assert RACK(np.zeros(0), RATE).shape == (0,)
    assert RACK(np.zeros((2, 0)), RATE).shape == (2, 0)
    assert RACK(np.zeros((0, 2)), RATE, channels_last=True).shape == (0, 2)
    assert Rack("pan")(np.zeros(5), RATE).shape == (2, 5)
    assert RACK.batch([], RATE) == []


@pytest.mark.parametrize(
    ("given", "options", "error", "words"),
    [
        (np.zeros((48_000, 2)), {}, ValueError, "channels_last=True"),
        (np.zeros((2, 48_000)), {"channels_last": True}, ValueError, "channels_last=False"),
        (np.zeros((4, 2, 9)), {}, ValueError, "batch"),
        (np.zeros(9, np.int64), {}, TypeError, "int64"),
        ("in.wav", {}, TypeError, "read"),
        (np.zeros(9), {"tempo": 9}, ValueError, "0.25 to 4"),
        (np.zeros(9), {"normalize": -16}, ValueError, "-16LUFS"),
        (np.zeros(9), {"true_peak": -1}, ValueError, "normalize"),
        (np.zeros(9), {"tale": 1}, TypeError, "did you mean tail"),
        (np.zeros(9), {"tail": "20h"}, MemoryError, "to a file"),
        (np.broadcast_to(0.0, 1 << 50), {}, MemoryError, "to a file"),
    ],
)
def test_bad_input_is_refused_with_its_fix(given, options, error, words):
    with pytest.raises(error, match=words):
        RACK(given, RATE, **options)


def test_nan_becomes_silence_with_a_warning_at_the_callers_line():
    for call in [lambda it: Rack()(it, RATE), Rack().stream(RATE, 1).process]:
        with pytest.warns(baton.AudioWarning, match="2 NaN") as caught:
            assert call([np.nan, 1, np.inf]).tolist() == [0, 1, 0]
        assert caught[0].filename == __file__


@pytest.mark.filterwarnings("ignore")
def test_no_argument_panics():
    """A panic is no Exception, so it is not suppressed."""
    odd = [None, True, -1, 0, 1, 2, 0.5, 65, 2**64, 1e308, np.nan, -np.inf, object()]
    odd += ["", "\0", "\ud800", "<1>", "<array1>", "<nan>", "a\nb", "1e999s", b"x"]
    odd += [[], [[]], (1, 2), {}, {1: 2}, baton.Uniform(-1, 1)]
    odd += [np.zeros(0), np.ones((2, 3)), np.full(3, 1e300), (np.ones(3), 1e-300)]
    stages = [getattr(baton, name) for name in baton.effects.__all__]
    options = sorted(baton._edits.WriteOptions.__optional_keys__)
    rack, luck = Rack("a: delay 1ms; knob k=1dB; gain $k"), random.Random(0)

    def any_stage(value):
        stage = luck.choice(stages)
        return Rack(stage(**{luck.choice(list(stage.__signature__.parameters)): value}))

    calls = [
        lambda a, b: rack(a, b),
        lambda a, b: rack(a, RATE, set={luck.choice(["a.time", "a.mode", "k", "é"]): b}),
        lambda a, b: rack([0.5], RATE, seed=a, **{luck.choice(options): b}),
        lambda a, b: rack.stream(RATE, a).process(b),
        lambda a, b: rack.stream(luck.choice([a, 8000]), 1).flush(b),
        lambda a, b: rack.response(8000, a, level=b),
        lambda a, b: any_stage(a)([0.5], 8000, tail="none"),
        lambda a, b: baton.add_noise([0.5], a, b),
        lambda a, b: baton.write("a.wav", a, 8000, **{luck.choice(options): b}),
    ]
    finished = 0
    for _ in range(6000):
        with contextlib.suppress(Exception):
            luck.choice(calls)(luck.choice(odd), luck.choice(odd))
            finished += 1
    assert finished > 100
