//! A graphic equaliser whose response meets its sliders.

use crate::dsp::section::{Section, Shape};
use crate::spec::{EffectSpec, Filter, ParamSpec, Problem, Setup, params};

pub(crate) static GRAPHIC: EffectSpec = EffectSpec::filter(
    "graphic",
    "A graphic equaliser of 10, 15 or 31 bands",
    build,
)
.with_details(
    "The number of gains chooses the bands: 10 octaves from 31.25 Hz, 15 two-thirds of an octave \
     from 25 Hz, or 31 thirds from 20 Hz. Neighbouring bands overlap, so their gains are solved \
     to make the response at each centre the one that you wrote. A band too near half the sample \
     rate is left out.",
)
.with_example("graphic 3,2,0,0,-1,-2,0,1,2,3")
.with_params(PARAMS);

params! {
    const PARAMS;
    ParamSpec::db("gains", "one for each band, lowest first", -24.0, 24.0).list(),
}

/// A band's width, as a multiple of the spacing. Wider bands ripple less but interact more.
const OVERLAP: f64 = 1.4;
const MOST_ROUNDS: usize = 200;

fn build(setup: &mut Setup<'_>) -> Result<Filter, Problem> {
    let (wanted, rate) = (setup.list("gains"), setup.rate());
    // The spacing in octaves, and the index of the band at 1 kHz.
    let (spacing, middle): (f64, f64) = match wanted.len() {
        10 => (1.0, 5.0),
        15 => (2.0 / 3.0, 8.0),
        31 => (1.0 / 3.0, 17.0),
        count => {
            return Err(Problem::with_param(
                "gains",
                format!("`graphic` takes 10, 15 or 31 gains, not {count}"),
            ));
        }
    };
    let centres: Vec<f64> = (0..wanted.len())
        .map(|band| 1000.0 * (spacing * (band as f64 - middle)).exp2())
        .take_while(|&centre| centre < 0.48 * rate)
        .collect();
    if wanted[centres.len()..].iter().any(|&gain| gain != 0.0) {
        let message = format!(
            "at {rate}Hz only the lowest {} bands fit, so the others do nothing",
            centres.len()
        );
        setup.warn("gains", message);
    }
    let band = |centre: f64, gain_db: f64| {
        // The bilinear transform narrows a band near half the rate; this widens it again.
        let angle = std::f64::consts::TAU * centre / rate;
        let octaves = OVERLAP * spacing * (angle / angle.sin()).min(3.0);
        Section::cookbook(
            Shape::Peak,
            centre,
            gain_db,
            0.5 / (0.5 * std::f64::consts::LN_2 * octaves).sinh(),
            rate,
        )
    };
    // Gauss-Seidel: each band in turn takes up the error at its own centre.
    let mut gains = vec![0.0; centres.len()];
    let mut sections = centres
        .iter()
        .map(|&centre| band(centre, 0.0))
        .collect::<Vec<_>>();
    for _ in 0..MOST_ROUNDS {
        let mut worst: f64 = 0.0;
        for (index, &centre) in centres.iter().enumerate() {
            let error = wanted[index]
                - sections
                    .iter()
                    .map(|section| section.gain_db(centre, rate))
                    .sum::<f64>();
            gains[index] = (gains[index] + error).clamp(-72.0, 72.0);
            sections[index] = band(centre, gains[index]);
            worst = worst.max(error.abs());
        }
        if worst < 0.002 {
            break;
        }
    }
    Ok(Filter::new(setup, [], sections.len(), move |[], index| {
        sections[index]
    }))
}
