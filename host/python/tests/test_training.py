"""Values for each clip, random draws and noise."""

from pathlib import Path

import numpy as np
import pytest
from conftest import RATE, command, noise, save
from numpy.testing import assert_array_equal

import baton_audio as baton
from baton_audio import Gain, OneOf, Rack, Uniform

TEXT = """
knob drive=30%; knob copies=1; bpm 120
hp: highpass 80; sat: saturate $drive(0dB..24dB); gain $drive(0dB..-12dB)
many: repeat $copies { bell: peak 1k gain=3 }
echo: delay 1/16 mix=20%; soft: fade in=10ms; room: convolve room.wav
"""
AT_ONCE = [
    {"hp.freq": 120, "HP.Q": "2"},
    {"drive": 70, "bpm": 200},
    {"sat.drive": 3, "drive": 90},
    {"bell.gain": -9, "many.bypass": False, "echo.bypass": True},
    {"echo.time": "100samples", "echo.mode": "pingpong", "hp.freq": "lfo(50..900 rate=4)"},
]
BY_READING = [{"copies": 3}, {"many.count": 2}, {"soft.in": 0.2}, {"echo.time": "1/32"}]


@pytest.mark.parametrize("values", AT_ONCE + BY_READING, ids=str)
def test_values_for_a_call_are_the_commands_and_read_nothing(values, audio):
    save("room.wav", noise(1, 100))
    words = {True: "on", False: "off"}
    flags = [f"--set={k}={words[v] if isinstance(v, bool) else v}" for k, v in values.items()]
    rack, wanted, plain = Rack(TEXT), command(audio, TEXT, *flags), command(audio, TEXT)
    if values in AT_ONCE:
        Path("room.wav").unlink()
    assert_array_equal(rack(audio, RATE, set=values), wanted)
    assert_array_equal(rack(audio, RATE), plain)


@pytest.mark.parametrize(
    "values",
    [{"hpp.freq": 1}, {"hp.frq": 1}, {"drive": 101}, {"echo.mix": 0.3}, {"soft.db": -3}, {"hp": 1}],
    ids=str,
)
def test_a_value_that_the_command_refuses_is_refused(values):
    save("room.wav", noise(1, 100))
    with pytest.raises(baton.RackError):
        Rack(TEXT)([0.0], RATE, set=values)


def test_draws_follow_their_distributions():
    rack = Rack(
        [
            Gain(Uniform(-12, 0), label="a", p=0.25),
            baton.Lowpass(Uniform(100, 10_000, log=True), label="b"),
            Gain(OneOf([1, Uniform(2, 3)], weights=[9, 1]), label="c"),
        ]
    )
    draws = [rack.draw(seed) for seed in range(4000)]
    a, off, b, c = (
        np.array([it[key] for it in draws]) for key in ["a.db", "a.bypass", "b.freq", "c.db"]
    )
    assert np.quantile(a, [0, 0.25, 0.5, 1]) == pytest.approx([-12, -9, -6, 0], abs=0.3)
    assert np.median(b) == pytest.approx(1000, rel=0.1)
    assert (off.mean(), np.mean(c >= 2), c.max()) == pytest.approx((0.75, 0.1, 3), abs=0.02)
    assert abs(np.corrcoef(a, np.log(b))[0, 1]) < 0.05
    assert rack.draw(None) != rack.draw(None)


def test_a_batch_is_its_clips_one_by_one_on_any_number_of_threads():
    rack = Rack([Gain(Uniform(-12, 0), label="g", p=0.5), baton.Tremolo(depth=Uniform(0, 50))])
    clips, speed = [noise(1, 100 * n, n)[0] for n in range(24)], Uniform(0.9, 1.1)
    wanted = [rack(clip, RATE, seed=(7, n), speed=speed) for n, clip in enumerate(clips)]
    for jobs in [1, 2, 5]:
        for got, samples in zip(
            rack.batch(clips, RATE, seed=7, speed=speed, jobs=jobs), wanted, strict=True
        ):
            assert_array_equal(got, samples)
    for n, got in enumerate(rack.batch(np.ones((8, 1)), RATE, seed=7)):
        values = rack.draw((7, n))
        assert got[0] == pytest.approx(1 if values["g.bypass"] else 10 ** (values["g.db"] / 20))
    got = Rack("g: gain").batch([[1.0], [1.0]], RATE, set=[{"g.db": -20}, {"g.db": 20}])
    assert np.concatenate(got) == pytest.approx([0.1, 10])


def test_a_range_is_checked_before_any_clip():
    for make in [lambda: Gain(Uniform(0, 500)), lambda: baton.Reverb(mix=Uniform(0, 0.5))]:
        with pytest.raises(baton.RackError):
            Rack(make())
    for make in [lambda: Uniform(2, 1), lambda: Uniform(0, 1, log=True), lambda: OneOf([])]:
        with pytest.raises(ValueError):
            make()


def test_a_batch_names_the_clip_that_failed(audio):
    with pytest.raises(ValueError, match="in clip 2"):
        Rack().batch([audio, audio, audio.T, audio], RATE, jobs=2)


@pytest.mark.parametrize("bed", [None, noise(1, 999)[0], OneOf([np.int16(noise(2, 50_000) * 9e3)])])
def test_noise_is_at_its_ratio(bed, audio):
    noisy = baton.add_noise(audio, 12.5, bed, seed=3)
    assert 10 * np.log10(np.sum(audio**2) / np.sum((noisy - audio) ** 2)) == pytest.approx(
        12.5, 1e-4
    )
    assert_array_equal(noisy, baton.add_noise(audio, 12.5, bed, seed=3))
    assert not np.array_equal(noisy, baton.add_noise(audio, 12.5, bed, seed=4))


def test_noise_keeps_the_layout_and_silence(audio):
    assert_array_equal(
        baton.add_noise(audio.T, 0, seed=1, channels_last=True), baton.add_noise(audio, 0, seed=1).T
    )
    assert_array_equal(baton.add_noise(np.zeros(9), 0), np.zeros(9))
    for bed in [np.zeros(9), np.ones((3, 9)), np.ones(0)]:
        with pytest.raises(ValueError, match="noise"):
            baton.add_noise(audio, 0, bed)
