//! Any mix of the input channels to any number of outputs.

use std::f64::consts::FRAC_1_SQRT_2;

use baton_engine::{Block, Effect, Error, FixedDelay, Stage};

use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, limits, params};

const MOST: u32 = limits::CHANNELS as u32;

pub(crate) static MATRIX: EffectSpec = EffectSpec::new(
    "matrix",
    Category::Routing,
    "Mixes, copies or reorders channels, and can change their number",
    build,
)
.with_details(
    "Give a preset, `from` or `gains`. `mono` averages all channels. `stereo` doubles mono, and \
     mixes 3.0, quad, 5.0, 5.1, 6.1 or 7.1, in WAV's order, down with the centre and surrounds at \
     -3 dB and no LFE, scaled so that it cannot clip. `swap` trades the first two channels. \
     `left` and `right` put that side on both. `quad` makes left, right, left, right, to feed a \
     crossover. `from=2,1,1` copies those inputs to three outputs. `gains=1,0,0,1,0.5,0.5` adds a \
     centre to stereo: each output in turn has one factor for each input.",
)
.with_example("matrix mono")
.with_params(PARAMS);

params! {
    const PARAMS;
    ParamSpec::choice("preset", "a common mix", &["custom", "mono", "stereo", "swap", "left", "right", "quad"]),
    ParamSpec::count("from", "the input that each output copies, counted from 1", 1, MOST).list().optional(),
    ParamSpec::plain("gains", "a row of factors for each output", -1000.0, 1000.0).list().optional(),
    ParamSpec::count("inputs", "the channels that it is written for; others are refused", 1, MOST).optional(),
}

/// One input's part in an output.
type Term = (usize, f32);
type Rows = Vec<Vec<Term>>;

struct Matrix {
    input: FixedDelay,
    rows: Rows,
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    let inputs = setup.format().channels;
    if let Some(expected) = setup
        .optional_number("inputs")
        .filter(|&count| count as usize != inputs)
    {
        let message = format!(
            "this matrix is written for {expected} channels, but the audio here has {inputs}"
        );
        return Err(Problem::with_param("inputs", message));
    }
    let rows = match (
        setup.choice("preset"),
        setup.list("from"),
        setup.list("gains"),
    ) {
        ("custom", [_, ..], []) => copies(setup.listed_channels("from")?),
        ("custom", [], gains @ [_, ..]) => rows_of(gains, inputs)?,
        (name, [], []) if name != "custom" => preset(name, inputs)?,
        _ => {
            return Err(Problem::new(
                "`matrix` needs exactly one of a preset, `from` and `gains`, as in `matrix stereo`, \
                 `matrix from=2,1` or `matrix gains=0.5,0.5`",
            ));
        }
    };
    if rows.len() > limits::CHANNELS {
        return Err(Problem::new(format!(
            "this matrix has {} outputs, and the limit is {MOST}",
            rows.len()
        )));
    }
    setup.reserve(
        rows.iter()
            .map(|row| size_of_val(row) + size_of_val(&row[..]))
            .sum(),
    )?;
    let input = setup.fixed_delay(setup.format(), 0)?;
    Ok(Stage::effect(Matrix { input, rows }))
}

fn copies(sources: impl IntoIterator<Item = usize>) -> Rows {
    sources
        .into_iter()
        .map(|source| vec![(source, 1.0)])
        .collect()
}

fn rows_of(gains: &[f64], inputs: usize) -> Result<Rows, Problem> {
    if !gains.len().is_multiple_of(inputs) {
        let message = format!(
            "the audio here has {inputs} channels, so `gains` needs {inputs} factors for each output, and it has {} in all",
            gains.len()
        );
        return Err(Problem::with_param("gains", message));
    }
    let terms = |row: &[f64]| {
        let all = row.iter().map(|&gain| gain as f32).enumerate();
        all.filter(|&(_, gain)| gain != 0.0).collect()
    };
    Ok(gains.chunks_exact(inputs).map(terms).collect())
}

fn preset(name: &str, inputs: usize) -> Result<Rows, Problem> {
    let right = 1.min(inputs - 1);
    match (name, inputs) {
        ("mono", _) => rows_of(&vec![1.0 / inputs as f64; inputs], inputs),
        ("stereo", 1..=2) => Ok(copies([0, right])),
        ("stereo", 3..=8) => rows_of(&downmix(inputs), inputs),
        ("swap", _) => Ok(copies([right, 0].into_iter().chain(2..).take(inputs))),
        ("left", _) => Ok(copies([0, 0])),
        ("right", _) => Ok(copies([right, right])),
        ("quad", 1..=2) => Ok(copies([0, right, 0, right])),
        _ => {
            let most = if name == "quad" { 2 } else { 8 };
            let message = format!(
                "`matrix {name}` takes at most {most} channels, but the audio here has {inputs}; say what goes where with `from` or `gains`"
            );
            Err(Problem::with_param("preset", message))
        }
    }
}

/// The left row and then the right, after ITU-R BS.775, each adding up to 1.
fn downmix(inputs: usize) -> Vec<f64> {
    const HALF_POWER: f64 = FRAC_1_SQRT_2;
    const FRONT: [[f64; 2]; 2] = [[1.0, 0.0], [0.0, 1.0]];
    const CENTRE: [f64; 2] = [HALF_POWER; 2];
    const LFE: [f64; 2] = [0.0; 2];
    const LEFT: [f64; 2] = [HALF_POWER, 0.0];
    const RIGHT: [f64; 2] = [0.0, HALF_POWER];
    const BACK: [f64; 2] = [0.5; 2];
    let others: &[[f64; 2]] = match inputs {
        3 => &[CENTRE],
        4 => &[LEFT, RIGHT],
        5 => &[CENTRE, LEFT, RIGHT],
        6 => &[CENTRE, LFE, LEFT, RIGHT],
        7 => &[CENTRE, LFE, BACK, LEFT, RIGHT],
        _ => &[CENTRE, LFE, LEFT, RIGHT, LEFT, RIGHT],
    };
    let row = |side: usize| FRONT.iter().chain(others).map(move |speaker| speaker[side]);
    let sum: f64 = row(0).sum();
    row(0).chain(row(1)).map(|gain| gain / sum).collect()
}

impl Effect for Matrix {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        self.input.push(block);
        block.set_channel_count(self.rows.len());
        for (output, row) in block.channels_mut().zip(&self.rows) {
            output.fill(0.0);
            for &(source, gain) in row {
                for (sum, sample) in output.iter_mut().zip(self.input.channel(source)) {
                    *sum += gain * sample;
                }
            }
        }
        Ok(())
    }

    fn reset(&mut self) {
        self.input.reset();
    }

    fn output_channels(&self) -> Option<usize> {
        Some(self.rows.len())
    }
}
