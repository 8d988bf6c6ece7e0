//! Takes mains hum away, by subtracting the steady sines that it is made of.
//!
//! The stream is cut into short chunks. Each chunk's hum is made before it comes, and what is left
//! of it is measured once it has gone. [`lines`] learns from those measures. Nothing here fuses a
//! multiplication or sums across a vector, so every SIMD level makes the same decisions.

mod lines;
mod mains;

use std::array::from_fn;
use std::f64::consts::TAU;

use baton_engine::{Block, Effect, Error, Stage};
use realfft::num_complex::{Complex32, Complex64};

use self::lines::{LINES, Lines, PERIODS, Row, Series};
use self::mains::Mains;
use crate::dsp::simd::{Kernels, vectorised};
use crate::dsp::units::pace;
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, params};

pub(crate) static DEHUM: EffectSpec = EffectSpec::new(
    "dehum",
    Category::Filter,
    "Removes mains hum and its harmonics",
    build,
)
.with_details(
    "It learns each harmonic's level and phase, mostly in pauses, follows the mains as it drifts, \
     and subtracts them. So it cuts no notches, adds no latency, and leaves audio without hum \
     alone. It takes about 0.3 s in a pause, and several seconds under loud music. A low note that \
     is held within 0.5 Hz of a harmonic counts as hum. Put it before anything that moves the level.",
)
.with_example("dehum")
.with_params(PARAMS);

params! {
    const PARAMS;
    ParamSpec::hz("freq", "the mains, whose first 64 harmonics go; by default both 50 and 60 Hz, up to 1.9 kHz", 40.0, 130.0).optional(),
}

/// So few frames that the mains' drift does not show within them.
const CHUNK: usize = 32;
/// The time in which what is subtracted follows what is learnt.
const GLIDE_MS: f64 = 10.0;
/// Input with less than this share of the hum's energy shows that the hum has stopped.
const GONE: f32 = 0.1;

struct Dehum {
    kernels: Kernels,
    series: Series,
    waves: Box<Waves>,
    channels: Box<[Channel]>,
    glide: f32,
    chunks_in_period: usize,
    mains: Mains,
    /// Frames since the last measure.
    elapsed: usize,
}

struct Waves {
    /// Each line's cosine and sine about a chunk's middle.
    by_line: [[[f32; CHUNK]; 2]; LINES],
    /// The same frame by frame, conjugated, and scaled to give amplitudes.
    by_frame: [Row; CHUNK],
    /// Each line's phase at this chunk's middle, and its turn to the next.
    phases: Row,
    turns: Row,
}

#[derive(Clone)]
struct Channel {
    lines: Lines,
    /// The amplitudes that are being subtracted, and their waveform in this chunk.
    applied: Row,
    hum: [f32; CHUNK],
    left: [f32; CHUNK],
    /// The amplitudes that this chunk has left, and the sum of the input's over this period.
    found: Row,
    sums: Row,
    /// The input's energy in this period, and the hum's.
    energies: [f32; 2],
}

impl Channel {
    const EMPTY: Self = Self {
        lines: Lines::UNKNOWN,
        applied: [Complex32::ZERO; LINES],
        hum: [0.0; CHUNK],
        left: [0.0; CHUNK],
        found: [Complex32::ZERO; LINES],
        sums: [Complex32::ZERO; LINES],
        energies: [0.0; 2],
    };

    /// Measures the chunk that has gone.
    #[inline(always)]
    fn analyse(&mut self, waves: &Waves) {
        self.found.fill(Complex32::ZERO);
        for (group, found) in self.found.as_chunks_mut::<32>().0.iter_mut().enumerate() {
            let mut sums = *found;
            for (row, &sample) in waves.by_frame.iter().zip(&self.left) {
                for (sum, wave) in sums.iter_mut().zip(&row.as_chunks::<32>().0[group]) {
                    *sum += wave * sample;
                }
            }
            *found = sums;
        }
        for line in 0..LINES {
            self.sums[line] += self.applied[line] + self.found[line] * waves.phases[line].conj();
        }
        for (left, hum) in self.left.iter().zip(&self.hum) {
            self.energies[0] += (left + hum) * (left + hum);
            self.energies[1] += hum * hum;
        }
    }

    /// Makes the next chunk's hum.
    #[inline(always)]
    fn synthesise(&mut self, waves: &Waves, glide: f32) {
        for (applied, goal) in self.applied.iter_mut().zip(self.lines.hum()) {
            *applied += (goal - *applied) * glide;
        }
        let mut hum = [0.0; CHUNK];
        for ((applied, phase), [cos, sin]) in
            self.applied.iter().zip(&waves.phases).zip(&waves.by_line)
        {
            if applied.norm_sqr() > 1e-20 {
                let amplitude = applied * phase;
                for frame in 0..CHUNK {
                    hum[frame] += amplitude.re * cos[frame] - amplitude.im * sin[frame];
                }
            }
        }
        self.hum = hum;
    }
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    let (rate, channels) = (setup.rate(), setup.format().channels);
    setup.reserve(size_of::<Waves>() + channels * size_of::<Channel>())?;
    let series = Series::new(setup.optional_number("freq"));
    let step = TAU * series.base_hz / rate;
    let wave = |line: usize, frame: usize| {
        let angle = step * series.numbers[line];
        // A line too near half the rate would meet its own image.
        let level = f32::from(angle < 0.45 * TAU);
        level * cis(angle * (frame as f64 - (CHUNK - 1) as f64 / 2.0))
    };
    let waves = Box::new(Waves {
        by_line: from_fn(|line| {
            [
                from_fn(|frame| wave(line, frame).re),
                from_fn(|frame| wave(line, frame).im),
            ]
        }),
        by_frame: from_fn(|frame| from_fn(|line| wave(line, frame).conj() * (2.0 / CHUNK as f32))),
        phases: [Complex32::ONE; LINES],
        turns: [Complex32::ONE; LINES],
    });
    let chunks_in_period = (series.period_seconds * rate / CHUNK as f64).round() as usize;
    Ok(Stage::effect(Dehum {
        kernels: setup.kernels(),
        waves,
        channels: vec![Channel::EMPTY; channels].into(),
        glide: pace(GLIDE_MS, rate / CHUNK as f64) as f32,
        chunks_in_period,
        mains: Mains::new(step * (PERIODS * chunks_in_period * CHUNK) as f64),
        elapsed: 0,
        series,
    }))
}

fn cis(angle: f64) -> Complex32 {
    let Complex64 { re, im } = Complex64::cis(angle);
    Complex32::new(re as f32, im as f32)
}

impl Dehum {
    fn chunks_in_measure(&self) -> usize {
        PERIODS * self.chunks_in_period
    }

    #[inline(never)]
    fn end_chunk(&mut self) {
        let waves = &mut *self.waves;
        vectorised!(self.kernels, _simd => {
            for channel in &mut self.channels {
                channel.analyse(waves);
            }
            for (phase, turn) in waves.phases.iter_mut().zip(&waves.turns) {
                *phase *= turn;
            }
        });
        if self.elapsed.is_multiple_of(self.chunks_in_period * CHUNK) {
            self.end_period();
        }
        vectorised!(self.kernels, _simd => for channel in &mut self.channels {
            channel.synthesise(&self.waves, self.glide);
        });
    }

    #[inline(never)]
    fn end_period(&mut self) {
        for channel in &mut self.channels {
            let [input, hum] = std::mem::take(&mut channel.energies);
            if input <= GONE * hum {
                channel.lines.forget();
                channel.applied.fill(Complex32::ZERO);
            } else {
                channel.lines.hear(&channel.sums, self.chunks_in_period);
            }
            channel.sums.fill(Complex32::ZERO);
        }
        if self.elapsed == self.chunks_in_measure() * CHUNK {
            self.end_measure();
        }
    }

    #[inline(never)]
    fn end_measure(&mut self) {
        let votes = self
            .channels
            .iter()
            .map(|channel| channel.lines.vote(&self.series));
        let shift = self
            .mains
            .advance(votes.fold([0.0; 2], |a, b| [a[0] + b[0], a[1] + b[1]]));
        for (line, number) in self.series.numbers.iter().enumerate() {
            let back = cis(-shift * number);
            for channel in &mut self.channels {
                channel.applied[line] *= back;
                channel.lines.turn(line, back);
            }
        }
        for channel in &mut self.channels {
            channel.lines.learn(&self.series);
        }
        self.begin_measure();
    }

    #[inline(never)]
    fn begin_measure(&mut self) {
        let [phase, span] = self.mains.course();
        let step = span / self.chunks_in_measure() as f64;
        for (line, number) in self.series.numbers.iter().enumerate() {
            self.waves.phases[line] = cis(phase * number);
            self.waves.turns[line] = cis(step * number);
        }
        self.elapsed = 0;
    }
}

impl Effect for Dehum {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        let mut done = 0;
        while done < block.frames() {
            let offset = self.elapsed % CHUNK;
            let frames = (CHUNK - offset).min(block.frames() - done);
            for (samples, channel) in block.channels_mut().zip(&mut self.channels) {
                let chunk = channel.hum[offset..]
                    .iter()
                    .zip(&mut channel.left[offset..]);
                for (sample, (hum, left)) in samples[done..][..frames].iter_mut().zip(chunk) {
                    *sample -= hum;
                    *left = *sample;
                }
            }
            (done, self.elapsed) = (done + frames, self.elapsed + frames);
            if offset + frames == CHUNK {
                self.end_chunk();
            }
        }
        Ok(())
    }

    fn reset(&mut self) {
        for channel in &mut self.channels {
            channel.lines.forget();
            channel.applied.fill(Complex32::ZERO);
            channel.sums.fill(Complex32::ZERO);
            (channel.hum, channel.energies) = ([0.0; CHUNK], [0.0; 2]);
        }
        self.mains.reset();
        self.begin_measure();
    }
}
