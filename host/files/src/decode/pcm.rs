//! Uncompressed samples, in every arrangement that the containers allow.

use std::io;

use anyhow::{Context, Result, bail};

use super::chunks::Walk;
use super::codec::{Codec, Fault, Shape};
use super::part::{Opened, Part};
use super::search::{self, Format};
use crate::input::Input;
use crate::metadata::Metadata;
use crate::stream::{Findings, StreamInfo};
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
    /// Signed integers in the high `bits` of `slot` bytes, or floats.
    pub(super) fn linear(
        spec: Spec,
        bits: usize,
        slot: usize,
        is_float: bool,
        big_endian: bool,
    ) -> Result<Self> {
        let format = match (is_float, bits) {
            (true, 32) => SampleFormat::F32,
            (true, 64) => SampleFormat::F64,
            (true, _) => bail!("it claims {bits}-bit floats: only 32 and 64 exist"),
            _ => SampleFormat::integer(bits)
                .with_context(|| format!("it claims {bits}-bit samples: baton takes up to 32"))?,
        };
        let packing = match (format, slot) {
            (SampleFormat::U8, 1) => Packing::Signed8,
            _ if slot == format.bytes() => Packing::Plain,
            (SampleFormat::S16 | SampleFormat::S24, 3 | 4) => Packing::High { bytes: slot },
            _ => bail!("it claims {bits}-bit samples in {slot} bytes"),
        };
        Ok(Self {
            spec,
            format,
            packing,
            big_endian,
        })
    }

    /// By the four letters that Apple's formats know it by, unless they name a compression.
    pub(super) fn named(name: &[u8], spec: Spec, bits: usize) -> Result<Option<Self>> {
        let name = name.to_ascii_lowercase();
        // Little-endian integers have their names backwards, though libsndfile misspells one.
        let big_endian = !matches!(&name[..], b"sowt" | b"42ni" | b"42n1" | b"23ni");
        let (format, packing) = match &name[..] {
            b"none" | b"twos" | b"sowt" => {
                return Self::linear(spec, bits, bits.div_ceil(8), false, big_endian).map(Some);
            }
            b"in24" | b"42ni" | b"42n1" => (SampleFormat::S24, Packing::Plain),
            b"in32" | b"23ni" => (SampleFormat::S32, Packing::Plain),
            b"raw " => (SampleFormat::U8, Packing::Plain),
            b"fl32" => (SampleFormat::F32, Packing::Plain),
            b"fl64" => (SampleFormat::F64, Packing::Plain),
            b"alaw" => (SampleFormat::S16, Packing::ALaw),
            b"ulaw" => (SampleFormat::S16, Packing::MuLaw),
            _ => return Ok(None),
        };
        Ok(Some(Self {
            spec,
            format,
            packing,
            big_endian,
        }))
    }

    fn swap(&self, stored: &mut [u8]) {
        if self.big_endian {
            (stored.chunks_exact_mut(self.stored_bytes())).for_each(<[u8]>::reverse);
        }
    }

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

/// For a container that keeps samples in packets.
impl Codec for Layout {
    fn shape(&self) -> Shape {
        let codec = match self.packing {
            Packing::ALaw => "A-law",
            Packing::MuLaw => "mu-law",
            _ => "PCM",
        };
        let Self { spec, format, .. } = *self;
        Shape {
            codec,
            spec,
            format,
        }
    }

    fn decode(&mut self, packet: &[u8], pcm: &mut Vec<u8>) -> Result<(), Fault> {
        let frames = packet.len() / self.stored_frame_bytes() as usize;
        let (start, length) = (pcm.len(), frames * self.shape().frame_bytes());
        if self.packing == Packing::Plain {
            pcm.extend_from_slice(&packet[..length]);
            self.swap(&mut pcm[start..]);
        } else {
            let mut stored = packet.to_vec();
            self.swap(&mut stored);
            pcm.resize(start + length, 0);
            self.unpack(&stored, &mut pcm[start..]);
        }
        Ok(())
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
    layout: Layout,
    /// The audio's size in bytes, or `None` if it runs to the end of the input.
    declared: Option<u64>,
    consumed: u64,
    ended: bool,
    /// Continues after the audio.
    pub(super) trailer: Option<Walk>,
    /// Whether the chunks there are still unseen, and wanted.
    pub(super) has_late_chunks: bool,
    /// Bytes 8 to 10 of the file. Where its size is in doubt, only they show that another starts.
    pub(super) kind: Option<[u8; 3]>,
    findings: Findings,
    stored: Vec<u8>,
}

impl Pcm {
    pub(super) fn new(layout: Layout, declared: Option<u64>) -> Self {
        Self {
            layout,
            declared,
            consumed: 0,
            ended: false,
            trailer: None,
            has_late_chunks: false,
            kind: None,
            findings: Findings::default(),
            stored: Vec::new(),
        }
    }

    /// `input` stands at the first sample.
    pub(super) fn opened(
        mut self,
        input: &Input,
        container: &'static str,
        metadata: Metadata,
    ) -> Opened {
        let bytes = self.declared.into_iter().chain(input.remaining()).min();

        let mut goes_on = false;
        if let Some(walk) = &mut self.trailer {
            self.findings.warnings.append(&mut walk.warnings);
            goes_on = walk.goes_on;
            self.kind.take_if(|_| walk.ends_well);
        }
        let info = StreamInfo {
            spec: self.layout.spec,
            format: self.layout.format,
            container,
            codec: self.layout.shape().codec,
            lossy: false,
            frames: bytes.map(|bytes| bytes / self.layout.stored_frame_bytes()),
            // Without a declared size, a recorder may still be adding to the file.
            bounded: self.declared.is_some() && !goes_on,
            metadata,
            tracks: Vec::new(),
        };
        Opened::new(info, self)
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
                self.findings.warnings.push(warning);
            } else if self.consumed % frame_bytes > self.consumed.is_multiple_of(2) as u64 {
                // One byte that makes the length even is padding.
                self.findings
                    .warnings
                    .push("it ends in the middle of a frame".into());
            }
        }
        taken / frame_bytes
    }

    /// How many of the next `wanted` bytes come before another file of this kind.
    fn own_bytes(&self, input: &mut Input, wanted: usize) -> io::Result<usize> {
        let Some(kind) = self.kind else {
            return Ok(wanted);
        };
        let bytes = input.peek(wanted + 11)?;
        let mut starts = memchr::memmem::find_iter(bytes, &kind).filter_map(|at| at.checked_sub(8));
        let next = starts.find(|&at| Format::by_signature(&bytes[at..]).is_some());
        Ok(next.unwrap_or(wanted))
    }

    /// Once the audio is spent, goes on to the end of the input or to the next file in it.
    fn finish(&mut self, input: &mut Input) -> io::Result<()> {
        let is_spent = !self.ended && self.budget(1) == 0;
        if let Some(mut walk) = self.trailer.take_if(|_| is_spent) {
            walk.finish(input)?;
            self.findings.warnings.append(&mut walk.warnings);
            if self.has_late_chunks {
                self.findings.late_chunks = walk.chunks;
            }
            let extra = search::skip_slack(input)?;
            self.findings.warnings.extend(search::slack_warning(extra));
        }
        Ok(())
    }
}

impl Part for Pcm {
    fn read(&mut self, input: &mut Input, out: &mut [u8]) -> Result<usize> {
        let layout = self.layout;
        let frame_bytes = layout.format.bytes() * layout.spec.channels;
        let wanted = self.budget((out.len() / frame_bytes) as u64) as usize;
        let own = self.own_bytes(input, wanted)?;
        let stored = if layout.packing == Packing::Plain {
            &mut out[..wanted]
        } else {
            self.stored.resize(wanted, 0);
            &mut self.stored[..]
        };
        let taken = input.fill(&mut stored[..own])?;
        layout.swap(stored);
        if layout.packing != Packing::Plain {
            layout.unpack(&self.stored, out);
        }
        let filled = self.advance(taken as u64, wanted as u64) as usize * frame_bytes;
        if filled < out.len() {
            self.finish(input)?;
        }
        Ok(filled)
    }

    fn skip(&mut self, input: &mut Input, frames: u64) -> Result<u64> {
        // What is not read cannot be searched.
        if self.kind.is_some() {
            return Ok(0);
        }
        let wanted = self.budget(frames);
        let taken = input.skip(wanted)?;
        Ok(self.advance(taken, wanted))
    }

    fn findings(&mut self, input: &mut Input) -> Findings {
        // An excerpt can end just where the audio does.
        if let Err(error) = self.finish(input) {
            let warning = format!("cannot read the metadata after the audio: {error}");
            self.findings.warnings.push(warning);
        }
        std::mem::take(&mut self.findings)
    }
}

pub(super) fn open_raw(input: &Input, format: SampleFormat, spec: Spec) -> Opened {
    let layout = Layout {
        spec,
        format,
        packing: Packing::Plain,
        big_endian: false,
    };
    Pcm::new(layout, None).opened(input, "raw", Metadata::default())
}
