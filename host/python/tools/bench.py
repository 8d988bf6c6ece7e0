"""Races the package against pedalboard, in one process: `python tools/bench.py`.

Sides take turns, and the median of each counts. All but `batch` run on one core.
"""

import os
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pedalboard as pb

import baton_audio as baton

RATE, ROUNDS = 48_000, 15
RANDOM = np.random.default_rng(0)
CLIPS = [0.1 * RANDOM.standard_normal((2, 2 * RATE), np.float32) for _ in range(32)]
VALUES = [tuple(map(float, RANDOM.uniform([40, -6, -30], [200, 6, -12]))) for _ in CLIPS]

_text = (Path(__file__).parents[3] / "racks/bench/strip.rack").read_text()
STRIP = baton.Rack(re.sub(r"(?m)^(highpass|lowshelf|compressor)", r"\1: \1", _text))
SETTINGS = [
    {"highpass.freq": freq, "lowshelf.gain": gain, "compressor.threshold": threshold}
    for freq, gain, threshold in VALUES
]
BOARD: Any = pb.Pedalboard(
    [
        pb.HighpassFilter(80),
        pb.LowShelfFilter(200, -2),
        pb.PeakFilter(450, -3, 1.4),
        pb.PeakFilter(3000, 2.5, 0.9),
        pb.HighShelfFilter(10_000, 2),
        pb.Compressor(-24, 3, 10, 120),
        pb.Reverb(wet_level=0.2 / 3, dry_level=0.4),
        pb.Limiter(-1),
    ]
)


def race(name: str, count: int, ours: Callable[[], object], theirs: Callable[[], object]) -> None:
    """Print each side's time for one of `count` calls, and their ratio."""
    times: list[list[float]] = [[], []]
    for _ in range(ROUNDS):
        for side, work in zip(times, (ours, theirs), strict=True):
            start = time.perf_counter()
            result = work()
            side.append((time.perf_counter() - start) / count * 1e6)
            del result
    first, second = map(statistics.median, times)
    print(f"{name:40} {first:9.1f} µs {second:9.1f} µs {second / first:5.2f}×")


def repeat(work: Callable[[Any], object], inputs: list[Any]) -> Callable[[], None]:
    """Give what runs `work` on each input, and keeps no result."""

    def run() -> None:
        for each in inputs:
            work(each)

    return run


def their_strip(index: int) -> object:
    """Give pedalboard's stages a clip's values, and run the clip."""
    BOARD[0].cutoff_frequency_hz, BOARD[1].gain_db, BOARD[5].threshold_db = VALUES[index]
    return BOARD(CLIPS[index], RATE)


def our_strip(index: int) -> object:
    """The same in baton."""
    return STRIP(CLIPS[index], RATE, tail="none", set=SETTINGS[index])


def resident_megabytes() -> float:
    """Give the memory that this process holds."""
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def main() -> None:
    """Run every race."""
    cores, indices = os.sched_getaffinity(0), list(range(len(CLIPS)))
    os.sched_setaffinity(0, [min(cores)])
    print(f"{'':40} {'baton':>12} {'pedalboard':>12}")
    race(
        "strip, 2 s, new values",
        len(CLIPS),
        *(repeat(f, indices) for f in (our_strip, their_strip)),
    )
    blocks = [np.ascontiguousarray(block) for block in np.split(CLIPS[0], 750, axis=1)]
    theirs = repeat(lambda block: BOARD(block, RATE, 128, False), blocks)
    race("strip, 128-frame blocks", len(blocks), repeat(STRIP.stream(RATE).process, blocks), theirs)
    gain, their_gain = baton.Rack("gain -6dB"), pb.Gain(-6)
    for name, clips in [
        ("2 s", CLIPS),
        ("1 s of mono at 16 kHz", [it[0, :16_000] for it in CLIPS]),
    ]:
        ours, theirs = (repeat(lambda it, f=f: f(it, RATE), clips) for f in (gain, their_gain))  # type: ignore[misc]
        race(f"gain, {name}", len(clips), ours, theirs)

    os.sched_setaffinity(0, sorted(cores)[:2])
    print(f"{'':40} {'two jobs':>12} {'one job':>12}")

    def batch(jobs: int) -> Callable[[], object]:
        return lambda: STRIP.batch(4 * CLIPS, RATE, tail="none", set=4 * SETTINGS, jobs=jobs)

    race("batch of strips", 4 * len(CLIPS), batch(2), batch(1))

    held = []
    for call in range(100_000):
        STRIP(CLIPS[0][:, :256], RATE, tail="none", set={"highpass.freq": 40 + call / 1000})
        if call in (999, 99_999):
            held.append(resident_megabytes())
    print("resident after 1,000 and 100,000 calls: {:.1f} and {:.1f} MB".format(*held))


if __name__ == "__main__":
    main()
