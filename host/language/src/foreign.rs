//! What SoX, ffmpeg and others call the things that a rack does.

/// Answers for names from other tools, each with the names that get it.
pub type Answers = &'static [(&'static str, &'static str)];

/// Effects, with their other names.
pub(crate) const SYNONYMS: Answers = &[
    ("gain", "vol volume amplify"),
    ("peak", "equalizer equaliser bell anequalizer"),
    ("lowshelf", "bass"),
    ("highshelf", "treble"),
    ("lowpass", "lpf highcut"),
    ("highpass", "hpf lowcut"),
    ("bandpass", "band"),
    ("notch", "bandreject bandstop"),
    ("dcblock", "dcshift"),
    ("graphic", "superequalizer"),
    ("curve", "firequalizer"),
    ("compressor", "compand acompressor"),
    ("limiter", "alimiter"),
    ("gate", "agate"),
    ("leveller", "leveler dynaudnorm speechnorm"),
    ("denoise", "noisered noiseprof afftdn anlmdn arnndn afwtdn"),
    ("delay", "echo echos aecho adelay"),
    ("phaser", "aphaser"),
    ("pitch", "bend rubberband"),
    ("saturate", "overdrive distortion"),
    ("clip", "asoftclip"),
    ("bitcrush", "acrusher"),
    ("convolve", "fir afir ir"),
    ("matrix", "remix mixer channelmap"),
    ("width", "extrastereo stereowiden"),
    ("crossfeed", "bs2b earwax"),
    ("fade", "afade"),
    ("add", "amix mix"),
    ("plugin", "lv2 ladspa clap vst"),
];

/// Answers that take more than a name.
pub(crate) const RECIPES: Answers = &[
    ("write `matrix mono`", "mono"),
    ("write `matrix stereo`", "stereo"),
    ("write `matrix swap`", "swap"),
    (
        "write `multiband` with a `compressor` for each band",
        "mcompand",
    ),
    (
        "write `compressor key=TAP`, or `compressor keyfile=FILE`",
        "sidechaincompress",
    ),
];
