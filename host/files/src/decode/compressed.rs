//! What every compressed format shares: the encoder's priming and padding are left out, damage
//! becomes silence of its length, and whatever went wrong is told.

use std::ops::Range;

use anyhow::{Result, ensure};

use super::codec::{Codec, Fault, Shape};
use super::part::{Opened, Part};
use super::search::slack_warning;
use super::{changes_shape, contained};
use crate::SampleFormat;
use crate::input::Input;
use crate::metadata::Metadata;
use crate::stream::{Findings, StreamInfo};

/// The longest gap that is taken for real and filled with silence, if no damaged bytes vouch for it.
const MAX_GAP_SECONDS: u64 = 60;
/// How many such bytes vouch for another second.
const LEAST_BYTES_A_SECOND: u64 = 1000;
/// One packet of another shape may be damage. So many in a row are another stream.
const CHANGED_PACKETS: u32 = 8;

/// Finds a stream's packets, and knows when each is due.
pub(super) trait Container: Send {
    /// Gives `playout` a little more: any loss first, then any audio.
    fn advance(&mut self, input: &mut Input, playout: &mut Playout) -> Result<Option<End>>;
}

/// How a stream ended.
pub(super) struct End {
    /// The bytes after its last good packet.
    pub(super) rest: u64,
    /// Whether nothing suggests that there should be more.
    pub(super) is_whole: bool,
}

/// Decoded audio on its way out.
pub(super) struct Playout {
    pub(super) codec: Box<dyn Codec>,
    pub(super) shape: Shape,
    pub(super) pcm: Vec<u8>,
    /// Decoded frames that are not to be heard.
    pub(super) priming: Range<u64>,
    pub(super) padding: Range<u64>,
    /// The frames to be heard, if the stream says so exactly.
    pub(super) declared: Option<u64>,
    /// The frames before `pcm`, decoded or lost.
    position: u64,
    /// Frames of silence to deliver before `pcm`.
    silence: u64,
    damaged: u64,
    paused: u64,
    /// Bytes amid the audio that took none of its time.
    stray: u64,
    /// Packets in a row of another shape.
    changed: u32,
}

impl Playout {
    pub(super) fn new(codec: Box<dyn Codec>) -> Self {
        Self {
            shape: codec.shape(),
            codec,
            pcm: Vec::new(),
            priming: 0..0,
            padding: 0..0,
            declared: None,
            position: 0,
            silence: 0,
            damaged: 0,
            paused: 0,
            stray: 0,
            changed: 0,
        }
    }

    /// Decodes a packet that should last `frames`.
    pub(super) fn decode(&mut self, packet: &[u8], frames: u64) -> Result<()> {
        match self.codec.decode(packet, &mut self.pcm) {
            Ok(()) => {
                self.changed = 0;
                return Ok(());
            }
            Err(Fault::Refused(error)) => return Err(error),
            Err(Fault::Changed) if self.changed + 1 == CHANGED_PACKETS => {
                return Err(changes_shape());
            }
            Err(Fault::Changed) => self.changed += 1,
            Err(Fault::Damaged) => self.changed = 0,
        }
        self.lose(frames, packet.len() as u64);
        Ok(())
    }

    /// The frames in `pcm`.
    pub(super) fn frames(&self) -> u64 {
        (self.pcm.len() / self.shape.frame_bytes()) as u64
    }

    /// Puts `frames` of silence in place of `bytes` of damage, so that what follows stays in time.
    pub(super) fn lose(&mut self, frames: u64, bytes: u64) {
        let seconds = MAX_GAP_SECONDS + bytes / LEAST_BYTES_A_SECOND;
        let frames = frames.min(seconds * u64::from(self.shape.spec.rate));
        let unwanted: u64 = self
            .pass(frames)
            .iter()
            .map(|part| part.end - part.start)
            .sum();
        self.damaged += frames - unwanted;
        self.silence += frames - unwanted;
        self.stray += if frames == 0 { bytes } else { 0 };
    }

    /// Fills a gap in the timestamps with silence, if it is too long to be jitter, and says so.
    pub(super) fn pause(&mut self, frames: u64) -> bool {
        let is_real = frames >= u64::from(self.shape.spec.rate / 10);
        if is_real {
            let damaged = self.damaged;
            self.lose(frames, 0);
            self.paused += std::mem::replace(&mut self.damaged, damaged) - damaged;
        }
        is_real
    }

    pub(super) fn position(&self) -> u64 {
        self.position
    }

    /// Moves on by `frames`, and says which of them are unwanted, the later first.
    fn pass(&mut self, frames: u64) -> [Range<u64>; 2] {
        let start = self.position;
        self.position += frames;
        let offset = |frame: u64| frame.clamp(start, self.position) - start;
        [&self.padding, &self.priming].map(|unwanted| offset(unwanted.start)..offset(unwanted.end))
    }
}

pub(super) fn opened(
    name: &'static str,
    frames: Option<u64>,
    metadata: Metadata,
    playout: Playout,
    container: impl Container + 'static,
) -> Opened {
    let Shape {
        spec,
        format,
        codec,
    } = playout.shape;
    let info = StreamInfo {
        spec,
        format,
        container: name,
        codec,
        lossy: format == SampleFormat::F32 && codec != "PCM",
        frames,
        bounded: false,
        metadata,
        tracks: Vec::new(),
    };
    let order = playout.codec.order();
    let part = Compressed {
        container: Box::new(container),
        playout,
        cursor: 0,
        consumed: 0,
        delivered: 0,
        ended: false,
        warnings: Vec::new(),
    };
    Opened::new(info, part).in_order(order)
}

struct Compressed {
    container: Box<dyn Container>,
    playout: Playout,
    /// The bytes of the playout's `pcm` that are spent.
    cursor: usize,
    /// Bytes of input.
    consumed: u64,
    delivered: u64,
    ended: bool,
    warnings: Vec<String>,
}

impl Compressed {
    fn advance(&mut self, input: &mut Input) -> Result<()> {
        let (playout, start) = (&mut self.playout, input.position());
        playout.pcm.clear();
        self.cursor = 0;
        let end = self.container.advance(input, playout)?;
        self.consumed += input.position().saturating_sub(start);
        let frame_bytes = playout.shape.frame_bytes();
        for unwanted in playout.pass(playout.frames()) {
            playout
                .pcm
                .drain(unwanted.start as usize * frame_bytes..unwanted.end as usize * frame_bytes);
        }
        end.map_or(Ok(()), |end| self.end(end))
    }

    fn end(&mut self, End { rest, is_whole }: End) -> Result<()> {
        self.ended = true;
        let playout = &mut self.playout;
        let found = self.delivered + playout.silence;
        ensure!(
            found == 0 || playout.damaged < found,
            "none of its audio can be decoded"
        );
        match playout.declared {
            Some(declared) if found < declared => {
                let bytes_a_frame = self.consumed.saturating_sub(rest) as f64 / found as f64;
                // If the bytes for what is missing are there, it is damaged rather than cut off.
                if rest > 0 && rest as f64 >= 0.5 * bytes_a_frame * (declared - found) as f64 {
                    (playout.priming, playout.padding) = (0..0, 0..0);
                    playout.lose(declared - found, rest);
                } else {
                    self.warnings.push(format!(
                        "it is cut short: {found} of {declared} frames are there"
                    ));
                }
            }
            None if !is_whole => self
                .warnings
                .push(format!("it is cut short or damaged after {found} frames")),
            _ => self.warnings.extend(slack_warning(rest)),
        }
        Ok(())
    }

    fn fill(&mut self, input: &mut Input, out: &mut [u8]) -> Result<usize> {
        let frame_bytes = self.playout.shape.frame_bytes();
        let mut filled = 0;
        while filled < out.len() {
            let (playout, room) = (&mut self.playout, &mut out[filled..]);
            let count = if playout.silence > 0 {
                let frames = playout.silence.min((room.len() / frame_bytes) as u64);
                playout.silence -= frames;
                let count = frames as usize * frame_bytes;
                room[..count].fill(if playout.shape.format == SampleFormat::U8 {
                    0x80
                } else {
                    0
                });
                count
            } else {
                let count = room.len().min(playout.pcm.len() - self.cursor);
                room[..count].copy_from_slice(&playout.pcm[self.cursor..][..count]);
                self.cursor += count;
                count
            };
            filled += count;
            self.delivered += (count / frame_bytes) as u64;
            match count {
                0 if self.ended => break,
                0 => self.advance(input)?,
                _ => {}
            }
        }
        Ok(filled)
    }
}

impl Part for Compressed {
    fn read(&mut self, input: &mut Input, out: &mut [u8]) -> Result<usize> {
        contained(|| self.fill(input, out))
    }

    fn findings(&mut self, _: &mut Input) -> Findings {
        let mut warnings = std::mem::take(&mut self.warnings);
        if let frames @ 1.. = std::mem::take(&mut self.playout.damaged) {
            warnings.push(format!(
                "{frames} damaged frames were replaced with silence"
            ));
        }
        if let frames @ 1.. = std::mem::take(&mut self.playout.paused) {
            warnings.push(format!(
                "{frames} frames of silence fill gaps in its audio, to keep it with the picture"
            ));
        }
        if let bytes @ 1.. = std::mem::take(&mut self.playout.stray) {
            warnings.push(format!("{bytes} damaged bytes amid the audio were ignored"));
        }
        Findings {
            warnings,
            ..Findings::default()
        }
    }
}
