//! The networks of amp models, one channel at a time.

mod lstm;
pub mod model;
mod product;
mod wavenet;

use super::resources::{OutOfMemory, Resources};
use lstm::Lstm;
use model::Network;
use wavenet::WaveNet;

/// A network and its state. At rest it has heard silence for ever.
pub(crate) enum Runner {
    WaveNet(WaveNet),
    Lstm(Lstm),
}

impl Runner {
    /// Its output is scaled by `gain`.
    pub(crate) fn new(
        resources: Resources<'_>,
        network: &Network,
        gain: f32,
    ) -> Result<Self, OutOfMemory> {
        Ok(match network {
            Network::WaveNet(stacks) => Self::WaveNet(WaveNet::new(resources, stacks, gain)?),
            Network::Lstm(cells, head) => Self::Lstm(Lstm::new(resources, cells, head, gain)?),
        })
    }

    pub(crate) fn process(&mut self, samples: &mut [f32]) {
        match self {
            Self::WaveNet(network) => network.process(samples),
            Self::Lstm(network) => network.process(samples),
        }
    }

    /// Brings it to rest, and gives its output there.
    pub(crate) fn reset(&mut self) -> f32 {
        match self {
            Self::WaveNet(network) => network.reset(),
            Self::Lstm(network) => network.reset(),
        }
    }
}
