//! Vorbis in Ogg, by libvorbis with the aoTuV tunings.

use std::io::{self, Write};
use std::num::NonZero;
use std::sync::mpsc::{self, Receiver, Sender};

use vorbis_rs::{VorbisBitrateManagementStrategy as Strategy, VorbisEncoder, VorbisEncoderBuilder};

use super::lossy::{BlockEncoder, check_layout, serial_number, wrong_bitrate};
use crate::destination::Destination;
use crate::error::{Error, Result};
use crate::metadata::Metadata;
use crate::{Spec, WriterSettings};

/// oggenc's `-q 5`: about 160 kbit/s for stereo at 44.1 kHz.
const DEFAULT_QUALITY: f32 = 0.5;

pub(super) struct Vorbis {
    encoder: Option<Movable>,
    pages: Receiver<Vec<u8>>,
    planes: Vec<Vec<f32>>,
}

struct Movable(VorbisEncoder<Sink>);

// SAFETY: its pointers are to libvorbis and libogg state that it alone owns, and neither library
// ties that state to a thread.
unsafe impl Send for Movable {}

/// The encoder owns its sink, and lends it to no one.
struct Sink(Sender<Vec<u8>>);

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Nobody listens if the output was abandoned.
        let _ = self.0.send(bytes.into());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The bitrate is nominal: it picks a quality, as oggenc's does.
fn builder<W: Write>(spec: Spec, bitrate: Option<u32>, sink: W) -> VorbisEncoderBuilder<W> {
    let rate = NonZero::new(spec.rate).unwrap_or(NonZero::<u32>::MIN);
    let channels = NonZero::new(spec.channels as u8).unwrap_or(NonZero::<u8>::MIN);
    let mut builder = VorbisEncoderBuilder::new_with_serial(rate, channels, sink, 0);
    builder.bitrate_management_strategy(match bitrate {
        Some(bitrate) => Strategy::Vbr {
            target_bitrate: NonZero::new(bitrate).unwrap_or(NonZero::<u32>::MIN),
        },
        None => Strategy::QualityVbr {
            target_quality: DEFAULT_QUALITY,
        },
    });
    builder
}

/// libvorbis tells which bitrates it takes only by refusing the others.
fn bitrates(spec: Spec) -> Option<String> {
    let takes = |&kilobits: &u32| {
        builder(spec, Some(1000 * kilobits), io::sink())
            .build()
            .is_ok()
    };
    let mut candidates = 1..=256 * spec.channels as u32;
    let least = candidates.find(takes)?;
    Some(format!("{least} to {}", candidates.rfind(takes)?))
}

impl Vorbis {
    pub(super) fn new(settings: &WriterSettings, metadata: &Metadata) -> Result<Self> {
        let spec = settings.spec;
        check_layout("Vorbis", spec.channels, metadata.speakers)?;
        let (sender, pages) = mpsc::channel();
        let encoder = builder(spec, settings.bitrate, Sink(sender))
            .stream_serial(serial_number(settings, metadata) as i32)
            .comment_tags(metadata.ogg_comments())
            .map_err(|error| Error::Invalid(format!("Vorbis cannot hold a tag: {error}")))?
            .build();
        let encoder = encoder.map_err(|_| match bitrates(spec) {
            Some(takes) => wrong_bitrate("Vorbis", settings, &takes),
            None => Error::Invalid(format!(
                "Vorbis at {} Hz takes no bitrate: leave it out, or convert to 48 kHz",
                spec.rate
            )),
        })?;
        Ok(Self {
            encoder: Some(Movable(encoder)),
            pages,
            planes: vec![Vec::new(); spec.channels],
        })
    }

    fn write_pages(&self, out: &mut Destination) -> io::Result<()> {
        self.pages
            .try_iter()
            .try_for_each(|bytes| out.write(&bytes))
    }
}

impl BlockEncoder for Vorbis {
    fn block_frames(&self) -> usize {
        1024
    }

    fn encode(&mut self, block: &[f32], out: &mut Destination) -> io::Result<()> {
        let channels = self.planes.len();
        for (channel, plane) in self.planes.iter_mut().enumerate() {
            plane.clear();
            plane.extend(block[channel..].iter().step_by(channels));
        }
        let Movable(encoder) = self.encoder.as_mut().ok_or(io::ErrorKind::NotConnected)?;
        (encoder.encode_audio_block(&self.planes)).map_err(io::Error::other)?;
        self.write_pages(out)
    }

    fn finish(&mut self, rest: &[f32], _: u64, out: &mut Destination) -> io::Result<()> {
        // To libvorbis, an empty block is the end.
        if !rest.is_empty() {
            self.encode(rest, out)?;
        }
        let Movable(encoder) = self.encoder.take().ok_or(io::ErrorKind::NotConnected)?;
        encoder.finish().map_err(io::Error::other)?;
        self.write_pages(out)
    }
}
