//! A branch for each band of frequencies.

use std::cmp::Ordering;
use std::f64::consts::FRAC_1_SQRT_2;

use baton_engine::{Block, Branch, FixedDelay, Stage};

use super::fan::{self, Routing};
use super::same_format;
use crate::dsp::cascade::{Cascade, MOST_SECTIONS};
use crate::dsp::section::{Section, Shape};
use crate::spec::{Body, Container, EffectSpec, ParamSpec, Problem, Setup, params};

pub(crate) static MULTIBAND: EffectSpec = EffectSpec::container(
    "multiband",
    "Splits the input into bands, one for each of its stages, and sums them",
    Container::new(Body::Branches, same_format, build),
)
.with_details(
    "The first stage gets the lowest band. The crossovers are fourth-order Linkwitz-Riley, and \
     each band is given the phase of those that it does not pass through, so untouched bands sum \
     flat. The sum is an all-pass, which is why there is no `mix`: a dry copy would cancel at \
     each split.",
)
.with_example("multiband split=200Hz,3kHz { compressor threshold=-30dB; chain { }; gain -2dB }")
.with_params(PARAMS);

params! {
    const PARAMS;
    ParamSpec::hz("split", "the crossover frequencies, rising", 1.0, 384_000.0).list(),
}

const MOST_SPLITS: usize = MOST_SECTIONS / 2;

struct Bands(Box<[Cascade]>);

fn build(setup: &mut Setup<'_>, branches: &[Branch]) -> Result<Stage, Problem> {
    let (splits, rate) = (setup.list("split"), setup.rate());
    if splits.len() > MOST_SPLITS || !splits.is_sorted_by(|low, high| low < high) {
        return Err(Problem::with_param(
            "split",
            format!("`split` takes up to {MOST_SPLITS} frequencies, each above the last"),
        ));
    }
    if branches.len() != splits.len() + 1 {
        return Err(Problem::new(format!(
            "these splits make {} bands, but the body has {} stage(s); give each band one, or `chain {{ }}` to leave it alone",
            splits.len() + 1,
            branches.len()
        )));
    }
    if let Some(split) = splits.iter().find(|&&split| split >= rate / 2.0) {
        setup.warn(
            "split",
            format!("{split}Hz is not below half the sample rate, so the bands above it are empty"),
        );
    }
    let mut bands = Vec::new();
    for band in 0..branches.len() {
        let mut sections = Vec::new();
        for (index, &split) in splits.iter().enumerate() {
            let shapes: &[Shape] = match index.cmp(&band) {
                Ordering::Less => &[Shape::HighPass; 2],
                Ordering::Equal => &[Shape::LowPass; 2],
                Ordering::Greater => &[Shape::AllPass],
            };
            sections.extend(
                shapes
                    .iter()
                    .map(|&shape| Section::cookbook(shape, split, 0.0, FRAC_1_SQRT_2, rate)),
            );
        }
        let mut cascade = Cascade::new(setup.resources, sections.len())?;
        sections
            .into_iter()
            .enumerate()
            .for_each(|(index, section)| cascade.set(index, section));
        bands.push(cascade);
    }
    fan::stage(setup, branches, Bands(bands.into()))
}

impl Routing for Bands {
    fn split(&mut self, band: usize, input: &FixedDelay, block: &mut Block) {
        fan::restore(input, block);
        self.0[band].process(block);
    }

    fn reset(&mut self) {
        self.0.iter_mut().for_each(Cascade::reset);
    }
}
