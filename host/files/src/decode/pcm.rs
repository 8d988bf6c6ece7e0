//! Uncompressed samples, in every arrangement that WAV and AIFF allow.

use anyhow::Result;

use super::Opened;
use super::chunks::Walk;
use crate::input::Input;
use crate::metadata::Metadata;
use crate::stream::{Decoder, Findings, StreamInfo};
use crate::{SampleFormat, Spec};

/// How a stored sample differs from the [`SampleFormat`] that is delivered.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Packing {
    /// The sample fills its bytes.
    Plain,
    /// One byte, in two's complement.
    Signed8,
    /// The high bytes of a container of `bytes`.
    High {
        bytes: usize,
    },
    /// The low `bits` of four bytes, as ALSA has it.
    Low {
        bits: usize,
    },
    ALaw,
    MuLaw,
}

#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub(super) spec: Spec,
    pub(super) format: SampleFormat,
    pub(super) packing: Packing,
    pub(super) big_endian: bool,
}

impl Layout {
    fn stored_bytes(&self) -> usize {
        match self.packing {
            Packing::Plain => self.format.bytes(),
            Packing::Signed8 | Packing::ALaw | Packing::MuLaw => 1,
            Packing::High { bytes } => bytes,
            Packing::Low { .. } => 4,
        }
    }

    pub(super) fn stored_frame_bytes(&self) -> u64 {
        (self.stored_bytes() * self.spec.channels) as u64
    }

    fn unpack(&self, stored: &[u8], out: &mut [u8]) {
        let width = self.format.bytes();
        let pairs = stored
            .chunks_exact(self.stored_bytes())
            .zip(out.chunks_exact_mut(width));
        for (stored, out) in pairs {
            match self.packing {
                Packing::Plain => out.copy_from_slice(stored),
                Packing::Signed8 => out[0] = stored[0] ^ 0x80,
                Packing::High { bytes } => out.copy_from_slice(&stored[bytes - width..]),
                Packing::Low { bits } => {
                    let word = u32::from_le_bytes([stored[0], stored[1], stored[2], stored[3]]);
                    out.copy_from_slice(&(word << (32 - bits)).to_le_bytes()[4 - width..]);
                }
                Packing::ALaw => out.copy_from_slice(&expand_a_law(stored[0]).to_le_bytes()),
                Packing::MuLaw => out.copy_from_slice(&expand_mu_law(stored[0]).to_le_bytes()),
            }
        }
    }
}

/// ITU-T G.711.
fn expand_a_law(code: u8) -> i16 {
    let code = code ^ 0x55;
    let step = i16::from(code & 15) << 4 | 8;
    let size = match code >> 4 & 7 {
        0 => step,
        segment => (step + 0x100) << (segment - 1),
    };
    if code & 0x80 == 0 { -size } else { size }
}

/// ITU-T G.711.
fn expand_mu_law(code: u8) -> i16 {
    const BIAS: i16 = 0x84;
    let code = !code;
    let size = (((i16::from(code & 15) << 3) + BIAS) << (code >> 4 & 7)) - BIAS;
    if code & 0x80 == 0 { size } else { -size }
}

pub(super) struct Pcm {
    input: Input,
    layout: Layout,
    /// The audio's size in bytes, or `None` if it runs to the end of the input.
    declared: Option<u64>,
    consumed: u64,
    ended: bool,
    /// Continues after the audio, if chunks there are still unseen.
    pub(super) trailer: Option<Walk>,
    pub(super) warnings: Vec<String>,
    stored: Vec<u8>,
}

impl Pcm {
    /// `input` stands at the first sample.
    pub(super) fn new(input: Input, layout: Layout, declared: Option<u64>) -> Self {
        Self {
            input,
            layout,
            declared,
            consumed: 0,
            ended: false,
            trailer: None,
            warnings: Vec::new(),
            stored: Vec::new(),
        }
    }

    pub(super) fn opened(self, container: &'static str, metadata: Metadata) -> Opened {
        let bytes = self
            .declared
            .into_iter()
            .chain(self.input.remaining())
            .min();
        let info = StreamInfo {
            spec: self.layout.spec,
            format: self.layout.format,
            container,
            codec: match self.layout.packing {
                Packing::ALaw => "A-law",
                Packing::MuLaw => "mu-law",
                _ => "PCM",
            },
            lossy: false,
            frames: bytes.map(|bytes| bytes / self.layout.stored_frame_bytes()),
            // Without a declared size, a recorder may still be adding to the file.
            bounded: self.declared.is_some(),
            metadata,
        };
        (info, Box::new(self))
    }

    /// How many bytes to take for `frames` frames.
    fn budget(&self, frames: u64) -> u64 {
        let frame_bytes = self.layout.stored_frame_bytes();
        let left = self.declared.unwrap_or(u64::MAX) - self.consumed;
        if self.ended {
            0
        } else {
            frames.min(left / frame_bytes) * frame_bytes
        }
    }

    /// Books `taken` of `wanted` bytes, and returns them as whole frames.
    fn advance(&mut self, taken: u64, wanted: u64) -> u64 {
        let frame_bytes = self.layout.stored_frame_bytes();
        self.consumed += taken;
        if taken < wanted {
            self.ended = true;
            let found = self.consumed / frame_bytes;
            if let Some(declared) = self.declared {
                let declared = declared / frame_bytes;
                let warning = format!("it is cut short: {found} of {declared} frames are there");
                self.warnings.push(warning);
            } else if self.consumed % frame_bytes > self.consumed.is_multiple_of(2) as u64 {
                // One byte that makes the length even is padding.
                self.warnings
                    .push("it ends in the middle of a frame".into());
            }
        }
        taken / frame_bytes
    }
}

impl Decoder for Pcm {
    fn read(&mut self, out: &mut [u8]) -> Result<usize> {
        let layout = self.layout;
        let frame_bytes = layout.format.bytes() * layout.spec.channels;
        let wanted = self.budget((out.len() / frame_bytes) as u64) as usize;
        let stored = if layout.packing == Packing::Plain {
            &mut out[..wanted]
        } else {
            self.stored.resize(wanted, 0);
            &mut self.stored[..]
        };
        let taken = self.input.fill(stored)?;
        if layout.big_endian {
            stored
                .chunks_exact_mut(layout.stored_bytes())
                .for_each(<[u8]>::reverse);
        }
        if layout.packing != Packing::Plain {
            layout.unpack(&self.stored, out);
        }
        Ok(self.advance(taken as u64, wanted as u64) as usize * frame_bytes)
    }

    fn skip(&mut self, frames: u64) -> Result<u64> {
        let wanted = self.budget(frames);
        let taken = self.input.skip(wanted)?;
        Ok(self.advance(taken, wanted))
    }

    fn findings(&mut self) -> Findings {
        let mut findings = Findings {
            warnings: std::mem::take(&mut self.warnings),
            ..Findings::default()
        };
        if let (Some(mut walk), Some(declared)) = (self.trailer.take(), self.declared)
            && !self.ended
            && self.budget(1) == 0
        {
            let read = (self.input.skip(declared - self.consumed))
                .and_then(|_| walk.skip_padding(&mut self.input, declared))
                .and_then(|()| walk.collect_rest(&mut self.input));
            if let Err(error) = read {
                walk.warnings
                    .push(format!("cannot read the metadata after the audio: {error}"));
            }
            findings.warnings.append(&mut walk.warnings);
            findings.late_chunks = walk.chunks;
        }
        findings
    }
}

pub(crate) fn open_raw(input: Input, format: SampleFormat, spec: Spec) -> Opened {
    let layout = Layout {
        spec,
        format,
        packing: Packing::Plain,
        big_endian: false,
    };
    Pcm::new(input, layout, None).opened("raw", Metadata::default())
}
