//! A meter on a stream that is passing by.

use std::sync::{Arc, OnceLock};

use baton_effects::TruePeakMeter;
use baton_files::metadata::Speakers;
use baton_files::{Reader, SampleFormat, Spec, samples};

use crate::error::{Error, Result};
use crate::meter::{Meter, Reading};
use crate::step::{PIECE, step};

/// How closely to look for peaks. Each costs more than the one before.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Peaks {
    Samples,
    Standard,
    /// With an ideal meter beside the standard's, for the peaks that it reads too low.
    Ideal,
}

pub(crate) struct Tap {
    standard: Meter,
    ideal: Option<TruePeakMeter>,
    /// Whether to hear the audio as an integer format will hold it.
    pub(crate) saturates: bool,
    planes: Vec<Vec<f32>>,
}

impl Tap {
    pub(crate) fn new(spec: Spec, speakers: Speakers, peaks: Peaks) -> Result<Self> {
        let ideal =
            || TruePeakMeter::new(spec.channels).ok_or_else(|| Error::internal("out of memory"));
        Ok(Self {
            standard: Meter::new(spec, speakers, peaks != Peaks::Samples),
            ideal: (peaks == Peaks::Ideal).then(ideal).transpose()?,
            saturates: false,
            planes: vec![Vec::new(); spec.channels],
        })
    }

    pub(crate) fn add(&mut self, planes: &[&[f32]]) {
        self.ideal.iter_mut().for_each(|ideal| ideal.add(planes));
        if !self.saturates {
            return self.standard.add(planes);
        }
        for (own, plane) in self.planes.iter_mut().zip(planes) {
            own.clear();
            own.extend(plane.iter().map(|sample| sample.clamp(-1.0, 1.0)));
        }
        (self.standard).add(&Vec::from_iter(self.planes.iter().map(Vec::as_slice)));
    }

    pub(crate) fn add_pcm(&mut self, pcm: &[u8], format: SampleFormat) {
        let frames = pcm.len() / format.bytes() / self.planes.len();
        let mut planes = vec![vec![0.0; frames]; self.planes.len()];
        samples::decode(pcm, format, &mut planes);
        self.add(&Vec::from_iter(planes.iter().map(Vec::as_slice)));
    }

    pub(crate) fn finish(&mut self) -> Reading {
        let mut reading = self.standard.reading();
        if let Some(ideal) = &mut self.ideal {
            reading.true_peak_db = reading.true_peak_db.max(ideal.finish());
        }
        reading
    }
}

/// What was heard of a whole stream, and its length in frames.
pub(crate) type Heard = Arc<OnceLock<(Reading, u64)>>;

/// The same stream, measured on whichever thread reads it.
pub(crate) fn tapped(source: Reader, peaks: Peaks, heard: Heard) -> Result<Reader> {
    let info = source.info().clone();
    let (mut tap, mut total) = (Tap::new(info.spec, info.metadata.speakers, peaks)?, 0);
    Ok(step(source, info, move |source, pcm| {
        let frames = source.read_pcm(PIECE, pcm)?;
        tap.add_pcm(pcm, source.info().format);
        total += frames as u64;
        if frames < PIECE {
            heard.get_or_init(|| (tap.finish(), total));
        }
        Ok(frames == PIECE)
    }))
}
