//! An algorithmic reverb: its parameters, and how they tune a tank for each pair of channels.

mod memory;
mod tank;

use baton_engine::{Block, Effect, Error, Stage, Tail};

use self::memory::CELL;
use self::tank::{Settings, Tank};
use crate::dsp::simd::{Kernels, vectorised};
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
}

/// The time to fall 96 dB, in decays.
const AUDIBLE_DECAYS: f64 = 1.6;

struct Reverb {
    kernels: Kernels,
    settings: Settings,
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
        let settings = Settings {
            rate,
            ..Settings::default()
        };
        Ok(Stage::effect(Self {
            kernels: setup.kernels(),
            settings,
            changed: true,
            filled: 0,
            tanks,
        })
        .with_tail(Some(tail)))
    }
}

impl Effect for Reverb {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        // A tank hears of a change once a cell, not once a frame.
        if self.changed && self.filled + block.frames() >= CELL {
            self.tanks
                .iter_mut()
                .for_each(|tank| tank.tune(&self.settings));
            self.changed = false;
        }
        let (filled, frames) = (self.filled, block.frames());
        let mut channels = block.channels_mut();
        for tank in &mut self.tanks {
            let (Some(left), right) = (channels.next(), channels.next()) else {
                break;
            };
            vectorised!(self.kernels, simd => tank.process(simd, filled, left, right));
        }
        self.filled = (filled + frames) % CELL;
        Ok(())
    }

    fn set(&mut self, param: usize, value: f64) {
        let settings = &mut self.settings;
        match Live::at(param) {
            Live::Decay => settings.decay_seconds = value,
            Live::Damping => settings.damping = value / 100.0,
            Live::Predelay => settings.predelay_seconds = value / 1000.0,
            Live::Width => settings.width = value / 100.0,
            Live::Modulation => settings.modulation = value / 100.0,
        }
        self.changed = true;
    }

    fn reset(&mut self) {
        for tank in &mut self.tanks {
            tank.tune(&self.settings);
            tank.reset();
        }
        (self.filled, self.changed) = (0, false);
    }
}
