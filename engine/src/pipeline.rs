//! Measures what each stage costs, and cuts a rack into parts of equal cost.

use std::ops::Range;
use std::time::Duration;

use crate::Rack;
use crate::rack::top_level;

/// Probes whose fastest counts for each stage, so that an interruption does not skew a cut.
const PROBES: usize = 5;
const PROBE_FRAMES: usize = 1024;

/// The time that one coroutine has taken, apart from its branches.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cost {
    /// The stages that it runs: more than one, if they are fused.
    pub stages: Range<usize>,
    /// Wall-clock time, with one reading of the clock for each hop.
    pub time: Duration,
}

impl Rack {
    /// Times every hop from now on, until [`take_costs`](Self::take_costs).
    pub fn measure_costs(&mut self) {
        self.trampoline.times = Some(vec![Duration::ZERO; self.coroutines()].into());
    }

    /// What each coroutine has cost since [`measure_costs`](Self::measure_costs).
    pub fn take_costs(&mut self) -> Vec<Cost> {
        let times = self.trampoline.times.take().unwrap_or_default();
        let nodes = self.trampoline.nodes.iter().zip(times);
        nodes
            .map(|(node, time)| Cost {
                stages: node.stage..node.stage + node.members,
                time,
            })
            .collect()
    }

    /// Cuts the rack into at most `parts` racks of about equal cost, for a thread each. Run in
    /// order, they give exactly the samples that it would have given after a [`reset`](Self::reset).
    ///
    /// It runs a test signal to find the costs. A rack in which one stage
    /// [listens](crate::RackBuilder::keep_whole) to another comes back whole. Any handle is cut off.
    pub fn into_pipeline(mut self, parts: usize) -> Vec<Rack> {
        let cuts = if parts > 1 && !self.keep_whole {
            self.even_cuts(parts)
        } else {
            Vec::new()
        };
        let bypass_on_fault = self.trampoline.shared.bypass_on_fault;
        let mut nodes = std::mem::take(&mut self.trampoline.nodes);
        let mut racks = Vec::new();
        for cut in cuts.into_iter().rev().chain([0]) {
            let part = nodes.split_off(cut);
            let input = part.first().map_or(self.input_format(), |node| node.input);
            let mut rack = Rack::assemble(input, part, self.panels.clone(), bypass_on_fault);
            rack.keep_whole = self.keep_whole;
            racks.push(rack);
        }
        racks.reverse();
        racks
    }

    fn even_cuts(&mut self, parts: usize) -> Vec<usize> {
        let mut costs = vec![Duration::MAX; self.coroutines()];
        for _ in 0..PROBES {
            self.measure_costs();
            self.process_with(
                PROBE_FRAMES,
                |offset, block| {
                    for channel in block.channels_mut() {
                        channel
                            .iter_mut()
                            .zip(offset..)
                            .for_each(|(sample, frame)| {
                                *sample = (frame % 97) as f32 / 400.0 - 0.12
                            });
                    }
                },
                |_, _| {},
            );
            costs
                .iter_mut()
                .zip(self.take_costs())
                .for_each(|(least, cost)| *least = cost.time.min(*least));
        }
        let nodes = &self.trampoline.nodes;
        let share = costs.iter().sum::<Duration>().as_secs_f64() / parts as f64;
        let (mut cuts, mut before, mut part) = (Vec::new(), 0.0, 0);
        for at in top_level(nodes) {
            let cost = costs[at..=at + nodes[at].descendants]
                .iter()
                .sum::<Duration>()
                .as_secs_f64();
            // A stage goes to the part in which its middle falls.
            let own = (((before + cost / 2.0) / share) as usize).min(parts - 1);
            if own > part && at > 0 {
                cuts.push(at);
            }
            (before, part) = (before + cost, own);
        }
        cuts
    }
}
