//! Filters given by their coefficients.

use baton_engine::{Block, Effect, Error, Stage};

use crate::dsp::section::Section;
use crate::spec::{Category, EffectSpec, Filter, ParamSpec, Problem, Setup, params};

const MOST_ORDER: usize = 16;

const fn coefficients(name: &'static str, summary: &'static str) -> ParamSpec {
    ParamSpec::plain(name, summary, -1e9, 1e9).list()
}

pub(crate) static BIQUAD: EffectSpec = EffectSpec::filter(
    "biquad",
    "A second-order section from its coefficients",
    biquad,
)
.with_details(
    "H(z) = (b0 + b1/z + b2/z²) / (a0 + a1/z + a2/z²). Coefficients hold for one sample rate \
     only: given `rate`, the filter is moved to keep its frequency and Q at any other. An unstable \
     filter is refused.",
)
.with_example("biquad 0.2,0.4,0.2,1,-0.4,0.2")
.with_params(&[
    coefficients("coefficients", "b0, b1, b2, a0, a1, a2"),
    ParamSpec::hz(
        "rate",
        "the rate that they are for, if not the rack's",
        8e3,
        768e3,
    )
    .optional(),
]);

fn biquad(setup: &mut Setup<'_>) -> Result<Filter, Problem> {
    let &[b0, b1, b2, a0, a1, a2] = setup.list("coefficients") else {
        return Err(Problem::with_param(
            "coefficients",
            "a biquad takes six coefficients: b0,b1,b2,a0,a1,a2",
        ));
    };
    check_poles("coefficients", &[a0, a1, a2])?;
    let ratio = setup
        .optional_number("rate")
        .map_or(1.0, |rate| rate / setup.rate());
    Ok(Filter::single(setup, [], move |[]| {
        Section::retuned([b0, b1, b2], [a0, a1, a2], ratio)
    }))
}

pub(crate) static IIR: EffectSpec = EffectSpec::new(
    "iir",
    Category::Filter,
    "A filter of order up to 16 from its coefficients",
    Iir::build,
)
.with_details(
    "It runs in direct form, in f64, and is not fused. At high orders, a series of `biquad` \
     stages is faster and more precise. An unstable filter is refused.",
)
.with_example("iir b=0.1,0.3,0.3,0.1 a=1,-0.58,0.42,-0.06")
.with_params(IIR_PARAMS);

params! {
    const IIR_PARAMS;
    coefficients("b", "the numerator, from b0"),
    coefficients("a", "the denominator, from a0"),
}

/// The Schur-Cohn test: the poles are inside the unit circle if each reflection coefficient is.
fn check_poles(param: &'static str, denominator: &[f64]) -> Result<(), Problem> {
    if denominator[0].abs() < 1e-30 {
        return Err(Problem::with_param(
            param,
            "a0 cannot be 0; it is usually 1",
        ));
    }
    let mut poly = denominator.to_vec();
    while let [first, .., last] = poly[..] {
        let reflection = last / first;
        if reflection.abs() >= 1.0 {
            return Err(Problem::with_param(
                param,
                "this filter is unstable; some programs write a1 and a2 with the opposite sign",
            ));
        }
        poly = poly
            .iter()
            .zip(poly[1..].iter().rev())
            .map(|(a, mirror)| a - reflection * mirror)
            .collect();
    }
    Ok(())
}

struct Iir {
    /// (b, a) for each power of 1/z.
    taps: Box<[(f64, f64)]>,
    /// For each channel, one value for each tap. The last stays 0.
    memories: Box<[f64]>,
}

impl Iir {
    fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
        let (b, a) = (setup.list("b"), setup.list("a"));
        let length = b.len().max(a.len());
        if length > MOST_ORDER + 1 {
            let message = "`iir` takes at most 17 coefficients a side; use `biquad` stages, or `convolve` for a long FIR";
            return Err(Problem::with_param(
                if b.len() == length { "b" } else { "a" },
                message,
            ));
        }
        check_poles("a", a)?;
        let scaled = |side: &[f64], index| side.get(index).map_or(0.0, |value: &f64| value / a[0]);
        let taps = (0..length)
            .map(|index| (scaled(b, index), scaled(a, index)))
            .collect();
        Ok(Stage::effect(Self {
            taps,
            memories: setup.buffer(length * setup.format().channels)?,
        }))
    }
}

impl Effect for Iir {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        for (channel, memory) in block
            .channels_mut()
            .zip(self.memories.chunks_exact_mut(self.taps.len()))
        {
            for sample in channel {
                let input = f64::from(*sample);
                let output = self.taps[0].0 * input + memory[0];
                for (index, (b, a)) in self.taps[1..].iter().enumerate() {
                    memory[index] = memory[index + 1] + b * input - a * output;
                }
                *sample = output as f32;
            }
        }
        Ok(())
    }

    fn reset(&mut self) {
        self.memories.fill(0.0);
    }
}
