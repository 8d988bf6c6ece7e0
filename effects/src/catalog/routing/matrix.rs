//! Any mix of the input channels to any number of outputs.

use baton_engine::{Block, Effect, Error, FixedDelay, Format, Speakers, Stage};

use super::downmix::downmix;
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
     mixes any other channel layout down with the centre and surrounds at -3 dB and no LFE, scaled \
     so that it cannot clip; put it before `mono` to weigh the channels in that way. `swap` trades the first two channels. \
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

/// What one output is made of.
#[derive(Clone, Default)]
pub(super) struct Row {
    /// Inputs and their factors.
    pub(super) terms: Vec<(usize, f32)>,
    pub(super) offset: f32,
}

impl Row {
    fn sum(terms: Vec<(usize, f32)>) -> Self {
        Self { terms, offset: 0.0 }
    }

    pub(super) fn copy(source: usize) -> Self {
        Self::sum(vec![(source, 1.0)])
    }
}

type Rows = Vec<Row>;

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
        (name, [], []) if name != "custom" => preset(name, setup)?,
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
    let speakers = speakers(setup.format(), setup.choice("preset"), &rows);
    Ok(stage(setup, rows)?.with_output_speakers(speakers))
}

pub(super) fn stage(setup: &mut Setup<'_>, rows: Rows) -> Result<Stage, Problem> {
    let bytes = |row: &Row| size_of_val(row) + size_of_val(&row.terms[..]);
    setup.reserve(rows.iter().map(bytes).sum())?;
    let input = setup.fixed_delay(setup.format(), 0)?;
    Ok(Stage::effect(Matrix { input, rows }))
}

fn copies(sources: impl IntoIterator<Item = usize>) -> Rows {
    sources.into_iter().map(Row::copy).collect()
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
        Row::sum(all.filter(|&(_, gain)| gain != 0.0).collect())
    };
    Ok(gains.chunks_exact(inputs).map(terms).collect())
}

fn preset(name: &str, setup: &mut Setup<'_>) -> Result<Rows, Problem> {
    let inputs = setup.format().channels;
    let right = 1.min(inputs - 1);
    let sides = |setup: &mut Setup<'_>| match inputs {
        1 => Ok(copies([0, 0])),
        _ => rows_of(&downmix(setup)?, inputs),
    };
    match (name, inputs) {
        ("mono", _) => rows_of(&vec![1.0 / inputs as f64; inputs], inputs),
        ("stereo", _) => sides(setup),
        ("swap", _) => Ok(copies([right, 0].into_iter().chain(2..).take(inputs))),
        ("left", _) => Ok(copies([0, 0])),
        ("right", _) => Ok(copies([right, right])),
        (_, 1..=2) => sides(setup).map(|sides| [sides.clone(), sides].concat()),
        _ => {
            let message = format!(
                "`matrix {name}` takes at most 2 channels, but the audio here has {inputs}; put `matrix stereo` first, or say what goes where with `from` or `gains`"
            );
            Err(Problem::with_param("preset", message))
        }
    }
}

/// What the outputs are for. As many as came in stay where they were, whatever now plays on them.
fn speakers(input: Format, preset: &str, rows: &Rows) -> Speakers {
    let source = |row: &Row| (row.terms.len() == 1).then(|| row.terms[0].0);
    match (preset, rows.len()) {
        ("custom" | "swap", outputs) if outputs == input.channels => input.speakers,
        ("custom", 3..) => match rows.iter().map(source).collect::<Option<Vec<_>>>() {
            // Some of a recorder's tracks are no more loudspeakers than all of them were.
            Some(picked) if input.speakers != Speakers::Unknown || input.channels > 4 => {
                input.speakers.of_some(input.channels, &picked)
            }
            _ => Speakers::Unknown,
        },
        _ => Speakers::Unknown,
    }
}

impl Effect for Matrix {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        self.input.push(block);
        block.set_channel_count(self.rows.len());
        for (output, row) in block.channels_mut().zip(&self.rows) {
            output.fill(row.offset);
            for &(source, gain) in &row.terms {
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
