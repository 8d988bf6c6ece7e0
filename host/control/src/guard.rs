//! A rack that runs last, and that nothing can change.

use std::cell::RefCell;

use baton_effects::{Options, Problem};
use baton_engine::{Block, Fault, Format, Rack};
use baton_language::{Diagnostic, RackFile};

/// No command leads here, so it stays as its file has it.
pub(crate) struct Guard {
    rack: Rack,
    has_failed: bool,
    unreported: Option<Fault>,
}

impl Guard {
    /// Gives its warnings too.
    pub(crate) fn build(
        file: &RackFile,
        format: Format,
        options: &Options,
    ) -> Result<(Self, Vec<Diagnostic>), Diagnostic> {
        if file.description().items().is_empty() {
            let message = "the guard has no stages; give it one, such as `limiter`";
            return Err(file.explain(&Problem::new(message)));
        }
        let built = file.description().build(format, options);
        let (rack, mut report) = built.map_err(|problem| file.explain(&problem))?;
        report.warnings.extend(file.midi().iter().map(|mapping| {
            let mut problem = Problem::new("`midi( )` does nothing in a guard");
            problem.item = Some(mapping.item);
            problem
        }));
        let mapped = file.knobs().iter().filter(|knob| knob.midi().is_some());
        report.warnings.extend(mapped.map(|knob| {
            Problem::new(format!(
                "`midi( )` does nothing to `{}` in a guard",
                knob.name
            ))
        }));
        let guard = Self {
            rack,
            has_failed: false,
            unreported: None,
        };
        Ok((guard, file.warnings(&report.warnings)))
    }

    pub(crate) fn rack(&self) -> &Rack {
        &self.rack
    }

    /// Runs up to a block through, in place, in planes of `stride` frames. After a fault in any stage
    /// they are silent, since the rest of a guard is not known to be safe without it. *Audio thread.*
    pub(crate) fn pass(&mut self, planes: &mut [f32], stride: usize, frames: usize) {
        if !self.has_failed {
            self.run(planes, stride, frames);
        }
        if self.has_failed {
            planes.fill(0.0);
        }
    }

    fn run(&mut self, planes: &mut [f32], stride: usize, frames: usize) {
        let planes = RefCell::new(planes);
        self.rack.process_with(
            frames,
            |_, block| {
                for (to, from) in block.channels_mut().zip(planes.borrow().chunks(stride)) {
                    to.copy_from_slice(&from[..frames]);
                }
            },
            |_, block| {
                for (channel, to) in planes.borrow_mut().chunks_mut(stride).enumerate() {
                    match spread(block, channel) {
                        Some(from) => to[..frames].copy_from_slice(from),
                        None => to[..frames].fill(0.0),
                    }
                }
            },
        );
        self.unreported = self.rack.take_fault();
        self.has_failed = self.unreported.is_some();
    }

    pub(crate) fn take_fault(&mut self) -> Option<Fault> {
        self.unreported.take()
    }
}

/// What a block gives to one of any number of channels. Mono goes to the first two.
pub(crate) fn spread(block: &Block, channel: usize) -> Option<&[f32]> {
    (channel < block.channel_count().max(2)).then(|| block.channel(channel % block.channel_count()))
}
