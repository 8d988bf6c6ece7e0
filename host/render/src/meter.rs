//! Levels of a whole stream: peak, and loudness and true peak after ITU-R BS.1770.

use ebur128::{Channel, EbuR128, Mode};

use baton_files::Spec;
use baton_files::metadata::Speakers;

use crate::error::{Error, Result};

/// Levels in decibels. Silence is −∞, as is the loudness of anything under 0.4 s or −70 LUFS.
#[derive(Clone, Copy, Debug)]
pub struct Levels {
    pub peak_db: f64,
    /// The sample peak, unless true peak was asked for.
    pub true_peak_db: f64,
    pub loudness_lufs: f64,
    pub range_lu: f64,
}

#[derive(Debug)]
pub struct Meter(EbuR128);

impl Meter {
    /// True peak costs several times as much as the rest.
    pub fn new(spec: Spec, speakers: Speakers, true_peak: bool) -> Result<Self> {
        let peak = if true_peak {
            Mode::TRUE_PEAK
        } else {
            Mode::SAMPLE_PEAK
        };
        let mut meter = EbuR128::new(spec.channels as u32, spec.rate, Mode::I | Mode::LRA | peak)
            .map_err(Error::internal)?;
        meter
            .set_channel_map(&weights(speakers, spec.channels))
            .map_err(Error::internal)?;
        Ok(Self(meter))
    }

    pub fn add(&mut self, planes: &[&[f32]]) -> Result<()> {
        self.0
            .add_frames_planar_f32(planes)
            .map_err(Error::internal)
    }

    pub fn levels(&self) -> Result<Levels> {
        let (mut peak, mut true_peak) = (0f64, 0f64);
        for channel in 0..self.0.channels() {
            peak = peak.max(self.0.sample_peak(channel).map_err(Error::internal)?);
            true_peak = true_peak.max(self.0.true_peak(channel).unwrap_or(peak));
        }
        Ok(Levels {
            peak_db: 20.0 * peak.log10(),
            true_peak_db: 20.0 * true_peak.log10(),
            loudness_lufs: self.0.loudness_global().map_err(Error::internal)?,
            range_lu: self.0.loudness_range().map_err(Error::internal)?,
        })
    }
}

/// The LFE channel does not count, and those behind or beside the listener count 1.5 dB more.
fn weights(speakers: Speakers, channels: usize) -> Vec<Channel> {
    const LFE: u32 = 0x8;
    const SURROUND: u32 = 0x3_8730;
    // Four unmarked channels are as likely a recorder's tracks as loudspeakers.
    let are_tracks = channels <= 4 && matches!(speakers, Speakers::Unknown | Speakers::Mask(0));
    let weight = |place: u32| match place {
        LFE if channels > 1 => Channel::Unused,
        _ if place & SURROUND != 0 && !are_tracks => Channel::LeftSurround,
        _ => Channel::Center,
    };
    speakers.places(channels).map(weight).collect()
}
