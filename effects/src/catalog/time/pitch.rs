//! A change of pitch at the same speed.

use baton_engine::Stage;

use super::peak_shifter::PeakShifter;
use super::stretch_shifter;
use crate::dsp::stft::{self, Framing};
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, params};

pub(crate) static PITCH: EffectSpec = EffectSpec::new(
    "pitch",
    Category::Time,
    "Shifts the pitch and keeps the speed",
    build,
)
.with_details(
    "A phase vocoder moves each spectral peak with its surroundings (Laroche and Dolson's \
     method), so it takes chords and full mixes. All channels move together, which keeps the \
     stereo image. Attacks soften. A longer window suits bass and dense chords, a shorter one \
     speech and drums. `quality=high` takes them all at once: it stretches the sound and resamples \
     it, chooses among windows of 2/3, 4/3 and 8/3 of `window` for each band, and moves each hit \
     whole. Its latency is about 3.2 windows. `formants=keep` leaves the spectrum's envelope where \
     it is, so that a voice keeps its character. Peaks are picked, so the least \
     change in its input, such as an earlier stage's rounding at another block size, can change \
     the phases of its output.",
)
.with_example("pitch shift=+7st")
.with_params(PARAMS);

params! {
    const PARAMS, enum Live;
    ParamSpec::semitones("shift", "the interval", -24.0, 24.0) => Shift,
    ParamSpec::ms("window", "the span analysed, which sets the latency", 10.0, 200.0).or(60.0).fixed(),
    ParamSpec::mix(100.0),
    ParamSpec::choice("quality", "`high` keeps bass clean and attacks sharp, for more latency", &["normal", "high"]),
    ParamSpec::choice("formants", "whether a voice's resonances move too", &["shift", "keep"]),
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    let window = (setup.number("window") * setup.rate() / 1000.0) as usize;
    let (resources, shift) = (setup.resources, Live::Shift.index());
    let keeps_formants = setup.choice("formants") == "keep";
    if setup.choice("quality") == "high" {
        return Ok(stretch_shifter::stage(
            resources,
            window / 6,
            shift,
            keeps_formants,
        )?);
    }
    // The padding makes the spectrum smooth enough to be read between its bins. The size decides
    // which peaks are picked, so it is part of the sound.
    let pad = |length: usize| 9 * (length * 7 / 5).div_ceil(9).next_power_of_two().max(64);
    let framing = Framing::new(window, pad);
    let shifter = PeakShifter::new(resources, framing, shift, keeps_formants)?;
    // A shift applies to the whole of a window, whose middle is this old.
    Ok(stft::stage(resources, framing, shifter)?.with_param_latency(shift, framing.length / 2))
}
