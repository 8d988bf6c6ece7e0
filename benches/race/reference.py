"""Reads flat racks and computes, in f64, what their filters should give."""

from dataclasses import dataclass, field
from pathlib import Path
import re

import numpy as np
from scipy.signal import sosfilt

RACKS = Path(__file__).resolve().parents[2] / "racks" / "bench"
SCALE = {"": 1, "hz": 1, "khz": 1e3, "db": 1, "s": 1, "ms": 1e-3, "%": 1e-2}


@dataclass
class Stage:
    """An effect with its parameters in Hz, dB, seconds and fractions."""

    name: str
    values: dict = field(default_factory=dict)

    def __getitem__(self, key: str):
        return self.values.get("q", 0.5**0.5) if key == "q" else self.values[key]


def parse(text: str) -> list[Stage]:
    """Handles only what the benchmark racks use: `name key=value ...`, no containers."""
    stages = []
    for line in re.split(r"[\n;]", re.sub(r"#.*", "", text)):
        if words := line.split():
            pairs = (word.split("=") for word in words[1:])
            stages.append(Stage(words[0], {k: v if k == "file" else quantity(v) for k, v in pairs}))
    return stages


def quantity(text: str) -> float:
    number, unit = re.fullmatch(r"([-+.\d]+)(.*)", text).groups()
    return float(number) * SCALE[unit.lower()]


def biquad(stage: Stage, rate: float) -> np.ndarray:
    """One second-order section, by the Audio EQ Cookbook's formulas."""
    w = 2 * np.pi * stage["freq"] / rate
    c, alpha = np.cos(w), np.sin(w) / (2 * stage["q"])
    g = 10 ** (stage.values.get("gain", 0) / 40)
    k, up, down = 2 * g**0.5 * alpha, g + 1, g - 1
    poles = [1 + alpha, -2 * c, 1 - alpha]
    row = {
        "lowpass": [(1 - c) / 2, 1 - c, (1 - c) / 2, *poles],
        "highpass": [(1 + c) / 2, -1 - c, (1 + c) / 2, *poles],
        "bandpass": [alpha, 0, -alpha, *poles],
        "notch": [1, -2 * c, 1, *poles],
        "allpass": [*poles[::-1], *poles],
        "peak": [1 + alpha * g, -2 * c, 1 - alpha * g, 1 + alpha / g, -2 * c, 1 - alpha / g],
        "lowshelf": [g * (up - down * c + k), 2 * g * (down - up * c), g * (up - down * c - k),
                     up + down * c + k, -2 * (down + up * c), up + down * c - k],
        "highshelf": [g * (up + down * c + k), -2 * g * (down + up * c), g * (up + down * c - k),
                      up - down * c + k, 2 * (down - up * c), up - down * c - k],
    }[stage.name]
    return np.array(row) / row[3]


def filtered(stages: list[Stage], audio: np.ndarray, rate: float) -> np.ndarray:
    return sosfilt([biquad(stage, rate) for stage in stages], audio.astype(np.float64), axis=0)


def error_db(got: np.ndarray, want: np.ndarray) -> float:
    """The RMS of the difference relative to the RMS of `want`; infinite if the shapes differ."""
    if got.shape != want.shape or not np.isfinite(got).all():
        return float("inf")
    return float(10 * np.log10(np.mean((got - want) ** 2) / np.mean(want**2) + 1e-30))


def music(seconds: float, rate: int = 48_000, channels: int = 2, seed: int = 1) -> np.ndarray:
    """Pink noise that swells twice a second, so that compressors have work to do."""
    frames = int(seconds * rate)
    spectrum = np.fft.rfft(np.random.default_rng(seed).standard_normal((frames, channels)), axis=0)
    spectrum /= np.sqrt(np.maximum(np.fft.rfftfreq(frames, 1 / rate), 20))[:, None]
    swell = 0.6 + 0.4 * np.sin(4 * np.pi * np.arange(frames) / rate)
    audio = np.fft.irfft(spectrum, frames, axis=0) * swell[:, None]
    return (0.25 * audio / np.abs(audio).max()).astype(np.float32)


def song(seconds: int, rate: int, seed: int = 1) -> np.ndarray:
    """Plucked chords across the stereo field, over quiet noise. It compresses about as music does."""
    random, audio = np.random.default_rng(seed), 0.03 * music(seconds, rate, seed=seed).astype(np.float64)
    time = np.arange(rate)[:, None] / rate
    for start in range(0, len(audio) - rate, rate // 4):
        pitch, pan = 55 * 2 ** (random.integers(48) / 12), random.uniform(0.2, 0.8)
        harmonics = np.arange(1, 17)
        partials = np.sin(2 * np.pi * pitch * harmonics * time) * np.exp(-(4 + harmonics) * time) / harmonics
        audio[start : start + rate] += 0.3 * partials.sum(axis=1, keepdims=True) * [pan, 1 - pan]
    return 0.9 * audio / np.abs(audio).max()


def tones(seconds: int, rate: int) -> np.ndarray:
    """The same stereo sound at any rate: sines up to 20.9 kHz, which fade in and out over a second."""
    time = np.arange(rate)[:, None] / rate
    second = sum(0.1 * np.sin(2 * np.pi * hz * time + [0, hz]) for hz in (53, 997, 4999, 11_003, 17_011, 20_903))
    audio, fade = np.tile(second, (seconds, 1)), np.sin(np.pi / 2 * time) ** 2
    audio[:rate] *= fade
    audio[-rate:] *= 1 - fade
    return audio
