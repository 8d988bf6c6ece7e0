//! Filters and equalisers.

pub(crate) mod cookbook;
pub(crate) mod crossover;
pub(crate) mod curve;
pub(crate) mod dehum;
pub(crate) mod first_order;
pub(crate) mod graphic;
pub(crate) mod ladder;
pub(crate) mod loudness;
pub(crate) mod raw;
pub(crate) mod sinc;
pub(crate) mod svf;

use crate::spec::{ParamSpec, Setup};

/// A frequency that a rack must give.
const fn frequency(name: &'static str, summary: &'static str) -> ParamSpec {
    ParamSpec::hz(name, summary, 1.0, 384_000.0)
}

const GAIN: ParamSpec = ParamSpec::db("gain", "the boost or cut", -120.0, 60.0).or(0.0);

/// Warns if `freq` is beyond what the rate can carry. `outcome` says what the filter does then.
fn warn_at_nyquist(setup: &mut Setup<'_>, outcome: &str) {
    let (freq, nyquist) = (setup.number("freq"), setup.rate() / 2.0);
    if freq >= nyquist {
        setup.warn(
            "freq",
            format!(
                "{freq}Hz is not below half the sample rate ({nyquist}Hz), so this filter {outcome}"
            ),
        );
    }
}
