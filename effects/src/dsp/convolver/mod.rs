//! Convolution with no latency, by non-uniform partitions, after Gardner ("Efficient Convolution
//! without Input-Output Delay", JAES 1995).

mod level;
mod live;
mod offline;
mod ring;
mod spectra;

use baton_engine::Stage;

use crate::dsp::resources::{OutOfMemory, Resources};

/// One channel of the response, and the channels that it joins.
#[derive(Clone, Copy)]
pub(crate) struct Path {
    pub(crate) input: usize,
    pub(crate) response: usize,
    pub(crate) output: usize,
}

impl Path {
    /// The first response on each channel.
    pub(crate) fn straight(channels: usize) -> Vec<Self> {
        let path = |channel| Self {
            input: channel,
            response: 0,
            output: channel,
        };
        (0..channels).map(path).collect()
    }
}

/// What is to be convolved with.
struct Filter<'a> {
    responses: &'a [Vec<f32>],
    gain: f32,
    /// In the order of their outputs.
    paths: &'a [Path],
}

impl Filter<'_> {
    fn length(&self) -> usize {
        self.responses[0].len()
    }

    fn outputs(&self) -> usize {
        self.paths.last().map_or(1, |path| path.output + 1)
    }
}

/// A stage that convolves along `paths` with `responses` times `gain`. All have one length.
///
/// `offline` lets it do its work in bursts.
pub(crate) fn stage(
    resources: Resources<'_>,
    responses: &[Vec<f32>],
    gain: f32,
    mut paths: Vec<Path>,
    offline: bool,
) -> Result<Stage, OutOfMemory> {
    paths.sort_by_key(|path| path.output);
    let filter = Filter {
        responses,
        gain,
        paths: &paths,
    };
    // With short blocks or a short response, there is no larger partition to be had.
    let stage = if offline && resources.format.block.min(filter.length()) >= 2 * live::CELL {
        offline::stage(resources, &filter)?
    } else {
        live::stage(resources, &filter)?
    };
    Ok(stage.with_output_channels(filter.outputs()))
}
