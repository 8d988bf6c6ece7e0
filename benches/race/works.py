"""What is raced: each work's input, each tool's way to do it, and how its output is judged."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Callable

import numpy as np
from scipy.signal import correlate, fftconvolve
import soundfile as sf

import peers
from reference import RACKS, error_db, filtered, music, parse, song, tones

RATE = 48_000
CD_RATE = 44_100
# Long enough that ffmpeg's slow start is a small part of its time.
FILE_SECONDS = 300


@dataclass
class Work:
    """Each tool reads `source`, of `frames`, and writes its name and `suffix` beside it."""

    source: Path
    frames: int
    flags: list[object]  # for `baton render`
    peers: dict[str, peers.Render]
    judge: Callable[[np.ndarray], float] | None  # an output's error in dB, if only one is right
    suffix: str = ".wav"
    peer_judge: Callable[[np.ndarray], float] | None = None  # where a peer is allowed more


def through_rack(folder: Path, audio: np.ndarray, text: str, judge: Callable | None) -> Work:
    source, rack = folder / "in.wav", folder / "work.rack"
    sf.write(source, audio, RATE, "FLOAT")
    rack.write_text(text)
    renders = {p.__name__: p(parse(text), source, folder / f"{p.__name__}.wav") for p in peers.ALL}
    return Work(source, len(audio), ["-r", rack, "--tail", "none"], renders, judge)


def against(want: np.ndarray) -> Callable[[np.ndarray], float]:
    """CamillaDSP pads its last chunk, so what follows the end is not judged."""
    return lambda got: error_db(got[: len(want)], want)


def filters(text: str, seconds: int, channels: int, folder: Path) -> Work:
    audio = music(seconds, channels=channels)
    return through_rack(folder, audio, text, against(filtered(parse(text), audio, RATE)))


def bands(count: int) -> str:
    centres = np.geomspace(20, 20_000, count)
    return "".join(f"peak freq={f:.1f}Hz gain={3 * (-1) ** n}dB q=4.3\n" for n, f in enumerate(centres))


def dynamics(name: str, seconds: int, folder: Path) -> Work:
    return through_rack(folder, music(seconds), (RACKS / f"{name}.rack").read_text(), None)


def copy(folder: Path) -> Work:
    audio = np.tile(music(30), (FILE_SECONDS // 30, 1))
    return through_rack(folder, audio, "", against(audio))


def convolve(folder: Path) -> Work:
    audio, fade = music(120), 10 ** (-np.arange(3 * RATE) / RATE)[:, None]
    response = (0.005 * fade * np.random.default_rng(2).standard_normal((3 * RATE, 2))).astype(np.float32)
    sf.write(folder / "hall.wav", response, RATE, "FLOAT")
    want = fftconvolve(audio.astype(np.float64), response.astype(np.float64), axes=0)[: len(audio)]

    def by_shape(got: np.ndarray) -> float:  # pedalboard normalises a response
        got = got[: len(want)]
        return error_db(got * np.vdot(got, want) / np.vdot(got, got), want)

    work = through_rack(folder, audio, f"convolve file={folder / 'hall.wav'}", partial(error_db, want=want))
    return replace(work, peer_judge=by_shape)


def converters(source: Path, suffix: str, ffmpeg: str, sox: str, sox_effect: str = "") -> dict[str, peers.Render]:
    """The two peers that convert files, each with these options for its output."""
    target = lambda name: source.with_name(name + suffix)
    return {
        "ffmpeg": peers.command("ffmpeg", "-v", "error", "-y", "-i", source, *ffmpeg.split(), target("ffmpeg")),
        "sox": peers.command("sox", source, *sox.split(), target("sox"), *sox_effect.split()),
    }


def album(folder: Path, suffix: str = ".wav", options: str = "") -> tuple[Path, np.ndarray]:
    """16-bit stereo at 44.1 kHz, as ffmpeg stores it, and the samples that went in."""
    steps = np.tile(np.round(song(30, CD_RATE) * 2**15).astype(np.int16), (FILE_SECONDS // 30, 1))
    plain, source = folder / "plain.wav", folder / f"in{suffix}"
    sf.write(plain, steps, CD_RATE, "PCM_16")
    peers.command("ffmpeg", "-v", "error", "-i", plain, *options.split(), source)()
    return source, steps / 2**15


def mp3_in(folder: Path) -> Work:
    source, _ = album(folder, ".mp3", "-b:a 192k -compression_level 7")
    want = sf.read(source)[0]  # by mpg123, which none of the runners uses

    def aligned(got: np.ndarray) -> float:  # SoX leaves the encoder's delay in, and drops a last frame
        lag = int(correlate(got[: CD_RATE + 4096, 0], want[:CD_RATE, 0], "valid").argmax())
        return against(want[:-4096])(got[lag:])

    renders = converters(source, ".wav", "-c:a pcm_f32le", "-e float -b 32")
    return Work(source, len(want), ["--format", "f32"], renders, partial(error_db, want=want), peer_judge=aligned)


def flac_in(folder: Path) -> Work:
    source, want = album(folder, ".flac")
    return Work(source, len(want), [], converters(source, ".wav", "", ""), partial(error_db, want=want))


def flac_out(folder: Path) -> Work:
    """The peers are at level 5, the default of ffmpeg and of libFLAC. SoX's own, 8, is slower."""
    source, want = album(folder)
    renders = converters(source, ".flac", "-compression_level 5", "-C 5")
    return Work(source, len(want), [], renders, partial(error_db, want=want), ".flac")


def rate(start: int, folder: Path) -> Work:
    """Each peer has its cheapest setting that is flat to 95% of Nyquist and right to −120 dB, as baton is."""
    source = folder / "in.wav"
    sf.write(source, tones(FILE_SECONDS, start), start, "FLOAT")
    soxr = f"-af aresample={RATE}:resampler=soxr:precision=20:cutoff=0.95:cheby=1 -c:a pcm_f32le"
    renders = converters(source, ".wav", soxr, "", f"rate -h -f -t -B 95 {RATE}")
    judge = partial(error_db, want=tones(FILE_SECONDS, RATE))
    return Work(source, FILE_SECONDS * start, ["--rate", RATE], renders, judge)


def chore(flags: list[str], ffmpeg: str | None, sox_effect: str | None, suffix: str, folder: Path) -> Work:
    """A job that each tool does by its own method, so that no one output is right."""
    source, want = album(folder)
    renders = converters(source, suffix, ffmpeg or "", "", sox_effect or "")
    given = {"ffmpeg": ffmpeg, "sox": sox_effect}
    return Work(source, len(want), flags, {name: renders[name] for name in given if given[name]}, None, suffix)


def lv2(name: str, values: dict[str, float], channels: int, folder: Path) -> Work:
    """One of swh-lv2's plug-ins in each host, judged against ffmpeg's output."""
    source, uri = folder / "in.wav", f"http://plugin.org.uk/swh-plugins/{name}"
    sf.write(source, np.tile(music(30, channels=channels), (FILE_SECONDS // 30, 1)), RATE, "FLOAT")
    pairs = [f"{key}={value}" for key, value in values.items()]
    chain = "lv2=p='{}':c={}".format(uri.replace(":", "\\:"), "|".join(pairs))
    ffmpeg = converters(source, ".wav", f"-af {chain} -c:a pcm_f32le", "")["ffmpeg"]
    ffmpeg()
    want = sf.read(folder / "ffmpeg.wav", always_2d=True)[0]
    flags = ["-e", " ".join(["plugin", uri, *pairs]), "--tail", "none"]
    return Work(source, len(want), flags, {"ffmpeg": ffmpeg}, against(want))


NOTCHES = " ".join(f"bandreject {50 * harmonic} 30q" for harmonic in range(1, 9))

WORKS: dict[str, Callable[[Path], Work]] = {
    "eq512": partial(filters, (RACKS / "eq512.rack").read_text(), 10, 2),
    "rack512": partial(dynamics, "rack512", 10),
    "strip": partial(dynamics, "strip", 120),
    "convolve": convolve,
    "copy": copy,
    "mono31": partial(filters, bands(31), 60, 1),
    "six100": partial(filters, bands(100), 5, 6),
    "mp3-in": mp3_in,
    "flac-in": flac_in,
    "flac-out": flac_out,
    "rate": partial(rate, CD_RATE),
    "odd-rate": partial(rate, CD_RATE + 1),
    "mp3-out": partial(chore, [], "-b:a 192k", None, ".mp3"),
    "opus-out": partial(chore, [], "-b:a 128k", None, ".opus"),
    "vorbis-out": partial(chore, [], "-q 5", None, ".ogg"),
    "denoise": partial(chore, ["-e", "denoise"], "-af afftdn", None, ".wav"),
    "dehum": partial(chore, ["-e", "dehum"], None, NOTCHES, ".wav"),
    "leveller": partial(chore, ["-e", "leveller"], "-af speechnorm", None, ".wav"),
    "sinc": partial(chore, ["-e", "sinc 1k"], None, "sinc -a 120 -t 100 -1k", ".wav"),
    "shaped": partial(chore, ["-e", "gain -1", "--dither", "shaped"], None, "gain -1 dither -s", ".wav"),
    "lv2-amp": partial(lv2, "amp", {"gain": -6}, 1),
    "lv2-sc4": partial(lv2, "sc4", {"threshold": -25, "ratio": 4}, 2),
    "lv2-gverb": partial(lv2, "gverb", {"revtime": 2}, 1),
    "tempo": partial(chore, ["--tempo", "1.25"], "-af atempo=1.25", "tempo 1.25", ".wav"),
}
