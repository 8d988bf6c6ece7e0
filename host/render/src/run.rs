//! The pass that every render makes: the input through the rack.

use baton_engine::Rack;
use baton_files::Reader;

use crate::edit::Fades;
use crate::error::Result;
use crate::memory::Memory;
use crate::output::{Output, Target};
use crate::record::Record;
use crate::summary::{Watcher, advancing};
use crate::{Progress, Summary, Warning, pipeline};

/// A render that is ready to go.
pub(crate) struct Run {
    pub(crate) reader: Reader,
    pub(crate) rack: Rack,
    pub(crate) record: Record,
}

impl Run {
    /// Whether nothing can be written until all of the audio is known.
    pub(crate) fn must_wait(&self) -> bool {
        let Record {
            options,
            origin,
            metadata,
            ..
        } = &self.record;
        options.normalize.is_some()
            || self.record.fades().fall > 0
            || self.record.silence().is_some()
            // A header comes first, and holds the positions.
            || origin.has_late_markers
            || (options.reverse && metadata.has_positions())
    }

    /// A bound on the output's length, if there is one.
    pub(crate) fn most_frames(&self) -> Option<u64> {
        let (info, tail) = (
            self.reader.info(),
            self.record.options.tail.longest(&self.rack),
        );
        (info.frames.filter(|_| info.bounded)).map(|frames| frames.saturating_add(tail))
    }

    /// The frames that are sure to come out of the rack.
    pub(crate) fn certain_frames(&self) -> u64 {
        let (info, tail) = (
            self.reader.info(),
            self.record.options.tail.certain(&self.rack),
        );
        (info.frames.filter(|_| info.bounded).unwrap_or(0)).saturating_add(tail)
    }

    pub(crate) fn into_memory(self, memory: &mut impl Memory) -> Result<Summary> {
        let (mut tap, fades) = (self.record.output_tap(false)?, self.record.fades());
        let output = Output::new(
            Target::Memory(memory, self.record.spec.channels),
            tap.as_mut(),
        );
        let record = self.play(fades, output, &|_| {})?;
        let frames = (memory.samples() / record.spec.channels) as u64;
        Ok(record.into_summary(frames, 0, tap.as_mut().map(|tap| tap.finish())))
    }

    /// The end is not known yet, so `fades` has none there.
    pub(crate) fn play(
        self,
        fades: Fades,
        mut output: Output,
        progress: Watcher,
    ) -> Result<Record> {
        let Self {
            reader,
            rack,
            mut record,
        } = self;
        let (tail, jobs) = (record.options.tail, record.options.jobs);
        let (frames, format) = (reader.info().frames, reader.info().format);
        progress(Progress::Pass {
            name: "rendering",
            frames,
        });
        let advance = &advancing(progress, record.options.stop.clone());
        let (findings, of_tail) = if record.is_copy {
            let write = &mut |pcm: &[u8]| output.write_pcm(pcm, format);
            (
                pipeline::copy(reader, tail.longest(&rack), jobs, write, advance)?,
                None,
            )
        } else {
            let write = &mut |planes: &[&[f32]]| output.write(planes);
            let fade = &mut fades.before(u64::MAX, write);
            pipeline::process(reader, rack, tail, jobs, fade, advance)?
        };
        let damage = findings.warnings.into_iter().map(Warning::Input);
        record.warnings.extend(damage.chain(of_tail));
        if record.options.reverse {
            record.timeline.reversed = record.padding.between.get().copied();
        }
        if record.origin.has_late_markers {
            record.metadata.adopt_chunks(findings.late_chunks);
        } else {
            record.late.adopt_chunks(findings.late_chunks);
        }
        Ok(record)
    }
}
