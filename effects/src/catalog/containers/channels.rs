//! A body that sees only some of the channels.

use baton_engine::{Block, Branch, Error, FixedDelay, Format, Port, Speakers, Stage, State};

use super::shaped_like;
use crate::spec::{Body, Container, EffectSpec, ParamSpec, Problem, Setup, limits, params};

pub(crate) static CHANNELS: EffectSpec = EffectSpec::container(
    "channels",
    "Applies its stages to the chosen channels only",
    Container::new(Body::Series, inner, build),
)
.with_details(
    "The stages see those channels in the order given. The others are delayed to stay in step.",
)
.with_example("channels 2 { delay time=1.5ms mix=100%; gain -1dB }")
.with_params(PARAMS);

params! {
    const PARAMS;
    ParamSpec::count("select", "the channels, counted from 1", 1, limits::CHANNELS as u32).list(),
}

struct Selection {
    selected: Box<[usize]>,
    channels: usize,
    /// The input as it is, and as late as the body.
    input: FixedDelay,
    late_input: FixedDelay,
    output: FixedDelay,
}

fn inner(setup: &mut Setup<'_>) -> Result<Format, Problem> {
    let selected = setup.listed_channels("select")?;
    for (index, channel) in selected.iter().enumerate() {
        if selected[..index].contains(channel) {
            return Err(Problem::with_param(
                "select",
                format!("channel {} is chosen twice", channel + 1),
            ));
        }
    }
    Ok(format_of(setup.format(), &selected))
}

/// The format of some of the channels. Any two are a left and a right.
fn format_of(format: Format, selected: &[usize]) -> Format {
    let speakers = match selected {
        [_, _] => Speakers::Unknown,
        _ => format.speakers.of_some(format.channels, selected),
    };
    format.with_channels(selected.len()).with_speakers(speakers)
}

fn build(setup: &mut Setup<'_>, branches: &[Branch]) -> Result<Stage, Problem> {
    let selected = setup.listed_channels("select")?;
    stage(setup, &branches[0], selected.into())
}

/// The container's stage, for the channels at these indices.
pub(crate) fn stage(
    setup: &mut Setup<'_>,
    body: &Branch,
    selected: Box<[usize]>,
) -> Result<Stage, Problem> {
    let format = setup.format();
    if body.output.channels != selected.len() {
        return Err(Problem::new(format!(
            "the body of `channels` gets {} channel(s) and must give back as many, not {}",
            selected.len(),
            body.output.channels
        )));
    }
    let selection = Selection {
        selected,
        channels: format.channels,
        input: setup.fixed_delay(format, 0)?,
        late_input: setup.fixed_delay(format, body.latency)?,
        output: setup.fixed_delay(body.output, 0)?,
    };
    Ok(shaped_like(Stage::coroutine(selection, run), body)
        .with_output_channels(format.channels)
        .with_output_speakers(format.speakers))
}

async fn run(mut port: Port<Selection>) -> Result<Block, Error> {
    let mut block = port.receive().await;
    loop {
        port.with(|selection, _| selection.pick(&mut block)).await;
        block = port.branch(0, block).await;
        port.with(|selection, _| selection.put_back(&mut block))
            .await;
        block = port.pass(block).await;
    }
}

impl Selection {
    fn pick(&mut self, block: &mut Block) {
        self.input.push(block);
        self.late_input.push(block);
        block.set_channel_count(self.selected.len());
        for (channel, &source) in block.channels_mut().zip(&self.selected) {
            channel.copy_from_slice(self.input.channel(source));
        }
    }

    fn put_back(&mut self, block: &mut Block) {
        self.output.push(block);
        block.set_channel_count(self.channels);
        for (index, channel) in block.channels_mut().enumerate() {
            channel.copy_from_slice(
                match self.selected.iter().position(|&selected| selected == index) {
                    Some(inner) => self.output.channel(inner),
                    None => self.late_input.channel(index),
                },
            );
        }
    }
}

impl State for Selection {
    fn reset(&mut self) {
        [&mut self.input, &mut self.late_input, &mut self.output]
            .into_iter()
            .for_each(FixedDelay::reset);
    }
}
