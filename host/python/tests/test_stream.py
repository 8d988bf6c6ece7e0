"""A rack a block at a time."""

import numpy as np
import pytest
from conftest import RATE, error_db, noise
from numpy.testing import assert_array_equal

import baton_audio as baton
from baton_audio import Rack

RACKS = [
    "",
    "highpass 80; compressor; reverb 0.4s; limiter",
    "lowpass lfo(200..4k rate=3); delay 0.3s feedback=20%; sinc lowpass=5k",
    [baton.Convolve(noise(1, 9000, seed=1)), "matrix mono"],
    [baton.Add(noise(1, 40_000, seed=2)), "limiter"],
    [baton.Add(noise(1, 900, seed=3), loop=True), "delay 10ms"],
]


@pytest.mark.parametrize("stages", RACKS)
@pytest.mark.parametrize("tail", ["auto", "none", 0.1])
def test_any_cutting_gives_the_whole_render(stages, tail, audio):
    rack = Rack(stages)
    wanted, stream = rack(audio, RATE, tail=tail), rack.stream(RATE, channels=2)
    for cuts in [
        [],
        range(0, 24_000, 128),
        np.sort(np.random.default_rng(0).integers(0, 24_000, 300)),
    ]:
        blocks = np.split(audio, cuts, axis=1)
        pieces = [stream.process(block) for block in blocks]
        assert [it.shape[1] for it in pieces] == [it.shape[1] for it in blocks]
        got = np.concatenate([*pieces, stream.flush(tail)], axis=1)
        assert error_db(got[:, stream.latency :], wanted) < -120


def test_the_latency_is_as_stated():
    stream = Rack("limiter lookahead=2ms").stream(RATE, channels=1)
    assert stream.process([0.5]).shape == (1,)
    assert (stream.latency, stream.flush().tolist()) == (96, [0] * 95 + [0.5])


def test_a_tail_past_the_limit_is_refused():
    with pytest.raises(MemoryError, match="to a file"):
        Rack().stream(RATE).flush(1e308)


def test_blocks_keep_their_layout(audio):
    stream = Rack("pan").stream(RATE, channels=1, channels_last=True)
    assert stream.process(audio[0]).shape == (24_000, 2)
    with pytest.raises(ValueError, match="channels_last=True"):
        Rack().stream(RATE).process(np.zeros((32, 2)))


def test_values_glide_and_a_refused_change_changes_nothing():
    rack = Rack("knob level=0dB; knob n=1; gain $level; repeat $n { g: gain }; l: limiter 20")
    stream, ones = rack.stream(RATE, channels=1), np.ones(9600)
    stream.process(ones)
    stream.set({"level": -20})
    got = stream.process(ones)
    assert got[-1] == pytest.approx(0.1) and np.abs(np.diff(got)).max() < 0.02
    for values in [{"l.lookahead": 5}, {"n": 2}, {"g.db": 999}]:
        with pytest.raises(baton.RackError):
            stream.set({"level": 0} | values)
    assert_array_equal(stream.process(ones)[-1], got[-1])
    stream.set({"g.db": 20})
    assert stream.process(ones)[-1] == pytest.approx(1)
    stream.set({"g.bypass": True})
    assert stream.process(ones)[-1] == pytest.approx(0.1)


def test_a_failed_stage_is_never_heard_as_silence():
    rack = Rack("repeat 8 { gain 120dB }")
    stream = rack.stream(RATE, channels=1)
    for call in [
        lambda: rack([1.0], RATE),
        lambda: stream.process([1.0]),
        lambda: stream.process([0.0]),
        stream.flush,
    ]:
        with pytest.raises(RuntimeError, match="gain"):
            call()
    assert stream.process([0.0]).tolist() == [0]
