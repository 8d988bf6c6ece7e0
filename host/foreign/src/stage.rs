//! A plug-in in a rack: its channels, its moving values, its latency and its tail.

use baton_effects::{Kind, ParamSpec, Problem, Setup, side_chain};
use baton_engine::{Block, Course, Effect, Error, SideChain, Stage, Tail};

use crate::plugin::{Conditions, Instance, Planes, Plugin};

/// A plug-in cannot glide within a block, so a moving value is given to it this often.
const MOTION_FRAMES: usize = 32;
/// The silence after which a plug-in that does not declare its tail is taken to have none left.
const GAP_SECONDS: u64 = 5;
const LONGEST_LATENCY_SECONDS: usize = 60;

struct Hosted {
    /// One, or one for each channel.
    instances: Box<[Box<dyn Instance>]>,
    planes: Planes,
    key: Option<Box<dyn SideChain>>,
    /// Whether each parameter is a whole number.
    is_whole: Box<[bool]>,
    plugin: &'static Plugin,
    conditions: Conditions,
    /// Each parameter's latest value.
    values: Vec<f64>,
    has_run: bool,
}

/// `params` describes the plug-in's parameters.
pub(crate) fn build(
    setup: &mut Setup<'_>,
    plugin: &'static Plugin,
    params: &[&ParamSpec],
) -> Result<Stage, Problem> {
    let (format, layout, name) = (setup.format(), plugin.layout, &plugin.name);
    let copies = match (format.channels, layout.inputs, layout.outputs) {
        (channels, inputs, _) if channels == inputs => 1,
        (1, 2, _) => 1,
        (channels, 1, 1) => channels,
        (channels, inputs, _) => {
            return Err(Problem::new(format!(
                "{name} takes {inputs} channel(s), and the audio here has {channels}; make that many with `matrix`, or pick them with `channels`"
            )));
        }
    };
    let conditions = Conditions {
        format,
        is_offline: setup.is_offline(),
        values: Vec::from_iter(params.iter().map(|param| setup.number(param.name))),
    };
    let samples = setup.buffer(Planes::samples_for(layout, format.block))?;
    let mut planes = Planes::new(samples, layout, format.block);
    let started = (0..copies).map(|_| plugin.factory.start(&conditions, &mut planes));
    let started = (started.collect::<Result<Vec<_>, _>>())
        .map_err(|why| Problem::new(format!("{name} cannot start: {why}")))?;
    let (latency, rate) = (started[0].latency, u64::from(format.rate));
    if latency > LONGEST_LATENCY_SECONDS * format.rate as usize {
        return Err(Problem::new(format!(
            "{name} reports {latency} frames of latency, and the limit is {LONGEST_LATENCY_SECONDS} s"
        )));
    }
    let tail = match started[0].tail {
        Some(0) => None,
        Some(frames) => Some(Tail::finite(frames, frames)),
        // One that sounds by itself would never be heard to end.
        None => (started[0].rests).then_some(Tail::endless(GAP_SECONDS * rate)),
    };
    let is_whole = |param: &&ParamSpec| matches!(param.kind, Kind::Number(number) if number.whole);
    let hosted = Hosted {
        instances: started.into_iter().map(|it| it.instance).collect(),
        planes,
        key: match layout.keys {
            0 => None,
            _ => side_chain(setup, "key")?,
        },
        is_whole: params.iter().map(is_whole).collect(),
        plugin,
        values: conditions.values.clone(),
        conditions,
        has_run: false,
    };
    Ok(Stage::effect(hosted)
        .with_latency(latency)
        .with_tail(tail)
        .with_output_channels(copies * layout.outputs))
}

impl Effect for Hosted {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        let (layout, frames, channels) =
            (self.plugin.layout, block.frames(), block.channel_count());
        let key = (self.key.as_mut()).map(|key| key.hear(block.position(), frames));
        let mut keys = key.unwrap_or_default().chunks_exact(frames).cycle();
        let outputs = self.instances.len() * layout.outputs;
        self.has_run = true;
        block.set_channel_count(channels.max(outputs));
        for (copy, instance) in self.instances.iter_mut().enumerate() {
            let inputs = self.planes.each(frames).take(layout.first_output());
            for (index, plane) in inputs.enumerate() {
                if index < layout.inputs {
                    plane.copy_from_slice(block.channel((copy + index) % channels));
                } else if let Some(key) = keys.next() {
                    plane.copy_from_slice(key);
                } else {
                    plane.fill(0.0);
                }
            }
            instance.run(&mut self.planes, frames)?;
            if self.conditions.is_offline && instance.has_drifted() {
                return Err(Error::new(
                    "its latency changed, which would put the output out of step; keep the parameters that set it still",
                ));
            }
            let heard = self.planes.each(frames).skip(layout.first_output());
            for (index, plane) in heard.take(layout.outputs).enumerate() {
                block.channel_mut(copy + index).copy_from_slice(plane);
            }
        }
        block.set_channel_count(outputs);
        Ok(())
    }

    fn set(&mut self, param: usize, value: f64) {
        let value = if self.is_whole[param] {
            value.round()
        } else {
            value
        };
        self.values[param] = value;
        (self.instances.iter_mut()).for_each(|instance| instance.set(param, value));
    }

    fn follow(&mut self, param: usize, course: &Course<'_>) -> bool {
        let is_short = course.frames() <= MOTION_FRAMES;
        if is_short {
            self.set(param, course.at((course.frames() - 1) as f64 / 2.0));
        }
        is_short
    }

    fn reset(&mut self) {
        // Only a new instance is sure to have forgotten, and offline there is time to make one.
        let is_stale = std::mem::take(&mut self.has_run) && self.conditions.is_offline;
        for instance in &mut self.instances {
            if is_stale {
                let started = self
                    .plugin
                    .factory
                    .start(&self.conditions, &mut self.planes);
                *instance = started.expect("it has started before").instance;
                (self.values.iter().enumerate()).for_each(|(at, &value)| instance.set(at, value));
            }
            instance.reset();
        }
        self.key.iter_mut().for_each(|key| key.reset());
    }

    // The key belongs to its own rack's tap, so the effects cannot be swapped whole.
    fn adopt(&mut self, _member: usize, old: &mut dyn Effect, _old_member: usize) -> bool {
        let old = (old as &mut dyn std::any::Any).downcast_mut::<Self>();
        old.map(|old| std::mem::swap(&mut self.instances, &mut old.instances))
            .is_some()
    }
}
