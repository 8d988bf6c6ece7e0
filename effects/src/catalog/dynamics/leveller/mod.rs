//! Rides the gain toward a loudness.

mod programme;
mod weighting;

use baton_engine::{Block, Course, Effect, Error, GainMeter, Stage};
use bytemuck::cast_slice_mut;

use self::programme::{CELLS_A_SECOND, Programme};
use self::weighting::Weighting;
use super::detector::apply_gains;
use super::tally::{Form, Tally};
use crate::dsp::delay_line::DelayLine;
use crate::dsp::simd::{Kernels, vectorised};
use crate::dsp::track::Track;
use crate::dsp::units::db_to_gain;
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, params};

pub(crate) static LEVELLER: EffectSpec = EffectSpec::new(
    "leveller",
    Category::Dynamics,
    "Rides the gain slowly toward a loudness, and holds it in pauses",
    build,
)
.with_details(
    "It measures the K-weighted loudness of syllables and notes: of whatever rises by 6 dB and \
     dips again within a second. Steady sound is never turned up, so a noisy pause keeps its \
     level, and so does a quiet test tone. When the loudness jumps, as at a new speaker, the \
     look-ahead lets the gain change at the first word. With less of it, as for live use, the \
     gain comes down about 0.1 s late and up about 1 s late. Peaks can pass full scale, so follow \
     it with a `limiter`.",
)
.with_example("leveller target=-23LUFS lookahead=100ms")
.with_params(PARAMS);

params! {
    const PARAMS, enum Live;
    ParamSpec::lufs("target", "the loudness to keep", -60.0, 0.0).or(-20.0) => Target,
    ParamSpec::db("range", "the most that it turns up or down, with either sign", -60.0, 60.0).or(18.0) => Range,
    ParamSpec::seconds("window", "how much sound it averages", 0.5, 60.0).or(3.0).fixed(),
    ParamSpec::seconds("lookahead", "how far ahead it listens, and so the latency", 0.0, 5.0).or(1.5).fixed(),
}

/// The share of the way to its goal, in dB, that the gain goes in a cell.
const PACE: f64 = 0.2;
/// The most frames that go through the delay at once.
const RUN: usize = 1024;

struct Leveller {
    kernels: Kernels,
    tally: Tally,
    weighting: Weighting,
    programme: Programme,
    line: DelayLine,
    latency: usize,
    target: Track<f64>,
    range: Track<f64>,
    /// The frames in a cell, and how many of this one have gone.
    cell: usize,
    elapsed: usize,
    gain_db: f64,
    /// The gain at the start of this cell, and at its end.
    gains: [f32; 2],
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    let cell = (setup.rate() / CELLS_A_SECOND).round() as usize;
    let latency = (setup.number("lookahead") * setup.rate()).round() as usize;
    let leveller = Leveller {
        kernels: setup.kernels(),
        tally: Tally::default(),
        weighting: Weighting::new(setup.resources)?,
        programme: Programme::new(setup.resources, setup.number("window"), latency / cell)?,
        line: DelayLine::new(setup.resources, setup.format().channels, latency, RUN)?,
        latency,
        target: Track::default(),
        range: Track::default(),
        cell,
        elapsed: 0,
        gain_db: 0.0,
        gains: [1.0; 2],
    };
    Ok(Stage::effect(leveller)
        .with_param_latency(Live::Target.index(), latency)
        .with_param_latency(Live::Range.index(), latency))
}

impl Leveller {
    /// Ends the cell whose last frame is at `position`.
    #[inline(never)]
    fn steer(&mut self, position: u64) {
        let (target, range) = (self.target.at(position), self.range.at(position).abs());
        let power = self.weighting.take() / self.cell as f64;
        let loudness = self.programme.next(power, target, range);
        let goal = loudness.map_or(0.0, |lufs| (target - lufs).max(-range).min(range));
        self.gain_db += PACE * (goal - self.gain_db);
        (self.gains, self.elapsed) = ([self.gains[1], db_to_gain(self.gain_db) as f32], 0);
    }
}

impl Effect for Leveller {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        let mut done = 0;
        while done < block.frames() {
            let frames = (block.frames() - done)
                .min(self.cell - self.elapsed)
                .min(RUN);
            let run = done..done + frames;
            self.weighting.add(
                block
                    .channels_mut()
                    .map(|channel| &mut channel[run.clone()]),
            );
            let (channels, scratch) = block.with_scratch();
            for (index, channel) in channels.enumerate() {
                self.line.write(index, &channel[run.clone()]);
                channel[run.clone()]
                    .copy_from_slice(&self.line.read(index, self.latency)[..frames]);
            }
            self.line.advance(frames);
            let [from, to] = self.gains;
            let (gains, slope) = (
                cast_slice_mut::<_, f32>(scratch),
                (to - from) / self.cell as f32,
            );
            for (gain, frame) in gains[run].iter_mut().zip(self.elapsed as i32..i32::MAX) {
                *gain = from + slope * frame as f32;
            }
            (done, self.elapsed) = (done + frames, self.elapsed + frames);
            if self.elapsed == self.cell {
                self.steer(block.position() + done as u64 - 1);
            }
        }
        self.tally.count(self.kernels, block, Form::Gains);
        vectorised!(self.kernels, _simd => apply_gains(block));
        Ok(())
    }

    fn follow(&mut self, param: usize, course: &Course<'_>) -> bool {
        match Live::at(param) {
            Live::Target => self.target.follow(course, |lufs| lufs),
            Live::Range => self.range.follow(course, |db| db),
        }
    }

    fn gain_meter(&mut self) -> Option<GainMeter> {
        self.tally.switch_on()
    }

    fn reset(&mut self) {
        self.tally.reset();
        self.weighting.reset();
        self.programme.reset();
        self.line.reset();
        (self.elapsed, self.gain_db, self.gains) = (0, 0.0, [1.0; 2]);
    }

    fn latency(&self) -> usize {
        self.latency
    }
}
