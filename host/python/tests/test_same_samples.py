"""The package against the command, and against soundfile."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import RATE, command, error_db, noise, run, save
from numpy.testing import assert_array_equal

import baton_audio as baton

EXAMPLES = {stage: getattr(baton, stage)._effect["example"] for stage in baton.effects.__all__}
MODEL = {
    "version": "0.5.4",
    "architecture": "LSTM",
    "config": {"input_size": 1, "hidden_size": 2, "num_layers": 1},
    "weights": noise(1, 39)[0].tolist(),
    "sample_rate": RATE,
    "metadata": {"loudness": -20},
}


@pytest.mark.filterwarnings("ignore::baton_audio.AudioWarning")
@pytest.mark.parametrize("text", EXAMPLES.values(), ids=EXAMPLES)
def test_every_effect(text, audio):
    save("room.wav", noise(2, 2000, seed=1))
    Path("ParametricEQ.txt").write_text("Filter 1: ON PK Fc 100 Hz Gain -3 dB Q 1.4")
    Path("voice.rack").write_text("highpass 80")
    for name in (word for word in text.split() if word.endswith(".nam")):
        Path(name.removeprefix("file=")).write_text(json.dumps(MODEL))
    assert_array_equal(baton.Rack(text)(audio, RATE), command(audio, text))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int16", "int32"])
@pytest.mark.parametrize(
    ("edits", "flags"),
    [
        ({"tempo": 1.25, "tail": "none"}, "--tempo 1.25 --tail none"),
        ({"speed": 0.9, "rate": "16k", "channels": 1}, "--speed 0.9 --rate 16k --channels 1"),
        ({"normalize": "-19LUFS", "true_peak": -8}, "--normalize -19LUFS --true-peak -8"),
        ({"start": 0.1, "end": "400ms", "reverse": True}, "--start 0.1 --end 400ms --reverse"),
        ({"pad": (0.1, "2samples"), "fade_in": 0.2}, "--pad 0.1,2samples --fade-in 0.2"),
        ({"duration": 0.3, "tail": 0.5, "fade_out": 0.1}, "--duration .3 --tail .5 --fade-out .1"),
        ({"trim_silence": True, "silence": -50}, "--trim-silence --silence -50"),
        ({"max_pause": 0.05}, "--max-pause 0.05"),
    ],
)
def test_every_edit(edits, flags, dtype, audio):
    audio[:, 8000:16_000] = 0
    audio = (audio * (np.iinfo(dtype).max if "int" in dtype else 1)).astype(dtype)
    for text in ["", "highpass 80; delay 20ms feedback=30%; limiter"]:
        wanted = command(audio, text, *flags.split())
        assert_array_equal(baton.Rack(text)(audio, RATE, **edits), wanted)


def test_a_rack_error_is_the_commands():
    Path("bad.rack").write_text("gain -6\ncompressor treshold=-24")
    attempts = [
        (lambda: baton.Rack("reverse"), ["-e", "reverse"]),
        (lambda: baton.Rack.open("bad.rack"), ["-r", "bad.rack"]),
        (lambda: baton.Rack("convolve gone.wav"), ["-e", "convolve gone.wav"]),
        (lambda: baton.Rack("channels 3 { gain }").stream(RATE), ["-e", "channels 3 { gain }"]),
        (
            lambda: baton.Rack("a: gain")([0.0], RATE, set={"a.db": 500}),
            ["-e", "a: gain", "--set", "a.db=500"],
        ),
        (
            lambda: baton.Rack("a: channels 1 { gain }").stream(RATE, set={"a.channels": 3}),
            ["-e", "a: channels 1 { gain }", "--set", "a.channels=3"],
        ),
    ]
    for attempt, words in attempts:
        with pytest.raises(baton.RackError) as raised:
            attempt()
        assert f"error: {raised.value}\n" == run("check", *words).stderr
    assert issubclass(baton.RackError, ValueError)


@pytest.mark.parametrize("kind", ["wav", "flac", "mp3", "opus", "ogg", "m4a"])
def test_files_are_the_commands(kind, audio):
    save("in.wav", audio)
    assert run("render", "in.wav", f"theirs.{kind}", "--tag", "title=A; b").returncode == 0
    baton.write(f"ours.{kind}", audio, RATE, tags={"title": "A; b"})
    assert "A; b" in run("info", f"ours.{kind}").stdout
    got, rate = baton.read(Path(f"ours.{kind}"))
    assert rate == RATE
    assert_array_equal(got, baton.read(f"theirs.{kind}")[0])
    if kind != "m4a":
        assert error_db(got, soundfile.read(f"ours.{kind}")[0].T) < -60


def test_a_file_keeps_its_arrays_format():
    samples = np.array([[-32_768, 32_767], [1, -1], [0, 5]], np.int16)
    baton.write("a.flac", samples, 8000, channels_last=True)
    assert soundfile.info("a.flac").subtype == "PCM_16"
    assert_array_equal(soundfile.read("a.flac", dtype="int16")[0], samples)
    assert_array_equal(baton.read("a.flac", channels_last=True)[0], samples / 32_768)
    with pytest.warns(baton.AudioWarning, match="1 samples clipped"):
        baton.write("a.flac", [2.0, 0.0], 8000, format="s16")


def test_a_file_renders_to_a_file_and_loses_nothing(audio):
    rack = baton.Rack("hp: highpass 80; reverb 0.3s")
    wanted = command(audio, str(rack), "--set", "hp.freq=200", "--rate", "44100")
    rack.render("in.wav", "ours.wav", set={"hp.freq": 200}, rate=44_100, jobs=2)
    for error, paths, options in [
        (ValueError, ("ours.wav", "ours.wav"), {}),
        (FileExistsError, ("in.wav", "ours.wav"), {"replace": False}),
        (FileNotFoundError, ("gone.wav", "ours.wav"), {}),
        (FileNotFoundError, ("in.wav", "gone/ours.wav"), {}),
        (ValueError, ("in.wav", "ours.xyz"), {}),
        (TypeError, ("in.wav", "ours.wav"), {"normalise": "-1dB"}),
    ]:
        with pytest.raises(error):
            rack.render(*paths, **options)
    assert_array_equal(baton.read("ours.wav")[0], wanted)
    assert sorted(os.listdir()) == ["in.wav", "ours.wav", "out.wav"]
