//! A stereo feedback delay network, after Jot and Chaigne, modulated through its feedback matrix
//! as Schlecht and Habets propose ("Time-varying feedback matrices in feedback delay networks").
//!
//! ```text
//! in → pre-delay → 4 all-passes → 16 lines → damping → rotations → Hadamard ─┬→ out
//!                                    ↑───────────────────────────────────────┘
//! ```
//!
//! Every delay is longer than a vector, so a whole vector of frames goes through at once.

use std::array::from_fn;
use std::f64::consts::TAU;

use fearless_simd::prelude::*;

use super::memory::{CELL, Layout, Memory, Ring, Tap};
use crate::dsp::simd::{settle, unrolled};
use crate::dsp::units::db_to_octaves;
use crate::spec::{Problem, Setup};

const LINES: usize = 16;
const PAIRS: usize = LINES / 2;

/// Irregular steps keep echoes from coinciding. Neighbours, which turn together, are far apart.
const LINE_MS: [f64; LINES] = [
    17.3, 36.7, 41.9, 19.1, 21.7, 46.3, 50.1, 23.3, 26.9, 55.7, 61.3, 28.7, 31.1, 66.1, 72.7, 34.3,
];
const DIFFUSER_MS: [[f64; 4]; 2] = [[1.37, 3.11, 5.89, 10.3], [1.61, 2.71, 6.67, 9.43]];
const DIFFUSION: [f64; 4] = [0.72, 0.7, 0.62, 0.58];
/// How fast each pair of lines turns at full modulation.
const TURN_HZ: [f64; PAIRS] = [0.62, -0.86, 1.06, -0.74, 1.34, -1.18, 1.46, -0.94];
/// Which lines take their side's input inverted.
const INVERTED: u16 = 0b1011_0001_1101_0010;
/// Which rows of the matrix are the outputs.
const OUTPUT_ROWS: [usize; 2] = [6, 13];
/// Damping may shorten the decay at this frequency by no more than this share.
const MID_BAND: (f64, f64) = (1000.0, 0.05);
const PREDELAY_FADE_SECONDS: f64 = 0.03;

#[derive(Clone, Copy)]
pub(super) struct Settings {
    pub(super) rate: f64,
    pub(super) decay_seconds: f64,
    pub(super) predelay_seconds: f64,
    /// These three are from 0 to 1.
    pub(super) damping: f64,
    pub(super) width: f64,
    pub(super) modulation: f64,
}

#[derive(Clone, Copy)]
struct Line {
    write: Tap,
    /// For a line, the earliest tap of its damping filter.
    read: Tap,
    frames: u32,
    /// For a diffuser its feedback; for a line the middle tap of its damping filter.
    gain: f32,
    outer_gain: f32,
}

/// Values that move in a straight line across each cell.
#[derive(Clone, Copy)]
struct Ramps<const N: usize> {
    start: [f32; N],
    change: [f32; N],
}

impl<const N: usize> Ramps<N> {
    const ZERO: Self = Self {
        start: [0.0; N],
        change: [0.0; N],
    };

    #[inline(always)]
    fn go(&mut self, from: &[f64; N], to: &[f64; N]) {
        for index in 0..N {
            (self.start[index], self.change[index]) =
                (from[index] as f32, (to[index] - from[index]) as f32);
        }
    }

    #[inline(always)]
    fn at<S: Simd>(&self, index: usize, progress: S::f32s) -> S::f32s {
        progress.mul_add(self.change[index], self.start[index])
    }
}

/// Fades from one tap to another, since moving a tap would bend the pitch.
#[derive(Clone, Copy, Default)]
struct Predelay {
    write: [Tap; 2],
    most: usize,
    from: usize,
    to: usize,
    wanted: usize,
    /// From 0 to 1, and how far it moves in a cell.
    faded: f64,
    pace: f64,
}

#[repr(C, align(64))] // A vector that straddles cache lines is slow to read back.
pub(super) struct Tank {
    /// For each side, the cell that is coming in and the one that is going out.
    input: [[f32; CELL]; 2],
    output: [[f32; CELL]; 2],
    /// Cosines, then sines, of each pair's angle, and of its turn in one cell.
    angles: [[f64; PAIRS]; 2],
    turns: [[f64; PAIRS]; 2],
    angle_ramps: [Ramps<PAIRS>; 2],
    memory: Memory,
    lines: [Line; LINES],
    diffusers: [[Line; 4]; 2],
    predelay: Predelay,
    /// The spacing of the damping filter's three taps, which keeps its response the same at any rate.
    spacing: usize,
    /// The input's gain, and each output's share of its own row and of the other.
    levels: [f64; 3],
    wanted_levels: [f64; 3],
    level_ramps: Ramps<3>,
    stereo: bool,
    /// What it was last tuned to.
    settings: Option<Settings>,
}

fn next_prime(from: usize) -> usize {
    let is_prime = |n: &usize| {
        (2..)
            .take_while(|d| d * d <= *n)
            .all(|d| !n.is_multiple_of(d))
    };
    (from..).find(is_prime).unwrap_or(from)
}

impl Tank {
    pub(super) fn new(
        setup: &mut Setup<'_>,
        pair: usize,
        size: f64,
        most_predelay: usize,
    ) -> Result<Self, Problem> {
        let rate = setup.rate();
        let spacing = ((rate / 44_100.0) as usize).max(1);
        // Each pair of channels gets a slightly different room, so that they do not correlate.
        let frames_per_ms = size * rate / 1000.0 * (1.0 + 0.11 * (0.618 * pair as f64).fract());
        let mut layout = Layout::default();
        let predelay = Predelay {
            write: from_fn(|_| layout.line(most_predelay)),
            most: most_predelay,
            ..Predelay::default()
        };
        let mut line = |ms: f64, reach: usize| {
            let frames = next_prime(((ms * frames_per_ms) as usize).max(CELL + spacing));
            let write = layout.line(frames + reach);
            Line {
                write,
                read: write.delayed(frames + reach),
                frames: frames as u32,
                gain: 0.0,
                outer_gain: 0.0,
            }
        };
        let diffusers = DIFFUSER_MS.map(|side| side.map(|ms| line(ms, 0)));
        let lines = LINE_MS.map(|ms| line(ms, spacing));
        setup.reserve(size_of::<Self>())?;
        Ok(Self {
            memory: layout.allocate(setup, CELL + 2 * spacing)?,
            lines,
            diffusers,
            predelay,
            spacing,
            angles: [[0.0; PAIRS]; 2],
            turns: [[0.0; PAIRS]; 2],
            angle_ramps: [Ramps::ZERO; 2],
            levels: [0.0; 3],
            wanted_levels: [0.0; 3],
            level_ramps: Ramps::ZERO,
            input: [[0.0; CELL]; 2],
            output: [[0.0; CELL]; 2],
            settings: None,
            stereo: 2 * pair + 1 < setup.format().channels,
        })
    }

    /// The longest that sound can stay unheard inside, pre-delay aside.
    pub(super) fn longest_path(&self) -> usize {
        let diffusers: u32 = self
            .diffusers
            .iter()
            .flatten()
            .map(|diffuser| diffuser.frames)
            .sum();
        (diffusers + self.lines.iter().map(|line| line.frames).max().unwrap_or(0)) as usize + CELL
    }

    /// Works out again only what depends on a setting that has changed.
    pub(super) fn tune(&mut self, settings: Settings) {
        let (was, rate) = (self.settings.replace(settings), settings.rate);
        let differs = |of: fn(Settings) -> f64| was.map(of) != Some(of(settings));
        if differs(|it| it.decay_seconds) || differs(|it| it.damping) {
            self.tune_losses(settings);
        }
        if differs(|it| it.modulation) {
            for (pair, hz) in TURN_HZ.into_iter().enumerate() {
                (self.turns[1][pair], self.turns[0][pair]) =
                    (TAU * hz * settings.modulation * CELL as f64 / rate).sin_cos();
            }
        }
        if differs(|it| it.width) {
            let narrowness = f64::from(self.stereo) * (1.0 - settings.width);
            (self.wanted_levels[2], self.wanted_levels[1]) = (narrowness * TAU / 8.0).sin_cos();
        }
        self.predelay.wanted = ((settings.predelay_seconds * rate).round() as usize)
            .min(self.predelay.most)
            .saturating_sub(CELL);
        self.predelay.pace = CELL as f64 / (PREDELAY_FADE_SECONDS * rate);
    }

    fn tune_losses(&mut self, settings: Settings) {
        let Settings { rate, damping, .. } = settings;
        let db_per_frame = 60.0 / (settings.decay_seconds * rate);
        // Taps h, 1 − 2h, h lose about 34.7·h·sin²(ω/2) dB. Like air, they dull long paths most.
        let mid_band_db = 34.7
            * (0.5 * TAU * MID_BAND.0 * self.spacing as f64 / rate)
                .sin()
                .powi(2);
        let longest = f64::from(self.lines.iter().map(|line| line.frames).max().unwrap_or(1));
        let outer_per_frame =
            damping * (0.25 / longest).min(MID_BAND.1 * db_per_frame / mid_band_db);
        let octaves_per_frame = db_to_octaves(db_per_frame);
        let kept = |frames: u32| (-octaves_per_frame * f64::from(frames)).exp2();
        let mut kept_power = 0.0;
        for line in &mut self.lines {
            let (gain, outer) = (kept(line.frames), outer_per_frame * f64::from(line.frames));
            kept_power += gain * gain / LINES as f64;
            // The three rounds of sums and differences would each add 3 dB.
            let gain = gain * 0.125f64.sqrt();
            (line.gain, line.outer_gain) =
                ((gain * (1.0 - 2.0 * outer)) as f32, (gain * outer) as f32);
        }
        for side in &mut self.diffusers {
            // A diffuser must ring for much less than the decay.
            for (diffuser, most) in side.iter_mut().zip(DIFFUSION) {
                diffuser.gain = kept(3 * diffuser.frames).min(most) as f32;
            }
        }
        self.wanted_levels[0] = (0.5 * (1.0 - kept_power) / kept_power).sqrt();
    }

    /// Turns its pairs to where the next cell starts, if that is this far into a steady stream.
    pub(super) fn seek(&mut self, frames: f64) {
        let speed = (self.settings).map_or(0.0, |it| it.modulation / it.rate);
        for (pair, hz) in TURN_HZ.into_iter().enumerate() {
            // Near 45° the two lines of a pair mix evenly, which matters if they never turn.
            (self.angles[1][pair], self.angles[0][pair]) =
                (TAU * (0.11 + 0.254 * pair as f64 + hz * speed * frames)).sin_cos();
        }
    }

    pub(super) fn reset(&mut self) {
        self.memory.reset();
        (self.input, self.output) = ([[0.0; CELL]; 2], [[0.0; CELL]; 2]);
        self.seek(0.0);
        self.levels = self.wanted_levels;
        let wanted = self.predelay.wanted;
        self.predelay = Predelay {
            from: wanted,
            to: wanted,
            faded: 0.0,
            ..self.predelay
        };
    }

    /// Replaces input by output. `filled` frames of the present cell have come in already.
    #[inline(always)]
    pub(super) fn process<S: Simd>(
        &mut self,
        simd: S,
        mut filled: usize,
        left: &mut [f32],
        mut right: Option<&mut [f32]>,
    ) {
        let mut done = 0;
        while done < left.len() {
            let length = (CELL - filled).min(left.len() - done);
            trade(
                &mut left[done..][..length],
                &mut self.input[0],
                &self.output[0],
                filled,
            );
            match &mut right {
                Some(right) => trade(
                    &mut right[done..][..length],
                    &mut self.input[1],
                    &self.output[1],
                    filled,
                ),
                None => self.input[1] = self.input[0],
            }
            if filled + length == CELL {
                self.run_cell(simd);
            }
            (done, filled) = (done + length, 0);
        }
    }

    #[inline(always)]
    fn run_cell<S: Simd>(&mut self, simd: S) {
        let fade = self.move_ramps();
        if self.memory.is_stale() {
            self.scrub();
        }
        for start in (0..CELL).step_by(S::f32s::LEN) {
            // Left to itself, the compiler hoists every tap and gain out of the loop and onto the stack.
            std::hint::black_box(&mut *self).run_vector(simd, start, &fade);
        }
    }

    #[cold]
    #[inline(never)]
    fn scrub(&mut self) {
        let Predelay {
            write, from, to, ..
        } = self.predelay;
        let read = |line: &Line, reach| {
            let frames = line.frames as usize;
            (line.write, frames - reach, frames + reach)
        };
        let predelays = write
            .into_iter()
            .flat_map(|write| [(write, from, from), (write, to, to)]);
        let diffusers = self
            .diffusers
            .as_flattened()
            .iter()
            .map(|line| read(line, 0));
        let lines = self.lines.iter().map(|line| read(line, self.spacing));
        self.memory.scrub(predelays.chain(diffusers).chain(lines));
    }

    /// Runs the vector of frames at `start` in the cell.
    #[inline(always)]
    fn run_vector<S: Simd>(&mut self, simd: S, start: usize, fade: &Ramps<1>) {
        let lanes = S::f32s::LEN;
        let mut ring = self.memory.advance(simd);
        let progress =
            (S::f32s::from_fn(simd, |lane| lane as f32) + start as f32) * (1.0 / CELL as f32);
        let Predelay {
            write, from, to, ..
        } = self.predelay;
        for (tap, input) in write.into_iter().zip(&self.input) {
            ring.foresee(tap);
            ring.write(tap, S::f32s::from_slice(simd, &input[start..][..lanes]));
        }
        // Every other line writes where its neighbour has just read.
        ring.foresee(self.lines[LINES - 1].write);
        ring.mirror();
        let mut fed = [S::f32s::splat(simd, 0.0); 2];
        unrolled!(side in [0, 1] {
            let mut signal = ring.read(write[side].delayed(from), 0);
            if from != to {
                signal = (ring.read(write[side].delayed(to), 0) - signal)
                    .mul_add(fade.at::<S>(0, progress), signal);
            }
            signal *= self.level_ramps.at::<S>(0, progress);
            for diffuser in &self.diffusers[side] {
                signal = diffuse(&mut ring, diffuser, signal);
            }
            fed[side] = signal;
        });

        let mut rows = [S::f32s::splat(simd, 0.0); LINES];
        unrolled!(pair in [0, 1, 2, 3, 4, 5, 6, 7] {
            let a = read_damped(&ring, &self.lines[2 * pair], self.spacing);
            let b = read_damped(&ring, &self.lines[2 * pair + 1], self.spacing);
            let (cos, sin) = (
                self.angle_ramps[0].at::<S>(pair, progress),
                self.angle_ramps[1].at::<S>(pair, progress),
            );
            (rows[2 * pair], rows[2 * pair + 1]) =
                (cos.mul_add(a, sin * b), cos.mul_sub(b, sin * a));
            settle(&mut rows);
        });
        butterflies::<S, 2>(&mut rows);
        butterflies::<S, 4>(&mut rows);
        butterflies::<S, 8>(&mut rows);

        let (own, other) = (
            self.level_ramps.at::<S>(1, progress),
            self.level_ramps.at::<S>(2, progress),
        );
        for side in 0..2 {
            let output = own.mul_add(rows[OUTPUT_ROWS[side]], other * rows[OUTPUT_ROWS[1 - side]]);
            output.store_slice(&mut self.output[side][start..][..lanes]);
        }
        unrolled!(pair in [0, 1, 2, 3, 4, 5, 6, 7] {
            for (index, fed) in (2 * pair..).zip(fed) {
                let fed = if INVERTED >> index & 1 == 1 { -fed } else { fed };
                ring.write(self.lines[index].write, rows[index] + fed);
            }
        });
    }

    /// Sets the ramps for the next cell, and gives that of the pre-delay's fade.
    #[inline(always)]
    fn move_ramps(&mut self) -> Ramps<1> {
        let ([cos, sin], [turn_cos, turn_sin]) = (self.angles, &self.turns);
        for pair in 0..PAIRS {
            self.angles[0][pair] = cos[pair] * turn_cos[pair] - sin[pair] * turn_sin[pair];
            self.angles[1][pair] = sin[pair] * turn_cos[pair] + cos[pair] * turn_sin[pair];
        }
        self.angle_ramps[0].go(&cos, &self.angles[0]);
        self.angle_ramps[1].go(&sin, &self.angles[1]);
        self.level_ramps.go(&self.levels, &self.wanted_levels);
        self.levels = self.wanted_levels;

        let (predelay, mut fade) = (&mut self.predelay, Ramps::ZERO);
        if predelay.faded >= 1.0 || predelay.from == predelay.to {
            (predelay.from, predelay.to, predelay.faded) = (predelay.to, predelay.wanted, 0.0);
        }
        if predelay.from != predelay.to {
            let (before, ease) = (predelay.faded, |t: f64| t * t * (3.0 - 2.0 * t));
            predelay.faded = (before + predelay.pace).min(1.0);
            fade.go(&[ease(before)], &[ease(predelay.faded)]);
        }
        fade
    }
}

/// Moves samples into one cell, and replaces them from another.
#[inline(always)]
fn trade(samples: &mut [f32], input: &mut [f32; CELL], output: &[f32; CELL], at: usize) {
    if let Ok(whole) = <&mut [f32; CELL]>::try_from(&mut *samples) {
        (*input, *whole) = (*whole, *output);
    } else {
        input[at..][..samples.len()].copy_from_slice(samples);
        samples.copy_from_slice(&output[at..][..samples.len()]);
    }
}

/// A Schroeder all-pass.
#[inline(always)]
fn diffuse<S: Simd>(ring: &mut Ring<'_, S>, diffuser: &Line, input: S::f32s) -> S::f32s {
    let delayed = ring.read(diffuser.read, 0);
    let stored = delayed.mul_add(diffuser.gain, input);
    ring.write(diffuser.write, stored);
    stored.mul_add(-diffuser.gain, delayed)
}

#[inline(always)]
fn read_damped<S: Simd>(ring: &Ring<'_, S>, line: &Line, spacing: usize) -> S::f32s {
    ring.foresee(line.read);
    let outer = ring.read(line.read, 0) + ring.read(line.read, 2 * spacing);
    ring.read(line.read, spacing)
        .mul_add(line.gain, outer * line.outer_gain)
}

/// One round of the fast Hadamard transform.
#[inline(always)]
fn butterflies<S: Simd, const DISTANCE: usize>(rows: &mut [S::f32s; LINES]) {
    for low in 0..LINES {
        if low & DISTANCE == 0 {
            let high = low | DISTANCE;
            (rows[low], rows[high]) = (rows[low] + rows[high], rows[low] - rows[high]);
        }
    }
}
