//! A plug-in of either standard, as the rest of the crate sees it.

use std::path::PathBuf;

use baton_effects::{Number, Unit};
use baton_engine::{Error, Format};

/// The most parameters, and the most channels on each side, that a plug-in may have.
pub(crate) const MOST_PARAMETERS: usize = 10_000;
pub(crate) const MOST_CHANNELS: usize = 256;

/// An installed plug-in.
#[derive(Clone, Debug)]
pub struct Listed {
    pub id: String,
    pub name: String,
    /// `CLAP` or `LV2`.
    pub standard: &'static str,
    /// Its file or bundle.
    pub path: PathBuf,
}

/// What a look through the standard folders has found.
#[derive(Debug, Default)]
pub struct Listing {
    /// Effects, in the order that an id is looked for.
    pub plugins: Vec<Listed>,
    /// Each file that could not be read, and why.
    pub failures: Vec<(PathBuf, String)>,
}

pub(crate) struct Plugin {
    pub(crate) name: String,
    pub(crate) layout: Layout,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) factory: Box<dyn Factory>,
}

/// How many channels it has of each kind, in the order that their planes lie.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub(crate) inputs: usize,
    pub(crate) keys: usize,
    pub(crate) outputs: usize,
    /// Further outputs, which nothing hears.
    pub(crate) spares: usize,
}

impl Layout {
    pub(crate) fn first_output(self) -> usize {
        self.inputs + self.keys
    }

    pub(crate) fn planes(self) -> usize {
        self.first_output() + self.outputs + self.spares
    }

    /// Says why it is no effect that a rack could hold.
    pub(crate) fn check(self) -> Result<(), String> {
        if self.inputs == 0 || self.outputs == 0 {
            let side = if self.inputs == 0 { "input" } else { "output" };
            return Err(format!("it has no audio {side}, so it is not an effect"));
        }
        if self.first_output().max(self.outputs + self.spares) > MOST_CHANNELS {
            return Err(format!("it has more than {MOST_CHANNELS} channels"));
        }
        Ok(())
    }
}

pub(crate) struct Parameter {
    /// What it would be called in a rack, if that could spell anything.
    pub(crate) name: String,
    pub(crate) summary: String,
    pub(crate) unit: Unit,
    pub(crate) min: f64,
    pub(crate) max: f64,
    pub(crate) default: f64,
    pub(crate) is_stepped: bool,
    pub(crate) is_logarithmic: bool,
}

impl Parameter {
    /// Gives a rack's number this one's scale. Some plug-ins start outside their own range.
    pub(crate) fn describe(&self, number: &mut Number) {
        let [min, max, default] = [self.min, self.max, self.default].map(as_typed);
        (number.min, number.max) = (min.min(max).min(default), min.max(max).max(default));
        number.unit = self.unit;
        number.whole = self.is_stepped && [min, max, default].iter().all(|it| it.fract() == 0.0);
        number.logarithmic = self.is_logarithmic && number.min > 0.0 && !number.whole;
    }
}

/// 0.1 for 0.10000000149, which is what a 32-bit float made of it.
pub(crate) fn as_typed(value: f64) -> f64 {
    let narrow = value as f32;
    let is_narrow = (f64::from(narrow) - value).abs() <= 1e-9 * value.abs();
    let typed = narrow.to_string().parse().ok();
    typed.filter(|_| is_narrow).unwrap_or(value)
}

/// What an instance is started for.
#[derive(Clone)]
pub(crate) struct Conditions {
    pub(crate) format: Format,
    pub(crate) is_offline: bool,
    /// One for each parameter.
    pub(crate) values: Vec<f64>,
}

pub(crate) trait Factory: Send + Sync {
    /// An instance that is ready for audio. It may use the planes to try one on silence.
    fn start(
        &'static self,
        conditions: &Conditions,
        planes: &mut Planes,
    ) -> Result<Started, String>;
}

pub(crate) struct Started {
    pub(crate) instance: Box<dyn Instance>,
    pub(crate) latency: usize,
    /// The frames that it says it rings for.
    pub(crate) tail: Option<u64>,
    /// Whether it is silent while its input is.
    pub(crate) rests: bool,
}

/// A running plug-in. *Audio thread*, though it is dropped on another.
pub(crate) trait Instance: Send {
    fn set(&mut self, parameter: usize, value: f64);
    fn run(&mut self, planes: &mut Planes, frames: usize) -> Result<(), Error>;
    /// Forgets past audio, if its standard lets the audio thread ask for that.
    fn reset(&mut self);
    /// Whether its latency may no longer be what it was at the start.
    fn has_drifted(&self) -> bool;
}

/// A block for each of a plug-in's channels, since not every one can work in place.
pub(crate) struct Planes {
    samples: Box<[f32]>,
    /// Where the first aligned sample is.
    origin: usize,
    stride: usize,
    layout: Layout,
}

/// Samples in a cache line.
const LINE: usize = 16;

impl Planes {
    pub(crate) fn samples_for(layout: Layout, block: usize) -> usize {
        layout.planes() * block.next_multiple_of(LINE) + LINE
    }

    /// `samples` is as long as [`samples_for`](Self::samples_for) says.
    pub(crate) fn new(samples: Box<[f32]>, layout: Layout, block: usize) -> Self {
        Self {
            origin: samples.as_ptr().align_offset(4 * LINE) % LINE,
            samples,
            stride: block.next_multiple_of(LINE),
            layout,
        }
    }

    /// The first `frames` samples of each plane.
    pub(crate) fn each(&mut self, frames: usize) -> impl Iterator<Item = &mut [f32]> {
        let planes = self.samples[self.origin..].chunks_exact_mut(self.stride);
        (planes.take(self.layout.planes())).map(move |plane| &mut plane[..frames])
    }

    /// Runs an instance for a moment on silence, and says whether it stayed under −96 dBFS.
    pub(crate) fn rehearse(&mut self, instance: &mut dyn Instance, block: usize) -> bool {
        let (layout, frames, mut rests) = (self.layout, block.min(256), true);
        for _ in 0..1024 / frames {
            self.samples.fill(0.0);
            let _ = instance.run(self, frames);
            let outputs = self.each(frames).skip(layout.first_output());
            rests &= (outputs.take(layout.outputs).flatten()).all(|sample| sample.abs() < 1.6e-5);
        }
        rests
    }
}

/// The folders that a variable lists, if it is set.
pub(crate) fn folders_in(variable: &str) -> Option<Vec<PathBuf>> {
    let list = std::env::var_os(variable)?;
    let folders = std::env::split_paths(&list);
    Some(
        folders
            .filter(|folder| !folder.as_os_str().is_empty())
            .collect(),
    )
}
