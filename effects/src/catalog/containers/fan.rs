//! What every container shares that sends its input down several branches and joins them again.

use baton_engine::{Block, Branch, Error, FixedDelay, Port, Speakers, Stage, State, Tail};

use crate::spec::{Problem, Setup};

/// How a container divides its input among its branches, and puts their outputs together.
pub(super) trait Routing: Send + 'static {
    /// Writes a branch's input into the block, which has the container's input channel count.
    fn split(&mut self, branch: usize, input: &FixedDelay, block: &mut Block);

    /// Writes the output from the branches' outputs, which are in step. By default, their sum.
    fn join(&mut self, outputs: &[FixedDelay], block: &mut Block) {
        restore(&outputs[0], block);
        for output in &outputs[1..] {
            for (index, channel) in block.channels_mut().enumerate() {
                channel
                    .iter_mut()
                    .zip(output.channel(index))
                    .for_each(|(sum, sample)| *sum += sample);
            }
        }
    }

    fn reset(&mut self) {}
}

/// Copies the block's channels back from where they were kept.
pub(super) fn restore(kept: &FixedDelay, block: &mut Block) {
    for (index, channel) in block.channels_mut().enumerate() {
        channel.copy_from_slice(kept.channel(index));
    }
}

struct Fan<R> {
    routing: R,
    input: FixedDelay,
    input_channels: usize,
    /// Each holds its branch back until the slowest has caught up.
    outputs: Box<[FixedDelay]>,
}

/// The container's stage. Its output has the branches' channel count, unless it declares another.
pub(super) fn stage<R: Routing>(
    setup: &mut Setup<'_>,
    branches: &[Branch],
    routing: R,
) -> Result<Stage, Problem> {
    let channels = branches[0].output.channels;
    if let Some(odd) = branches
        .iter()
        .position(|branch| branch.output.channels != channels)
    {
        return Err(Problem::new(format!(
            "branch 1 ends with {channels} channel(s) but branch {} with {}; use `matrix` to make them agree",
            odd + 1,
            branches[odd].output.channels
        )));
    }
    // A branch that does not know its speakers goes along with those that do.
    let mut known = branches
        .iter()
        .map(|branch| branch.output.speakers)
        .filter(|&speakers| speakers != Speakers::Unknown);
    let speakers = known
        .next()
        .filter(|&first| known.all(|other| other == first));
    let latency = branches
        .iter()
        .map(|branch| branch.latency)
        .max()
        .unwrap_or(0);
    let tail = branches
        .iter()
        .map(|branch| branch.tail)
        .fold(None, Tail::in_parallel);
    let outputs = branches
        .iter()
        .map(|branch| setup.fixed_delay(branch.output, latency - branch.latency))
        .collect::<Result<_, _>>()?;
    let fan = Fan {
        routing,
        input: setup.fixed_delay(setup.format(), 0)?,
        input_channels: setup.format().channels,
        outputs,
    };
    Ok(Stage::coroutine(fan, run)
        .with_latency(latency)
        .with_tail(tail)
        .with_output_channels(channels)
        .with_output_speakers(speakers.unwrap_or_default()))
}

async fn run<R: Routing>(mut port: Port<Fan<R>>) -> Result<Block, Error> {
    let mut block = port.receive().await;
    let branches = port.with(|fan, _| fan.outputs.len()).await;
    loop {
        port.with(|fan, _| fan.input.push(&block)).await;
        for branch in 0..branches {
            port.with(|fan, _| fan.split(branch, &mut block)).await;
            block = port.branch(branch, block).await;
            port.with(|fan, _| fan.outputs[branch].push(&block)).await;
        }
        port.with(|fan, _| fan.routing.join(&fan.outputs, &mut block))
            .await;
        block = port.pass(block).await;
    }
}

impl<R: Routing> Fan<R> {
    fn split(&mut self, branch: usize, block: &mut Block) {
        block.set_channel_count(self.input_channels);
        self.routing.split(branch, &self.input, block);
    }
}

impl<R: Routing> State for Fan<R> {
    fn reset(&mut self) {
        self.routing.reset();
        self.input.reset();
        self.outputs.iter_mut().for_each(FixedDelay::reset);
    }
}
