//! Effects of SoX and ffmpeg that are flags or commands here.

use baton_language::signature::Answers;

/// Each answer, with the names that get it.
#[rustfmt::skip]
pub(super) const ANSWERS: Answers = &[
    ("use `baton render --reverse`", "reverse areverse"),
    ("use `baton render --tempo 1.25`; for note values in a rack, write `bpm 120`", "tempo atempo stretch"),
    ("use `baton render --speed 1.25`", "speed asetrate"),
    ("use `baton render --normalize -16LUFS`", "loudnorm"),
    ("use `baton render --normalize -1dB` for a peak, or `--normalize -16LUFS`", "norm normalize normalise"),
    ("use `baton render --start 10s`, with `--duration` or `--end`", "trim atrim"),
    ("use `baton render --pad 1s,2s`", "pad apad"),
    ("use `baton render --trim-silence`, or `--max-pause 1s`", "silence silenceremove vad"),
    ("use `baton render --rate 48k`", "rate resample aresample upsample downsample"),
    ("`baton render` dithers unasked; `--dither shaped` shapes the noise", "dither"),
    ("use `baton join --crossfade 1s`", "splice acrossfade concat"),
    ("use `baton info`", "stat stats astats ebur128 volumedetect"),
];
