//! A render that has been through its rack, and waits for its cuts, its level and its fades.

use baton_engine::GainMeter;
use baton_files::SampleFormat;

use crate::delivery::Delivery;
use crate::edit::Fades;
use crate::error::{Error, Result};
use crate::memory::Memory;
use crate::meter::Reading;
use crate::output::{Output, Target};
use crate::record::Record;
use crate::run::Run;
use crate::spool::{Cut, Spool, Store};
use crate::summary::{Watcher, advancing};
use crate::tap::{Peaks, Tap};
use crate::treatment::{Level, Treatment};
use crate::{Normalize, Progress, Summary, Tail, pipeline};

pub(crate) struct Track {
    spool: Spool,
    cuts: Vec<Cut>,
    record: Record,
    delivery: Option<Delivery>,
    /// What it measures with its cuts and fades, if it is to be normalised.
    pub(crate) untreated: Option<Reading>,
}

impl Track {
    pub(crate) fn new(
        run: Run,
        store: &Store,
        delivery: Option<Delivery>,
        progress: Watcher,
    ) -> Result<Self> {
        let record = &run.record;
        let format = if record.is_copy {
            run.reader.info().format
        } else {
            SampleFormat::F32
        };
        let mut spool = store.spool(record.spec, format)?;
        let (silence, is_levelled) = (record.silence(), record.options.normalize.is_some());
        // If nothing will change, this pass can measure too.
        let is_final = silence.is_none() && record.fades().is_none();
        let tap =
            (is_levelled && is_final).then(|| Tap::new(record.spec, record.speakers, Peaks::Ideal));
        let mut tap = tap.transpose()?;
        let output = Output::new(Target::Spool(&mut spool), tap.as_mut());
        let mut record = run.play(Fades { rise: 0, fall: 0 }, output, progress)?;
        let cuts = silence.map_or(Ok(Vec::new()), |silence| {
            silence.cuts(&spool, &record.padding)
        })?;
        cuts.iter()
            .for_each(|cut| record.timeline.cut(cut.frames.clone()));
        let mut track = Self {
            spool,
            cuts,
            record,
            delivery,
            untreated: tap.as_mut().map(Tap::finish),
        };
        if is_levelled && !is_final {
            track.untreated = Some(track.measure(Treatment::NONE, Peaks::Ideal, progress)?);
        }
        Ok(track)
    }

    pub(crate) fn target(&self) -> Option<Normalize> {
        self.record.options.normalize
    }

    pub(crate) fn measure(
        &self,
        treatment: Treatment,
        peaks: Peaks,
        progress: Watcher,
    ) -> Result<Reading> {
        let mut tap = Tap::new(self.record.spec, self.record.speakers, peaks)?;
        let output = Output::new(Target::Nowhere, Some(&mut tap));
        self.play("measuring", treatment, output, progress)?;
        Ok(tap.finish())
    }

    pub(crate) fn is_lossy(&self) -> bool {
        self.delivery.as_ref().is_some_and(Delivery::is_lossy)
    }

    /// What it measures once it has been through its codec.
    pub(crate) fn rehearse(&self, treatment: Treatment, progress: Watcher) -> Result<Reading> {
        match self
            .delivery
            .as_ref()
            .filter(|delivery| delivery.is_lossy())
        {
            Some(delivery) => delivery.rehearse(&self.record, |output| {
                self.play("trying the codec", treatment, output, progress)
                    .map(drop)
            }),
            None => self.measure(treatment, Peaks::Standard, progress),
        }
    }

    pub(crate) fn into_memory(
        mut self,
        level: &Level,
        memory: &mut impl Memory,
    ) -> Result<Summary> {
        let target = Target::Memory(memory, self.record.spec.channels);
        let output = self.deliver(level, target, false, &|_| {})?;
        let frames = self.frames();
        Ok(self.record.into_summary(frames, 0, output))
    }

    /// `index` is its place among the tracks that `level` was chosen for.
    pub(crate) fn into_file(
        mut self,
        level: &Level,
        index: usize,
        progress: Watcher,
    ) -> Result<Summary> {
        let delivery = self
            .delivery
            .take()
            .ok_or_else(|| Error::internal("a track has no file"))?;
        let mut writer = delivery.open(&mut self.record)?;
        let output = self.deliver(
            level,
            Target::File(&mut writer),
            delivery.saturates(),
            progress,
        )?;
        delivery.close(
            writer,
            self.record,
            level.decoded.get(index).cloned().or(output),
        )
    }

    fn deliver(
        &mut self,
        level: &Level,
        target: Target,
        saturates: bool,
        progress: Watcher,
    ) -> Result<Option<Reading>> {
        let mut tap = self.record.output_tap(saturates)?;
        let limiter = self.play(
            "writing",
            level.treatment,
            Output::new(target, tap.as_mut()),
            progress,
        )?;
        if let Some(untreated) = &self.untreated {
            let (normalized, warnings) = level.account(untreated, limiter);
            self.record.normalized = Some(normalized);
            self.record.warnings.extend(warnings);
        }
        Ok(tap.as_mut().map(Tap::finish))
    }

    fn frames(&self) -> u64 {
        self.spool.frames - self.record.timeline.removed()
    }

    /// The fades come last, so that a limiter cannot flatten them. Gives that limiter's meter.
    fn play(
        &self,
        name: &'static str,
        treatment: Treatment,
        mut output: Output,
        progress: Watcher,
    ) -> Result<Option<GainMeter>> {
        let (reader, frames) = (self.spool.reader(&self.cuts), Some(self.frames()));
        progress(Progress::Pass { name, frames });
        let advance = &advancing(progress, self.record.options.stop.clone());
        let jobs = self.record.options.jobs.min(2);
        if self.record.is_copy {
            let write = &mut |pcm: &[u8]| output.write_pcm(pcm, self.spool.format);
            return pipeline::copy(reader, 0, jobs, write, advance).map(|_| None);
        }
        let write = &mut |planes: &[&[f32]]| output.write(planes);
        let fade = &mut self.record.fades().before(self.frames(), write);
        let mut rack = treatment.rack(self.record.spec)?;
        let limiter = rack.gain_meters().pop().map(|(_, meter)| meter);
        pipeline::process(reader, rack, Tail::None, jobs, fade, advance).map(|_| limiter)
    }
}
