import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

ROOT = Path(__file__).parents[3]
COMMAND = os.environ.get("BATON", ROOT / "target/debug/baton")
RATE = 48_000


def noise(channels, frames, seed=0):
    return 0.1 * np.random.default_rng(seed).standard_normal((channels, frames), np.float32)


def error_db(got, wanted):
    assert got.shape == wanted.shape
    error = np.sum(np.square(got - wanted, dtype=np.float64))
    return 10 * np.log10(error / np.sum(np.square(wanted, dtype=np.float64)) + 1e-30)


def save(path, audio, rate=RATE):
    kind = {"float32": "FLOAT", "float64": "DOUBLE", "int16": "PCM_16", "int32": "PCM_32"}
    soundfile.write(path, audio.T, rate, kind[audio.dtype.name])


def run(*words):
    return subprocess.run([COMMAND, *map(str, words)], capture_output=True, text=True)


def command(audio, rack, *flags):
    """What `baton render` makes of an array."""
    save("in.wav", audio)
    done = run("render", "in.wav", "out.wav", "--force", "--format", "f32", "-e", rack, *flags)
    assert done.returncode == 0, done.stderr
    return soundfile.read("out.wav", dtype="float32", always_2d=True)[0].T


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def audio():
    return noise(2, 24_000)
