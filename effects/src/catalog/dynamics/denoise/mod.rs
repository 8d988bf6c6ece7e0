//! Lowers steady noise, by a gain for each bin of a short-time spectrum.
//!
//! [`floor`] tracks what lies under everything else, and [`evidence`] says how much of that has
//! shown itself to be noise. Nothing here fuses a multiplication or sums across a vector, so every
//! SIMD level makes the same decisions.

mod evidence;
mod floor;

use std::ops::Range;

use baton_engine::{Controls, Stage};

use self::evidence::{BANDS, Evidence};
use self::floor::{Floor, GROUP, Group, TINY};
use super::range;
use crate::dsp::fourier::real::Spectrum;
use crate::dsp::resources::FirstReset;
use crate::dsp::schedule::Task;
use crate::dsp::simd::{Kernels, vectorised};
use crate::dsp::stft::{self, Framing, Spectral};
use crate::dsp::units::db_to_gain;
use crate::spec::{Category, EffectSpec, Problem, Setup, params};

pub(crate) static DENOISE: EffectSpec = EffectSpec::new(
    "denoise",
    Category::Dynamics,
    "Lowers steady noise, such as hiss or a fan",
    build,
)
.with_details(
    "It learns the noise as it plays, from about 0.3 s of it, and needs no pause to start from. \
     Only what is steady, smooth and random counts, so held notes and clean recordings pass; \
     steady rain or applause does not. Hum goes with the hiss around it, but loud hum needs \
     `dehum` first. All channels share their gains, which keeps the stereo image. The latency is \
     about 32 ms. Put it before anything that moves the level.",
)
.with_example("denoise")
.with_params(PARAMS);

params! {
    const PARAMS, enum Live;
    range(-24.0) => Range,
}

/// The window. Every count of bins or of frames here is for about 31 Hz or 8 ms each.
const WINDOW_SECONDS: f64 = 0.032;
/// After silence, the frames whose windows still hold some of it.
const PARTIAL_FRAMES: u32 = 4;
/// The last frame's share in a bin's ratio of signal to noise (Ephraim and Malah's
/// decision-directed estimate).
const MEMORY: f32 = 0.82;
/// A neighbourhood's power against the noise's, from where it is shut to where it is open. A lone
/// bin that flares up among noise therefore stays shut, and makes no tone.
const PRESENCE: Range<f32> = 1.05..2.0;

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    let wanted = (WINDOW_SECONDS * setup.rate()) as usize;
    let sizes = (7..15).flat_map(|power| [2 << power, 3 << power]);
    let size = sizes.min_by_key(|size: &usize| size.abs_diff(wanted));
    let framing = Framing::new(size.expect("there are sizes"), |length| length);
    let (bins, channels) = (framing.size / 2 + 1, setup.format().channels);
    let groups = bins.div_ceil(GROUP);
    let denoiser = Denoiser {
        kernels: setup.kernels(),
        groups,
        spectra: setup.buffer(2 * channels * groups)?,
        floor: Floor::new(setup.resources, bins)?,
        evidence: Evidence::new(setup.resources, groups)?,
        signal: setup.buffer(groups)?,
        gains: setup.buffer(groups)?,
        least_gain: 1.0,
        has_drafted: false,
        learns: false,
        has_sound: false,
        sounding: 0,
        first_reset: FirstReset::default(),
    };
    Ok(stft::stage(setup.resources, framing, denoiser)?
        .with_param_latency(Live::Range.index(), framing.length / 2))
}

/// Most count in groups of bins.
#[derive(Clone, Copy)]
enum Step {
    Measure,
    Begin,
    Track,
    /// Counts in bands.
    Listen,
    Judge,
    Weigh,
    Apply(usize),
}

struct Denoiser {
    kernels: Kernels,
    groups: usize,
    /// Two rows for each channel.
    spectra: Box<[Group]>,
    floor: Floor,
    evidence: Evidence,
    /// What was kept of each bin's power in the last frame, against the noise's.
    signal: Box<[Group]>,
    gains: Box<[Group]>,
    least_gain: f32,
    has_drafted: bool,
    /// Whether this frame is studied. A draft is not, and takes the last frame's gains.
    learns: bool,
    has_sound: bool,
    /// The frames since the last silent one, counted no further than matters.
    sounding: u32,
    first_reset: FirstReset,
}

impl Denoiser {
    #[inline(always)]
    fn measure(&mut self, groups: Range<usize>) {
        for group in groups {
            let mut power = [0.0; GROUP];
            for row in self.spectra.chunks_exact(self.groups) {
                for (power, part) in power.iter_mut().zip(row[group]) {
                    *power += part * part;
                }
            }
            self.has_sound = self.has_sound || power.iter().any(|&power| power > TINY);
            self.floor.take(group, power);
        }
    }

    /// Silence is no sample of the noise, and what follows it may be another recording.
    fn begin_study(&mut self) {
        if !self.has_sound && self.sounding > PARTIAL_FRAMES {
            self.forget();
        }
        self.sounding = u32::from(self.has_sound) * (self.sounding + 1).min(PARTIAL_FRAMES + 1);
        self.learns = self.sounding > PARTIAL_FRAMES;
        if self.learns {
            self.floor.begin();
        }
    }

    #[inline(always)]
    fn weigh(&mut self, groups: Range<usize>) {
        for group in groups {
            let (power, floor, presence) = self.floor.read(group);
            let (most, mut signal) = (self.evidence.most_noise(group), self.signal[group]);
            let mut gains = [0.0; GROUP];
            for bin in 0..GROUP {
                let per_noise = (lesser(floor[bin], most[bin]) + TINY).recip();
                let heard = lesser(power[bin] * per_noise, 1e9);
                let ratio = MEMORY * signal[bin] + (1.0 - MEMORY) * greater(heard - 1.0, 0.0);
                let wiener = ratio / (1.0 + ratio);
                signal[bin] = wiener * wiener * heard;
                let around = presence[bin] * floor[bin] * per_noise - PRESENCE.start;
                let open = lesser(around * (PRESENCE.end - PRESENCE.start).recip(), 1.0);
                gains[bin] = greater(wiener * open, self.least_gain);
            }
            (self.signal[group], self.gains[group]) = (signal, gains);
        }
    }

    #[inline(always)]
    fn apply(&mut self, channel: usize, groups: Range<usize>) {
        for row in [2 * channel, 2 * channel + 1] {
            let parts = self.spectra[row * self.groups..][groups.clone()].as_flattened_mut();
            for (part, gain) in parts
                .iter_mut()
                .zip(self.gains[groups.clone()].as_flattened())
            {
                *part *= gain;
            }
        }
    }

    fn forget(&mut self) {
        self.floor.restart();
        self.evidence.reset();
        self.signal.fill([0.0; GROUP]);
        self.gains.fill([1.0; GROUP]);
    }
}

/// `min` and `max` as single instructions. Both give `b` if `a` is NaN.
#[inline(always)]
fn lesser(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

#[inline(always)]
fn greater(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

impl Spectral for Denoiser {
    type Step = Step;

    fn tasks(&self) -> Vec<Task<Step>> {
        let (groups, channels) = (0..self.groups, self.spectra.len() / (2 * self.groups));
        let vectors = (GROUP / self.kernels.f32_lanes()) as f64;
        let mut tasks = vec![
            Task::new(
                Step::Measure,
                groups.clone(),
                vectors * (6 + 2 * channels) as f64,
            ),
            Task::new(Step::Begin, 0..1, 60.0),
            Task::new(Step::Track, groups.clone(), vectors * 50.0),
            Task::new(Step::Listen, 0..BANDS, vectors * (30 + 4 * channels) as f64),
            Task::new(Step::Judge, 0..1, 100.0),
            Task::new(Step::Weigh, groups.clone(), vectors * 20.0),
        ];
        let apply = |channel| Task::new(Step::Apply(channel), groups.clone(), vectors * 2.0);
        tasks.extend((0..channels).map(apply));
        tasks
    }

    fn begin(&mut self, controls: &Controls, position: u64) {
        (self.learns, self.has_drafted, self.has_sound) = (self.has_drafted, true, false);
        self.least_gain = db_to_gain(-controls.at(Live::Range.index(), position).abs()) as f32;
    }

    fn input(&mut self, channel: usize) -> Spectrum<'_> {
        let (re, im) = self.spectra[2 * channel * self.groups..].split_at_mut(self.groups);
        [re.as_flattened_mut(), im[..self.groups].as_flattened_mut()]
    }

    #[inline(never)]
    fn work(&mut self, step: Step, units: Range<usize>) {
        let kernels = self.kernels;
        match step {
            Step::Apply(channel) => vectorised!(kernels, _simd => self.apply(channel, units)),
            _ if !self.learns => {}
            Step::Measure => vectorised!(kernels, _simd => self.measure(units)),
            Step::Begin => self.begin_study(),
            Step::Track => vectorised!(kernels, _simd => self.floor.track(units)),
            Step::Listen => vectorised!(kernels, _simd => {
                self.evidence.listen(units, &self.floor, &self.spectra);
            }),
            Step::Judge => self.evidence.judge(&mut self.floor),
            Step::Weigh => vectorised!(kernels, _simd => self.weigh(units)),
        }
    }

    fn output(&mut self, channel: usize) -> Spectrum<'_> {
        self.input(channel)
    }

    fn commit(&mut self) {
        self.has_drafted = false;
    }

    fn reset(&mut self) {
        if self.first_reset.take() {
            self.spectra.fill([0.0; GROUP]);
            self.floor.touch();
        }
        self.forget();
        (self.has_drafted, self.sounding) = (false, 0);
    }
}
