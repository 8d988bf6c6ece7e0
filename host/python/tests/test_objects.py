"""Racks from objects, and arrays as their values."""

import inspect
import pickle
import runpy
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import RATE, ROOT, command, error_db, noise, save
from numpy.testing import assert_allclose, assert_array_equal

import baton_audio as baton
from baton_audio import Convolve, Gain, Highpass, Lowpass, Rack, Reverb


def test_objects_print_as_the_text_that_they_run(audio):
    rack = Rack(
        [
            Highpass(80, label="hp"),
            "knob wet=20%",
            baton.Multiband([Gain(-3), baton.Chain([])], split=[2000]),
            Lowpass({0: 200, 0.4: "8kHz"}, q="lfo(1..2 rate=3)", bypass=False),
            baton.Matrix(from_=np.array([2, 1])),
            Reverb(decay=0.2, mix="$wet", spill=True),
        ]
    )
    assert str(rack).splitlines() == [
        "hp: highpass 80Hz",
        "knob wet=20%",
        "multiband 2000Hz {",
        "  gain -3dB",
        "  chain {",
        "  }",
        "}",
        'lowpass ramp(0s: 200Hz, 0.4s: 8kHz) q="lfo(1..2 rate=3)"',
        "matrix from=2, 1",
        "reverb decay=0.2s mix=$wet spill=on",
    ]
    assert_array_equal(rack(audio, RATE), command(audio, str(rack)))


@pytest.mark.parametrize("name", baton.effects.__all__)
def test_every_class_writes_its_defaults_as_the_language_reads_them(name):
    stage = getattr(baton, name)
    assert stage._effect["summary"] in stage.__doc__
    params = inspect.signature(stage).parameters
    given = {"label": "it"} | ({"stages": []} if stage._effect["has_body"] else {})
    optional = {key: it.default for key, it in params.items() if it.default is not it.empty}
    if len(optional | given) < len(params):
        with pytest.raises(TypeError, match="missing"):
            stage(**given)
    elif name != "Fade":
        # A percentage this small is only taken with its sign.
        units = {it["name"]: it["unit"] for it in stage._effect["params"]}
        values = {key: f"{it}%" if units.get(key) == "%" else it for key, it in optional.items()}
        assert str(Rack(stage(**values | given))).startswith(f"it: {name.lower()}")


def test_the_stubs_are_fresh():
    folder = ROOT / "host/python"
    made = runpy.run_path(str(folder / "tools/stubs.py"))["stubs"]()
    assert made == (folder / "baton_audio/effects.pyi").read_text(), "see tools/stubs.py"
    assert (Path(baton.__file__).parent / "py.typed").exists()


@pytest.mark.parametrize(
    "name", ["a; gain 60.wav", "it's #2 {x}.wav", '"q".wav', "'\".wav", "bypass"]
)
def test_a_path_stays_a_path(name):
    save("ir.wav", np.float32([[0.5]]))
    Path("ir.wav").rename(name)
    assert_allclose(Rack(Convolve(name))([1.0], RATE), [0.5], atol=1e-6)
    rack = Rack(Convolve(np.ones(1), label="c"))
    assert_allclose(rack([1.0], RATE, set={"c.file": Path(name)}), [0.5], atol=1e-6)


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: Gain("0; gain 60"), baton.RackError, "closing quote"),
        (lambda: Gain(label="a; b"), ValueError, "a label"),
        (lambda: Gain({0: "0) ; gain (0"}), ValueError, "one number"),
        (lambda: Reverb(mix=0.3), baton.RackError, "30%"),
        (lambda: Reverb(wet=3), TypeError, "it takes decay"),
        (lambda: Lowpass((50, 400)), TypeError, "Uniform"),
        (lambda: Lowpass(float("nan")), baton.RackError, "a number"),
        (lambda: Gain(np.array([0, np.nan])), baton.RackError, "NaN"),
        (lambda: Gain(np.array([0, 500.0])), baton.RackError, "not 500dB"),
        (lambda: Gain(np.int16([0, 1])), baton.RackError, "of floats"),
        (lambda: Convolve(np.zeros(0)), baton.RackError, "0 values"),
        (lambda: Convolve(np.zeros((100, 2))), ValueError, "channels_last"),
        (lambda: Convolve((np.ones(9), 44.1)), baton.RackError, "whole rate"),
        (lambda: Convolve(np.broadcast_to(0.0, 1 << 40)), baton.RackError, "may hold"),
        (lambda: baton.Limiter(lookahead=np.ones(9)), baton.RackError, "fixed"),
        (lambda: Gain, TypeError, "a stage is"),
        (lambda: Gain(p=2), ValueError, "chance"),
    ],
)
def test_a_bad_value_is_refused_with_its_fix(make, error, words):
    with pytest.raises(error, match=words):
        Rack([make()])


def test_audio_may_be_an_array(audio):
    other = noise(2, 3000, seed=2)
    save("other.wav", other, 44_100)
    for make in [
        Convolve,
        lambda it: baton.Compressor(-40, keyfile=it),
        lambda it: baton.Add(it, stages=[Gain(-6)], loop=True),
    ]:
        wanted = command(audio, str(make("other.wav")))
        assert_array_equal(Rack(make((other, 44_100)))(audio, RATE), wanted)
    rack, wanted = Rack(Convolve(other[0])), np.convolve(audio[0].astype(float), other[0])
    other[:] = 0
    for rate in [16_000, RATE, 16_000]:
        assert error_db(rack(audio[0], rate, tail="none"), wanted[:24_000]) < -120


@pytest.mark.parametrize("shape", ["sine", "steps", "noise"])
def test_a_parameter_follows_an_array(shape):
    time = np.arange(16_000) / 16_000
    curve = {
        "sine": 20 * np.sin(20 * time),
        "steps": -6.0 * (time * 7.3).round(),
        "noise": 30 * noise(1, len(time))[0],
    }[shape]
    got = Rack("g: gain")(np.ones(len(time)), 16_000, set={"g.db": curve})
    assert error_db(got, 10 ** (curve / 20)) < -75


def test_a_frequency_follows_an_array_at_its_own_rate(audio):
    wanted = Rack(Lowpass([(0, 200), (0.5, 8000)]))(audio, RATE, tail="none")
    for curve in [np.geomspace(200, 8000, 24_001), (np.geomspace(200, 8000, 51), 100)]:
        assert error_db(Rack(Lowpass(curve))(audio, RATE, tail="none"), wanted) < -75
    with pytest.raises(ValueError, match="51 values for 24000 frames"):
        Rack(Lowpass(np.geomspace(200, 8000, 51)))(audio, RATE)


def test_a_rack_pickles_and_works_from_another_folder(audio, monkeypatch):
    save("room.wav", noise(1, 100))
    Path("a.rack").write_text("knob n=1; repeat $n { convolve room.wav }; g: gain")
    racks = [
        Rack.open("a.rack", set={"n": baton.OneOf([2, 3]), "g.db": -3}),
        Rack([Convolve("room.wav"), Convolve(noise(2, 50), p=0.9)]),
    ]
    wanted = [rack(audio, RATE, seed=1) for rack in racks]
    Path("a.rack").unlink()
    monkeypatch.chdir("/")
    for rack, samples in zip(racks, wanted, strict=True):
        assert_array_equal(rack(audio, RATE, seed=1), samples)
        assert_array_equal(pickle.loads(pickle.dumps(rack))(audio, RATE, seed=1), samples)


def test_a_pickle_of_the_first_release_opens():
    rack = pickle.loads((Path(__file__).parent / "version1.pickle").read_bytes())
    values = rack.draw(5)
    assert values == {"a.db": -11.246689670476869, "gain-4.db": 0, "gain-4.bypass": True}
    assert_allclose(rack([1.0], RATE, seed=5), [0.5 * 10 ** ((values["a.db"] - 6) / 20)], 1e-6)


def test_the_response_is_the_closed_form():
    rack = Rack([Lowpass(1000), baton.Limiter(), "# <b> & \x01"])
    response = rack.response(RATE, channels=1)
    s = 1j * np.tan(np.pi * response.freqs / RATE) / np.tan(np.pi * 1000 / RATE)
    assert_allclose(response.gains, [1 / (s * s + np.sqrt(2) * s + 1)], atol=1e-6)
    at_cutoff = np.searchsorted(response.freqs, 1000)
    assert response.magnitude_db[0, at_cutoff] == pytest.approx(-3.01, abs=0.01)
    assert response.phase_degrees[0, at_cutoff] == pytest.approx(-90, abs=0.01)
    assert_allclose(response.impulse[0, :99], rack(np.eye(1, 99)[0], RATE)[:99], atol=1e-7)
    for shown in [rack, response, Rack("gain # <b> & \x01")]:
        assert ElementTree.fromstring(shown._repr_svg_()).tag.endswith("svg")
    assert Rack("channels 3 { gain }")._repr_svg_() is None
    with pytest.warns(baton.AudioWarning, match="changes with level"):
        Rack("compressor").response()
