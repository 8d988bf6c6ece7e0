//! An algorithmic reverb: its parameters, and how they tune a tank for each pair of channels.

mod memory;
mod tank;

use baton_engine::{Block, Course, Effect, Error, Stage, Tail};

use self::memory::CELL;
use self::tank::{Settings, Tank};
use crate::dsp::simd::{Kernels, vectorised};
use crate::dsp::track::Track;
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, params};

pub(crate) static REVERB: EffectSpec = EffectSpec::new(
    "reverb",
    Category::Space,
    "A room or hall, from a feedback delay network",
    Reverb::build,
)
.with_details(
    "Each pair of channels passes through a pre-delay and four all-pass diffusers into 16 delay \
     lines. The lines are modulated by slowly turning the matrix that mixes them, which loses no \
     energy and dulls nothing. The wet signal has about half the power of the input, whatever the \
     decay. The first echo comes `predelay` plus the shortest line after the sound, and that line \
     is about 18 ms at a `size` of 100%.",
)
.with_example("reverb decay=1.8s mix=20%")
.with_params(PARAMS);

params! {
    const PARAMS, enum Live;
    ParamSpec::seconds("decay", "the mid-band time to fall 60 dB", 0.1, 100.0).or(1.5).logarithmic() => Decay,
    ParamSpec::mix(25.0),
    ParamSpec::percent("damping", "how much sooner the highs die", 0.0, 100.0).or(60.0) => Damping,
    ParamSpec::ms("predelay", "the wait before the room", 0.0, 2000.0).or(5.0).sizing(250.0) => Predelay,
    ParamSpec::percent("width", "from mono to full stereo", 0.0, 100.0).or(100.0) => Width,
    ParamSpec::percent("modulation", "how fast the resonances drift", 0.0, 100.0).or(50.0) => Modulation,
    ParamSpec::percent("size", "the length of the delay lines", 25.0, 400.0).or(100.0).fixed(),
    ParamSpec::SPILL,
}

/// The time to fall 96 dB, in decays.
const AUDIBLE_DECAYS: f64 = 1.6;

struct Reverb {
    kernels: Kernels,
    rate: f64,
    /// Each live parameter, at its index.
    values: [Track<f64>; 6],
    /// Whether a value moves, or the tanks have yet to hear of it.
    changed: bool,
    /// How many frames of the present cell have come in.
    filled: usize,
    tanks: Box<[Tank]>,
}

impl Reverb {
    fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
        let (rate, size) = (setup.rate(), setup.number("size") / 100.0);
        let most_predelay = (setup.most("predelay") * rate / 1000.0).ceil() as usize;
        let pairs = 0..setup.format().channels.div_ceil(2);
        let tanks: Box<[Tank]> = pairs
            .map(|pair| Tank::new(setup, pair, size, most_predelay))
            .collect::<Result<_, _>>()?;
        let gap = tanks.iter().map(Tank::longest_path).max().unwrap_or(0)
            + (setup.number("predelay") * rate / 1000.0) as usize;
        let tail = Tail::finite(
            gap as u64,
            gap as u64 + (AUDIBLE_DECAYS * setup.number("decay") * rate) as u64,
        );
        Ok(Stage::effect(Self {
            kernels: setup.kernels(),
            rate,
            values: Default::default(),
            changed: true,
            filled: 0,
            tanks,
        })
        .with_spill(setup.choice("spill") == "on")
        .with_tail(Some(tail)))
    }

    #[inline(never)]
    fn tune(&mut self, value: impl Fn(&Track<f64>) -> f64) {
        let value = |param: Live| value(&self.values[param.index()]);
        let settings = Settings {
            rate: self.rate,
            decay_seconds: value(Live::Decay),
            damping: value(Live::Damping) / 100.0,
            predelay_seconds: value(Live::Predelay) / 1000.0,
            width: value(Live::Width) / 100.0,
            modulation: value(Live::Modulation) / 100.0,
        };
        self.tanks.iter_mut().for_each(|tank| tank.tune(settings));
        self.changed = self.values.iter().any(Track::moves);
    }
}

impl Effect for Reverb {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        let mut done = 0;
        while done < block.frames() {
            let (filled, mut frames) = (self.filled, block.frames() - done);
            // A tank hears of a change once a cell, at the cell's last frame.
            if self.changed && filled + frames >= CELL {
                frames = CELL - filled;
                let last = block.position() + (done + frames - 1) as u64;
                self.tune(|track| track.at(last));
            }
            let mut channels = block.channels_mut().map(|all| &mut all[done..][..frames]);
            for tank in &mut self.tanks {
                let (Some(left), right) = (channels.next(), channels.next()) else {
                    break;
                };
                vectorised!(self.kernels, simd => tank.process(simd, filled, left, right));
            }
            (self.filled, done) = ((filled + frames) % CELL, done + frames);
        }
        Ok(())
    }

    fn follow(&mut self, param: usize, course: &Course<'_>) -> bool {
        self.changed = true;
        self.values[param].follow(course, |value| value)
    }

    fn seek(&mut self, frames: f64) {
        self.tune(Track::first);
        let start = frames - self.filled as f64;
        self.tanks.iter_mut().for_each(|tank| tank.seek(start));
    }

    fn reset(&mut self) {
        self.tune(Track::first);
        self.tanks.iter_mut().for_each(Tank::reset);
        self.filled = 0;
    }
}
