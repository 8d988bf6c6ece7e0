//! Where the output starts and ends: after the rack's latency, and when its tail has died away.

use std::io::{Read, Seek, Write};
use std::ops::Range;

use baton_engine::Rack;
use baton_files::{SampleFormat, samples};
use baton_language::Time;
use tempfile::SpooledTempFile;

use crate::Warning;
use crate::error::{Error, Result};
use crate::memory::Memory;
use crate::output::Sink;
use crate::step::PIECE;
use crate::stop::Stop;

/// −96 dBFS.
const SILENT: f32 = 1.584_893_2e-5;
const LONGEST_SECONDS: u64 = 60;
/// Quiet frames wait in memory up to this size, and then on disk.
const HELD_IN_MEMORY: usize = 2 << 20;

/// What a render adds after its input ends.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Tail {
    /// Whatever the rack still emits above −96 dBFS, if it declares a tail, for up to 60 s.
    Auto,
    /// Nothing: the output is as long as the input.
    None,
    /// Exactly this much.
    Fixed(Time),
}

impl Tail {
    /// The same for a rack that goes on playing audio of its own, so that no silence marks the end.
    pub(crate) fn unheard(self, rack: &Rack) -> Self {
        if self != Self::Auto {
            return self;
        }
        let declared = rack.tail().and_then(|tail| tail.length);
        Self::Fixed(Time::Frames(
            self.longest(rack).min(declared.unwrap_or(u64::MAX)),
        ))
    }

    /// The frames that it is sure to add to the output of `rack`.
    pub(crate) fn certain(self, rack: &Rack) -> u64 {
        if self == Self::Auto {
            0
        } else {
            self.longest(rack)
        }
    }

    /// The most frames that it adds to the output of `rack`.
    pub(crate) fn longest(self, rack: &Rack) -> u64 {
        let rate = rack.input_format().rate;
        match self {
            Self::Auto if rack.tail().is_some() => LONGEST_SECONDS * u64::from(rate),
            Self::Fixed(time) => time.frames(rate),
            Self::Auto | Self::None => 0,
        }
    }
}

/// Gives all that a render would still take from a running rack whose input has ended: what its
/// latency holds, the rest of any added file, and the tail.
pub fn flush(
    rack: &mut Rack,
    mut tail: Tail,
    memory: &mut impl Memory,
    stop: &Stop,
) -> Result<Option<Warning>> {
    if rack.plays_on() {
        tail = tail.unheard(rack);
    }
    let mut trimmer = Trimmer::new(tail, rack);
    let playing = rack.least_frames().saturating_sub(rack.position());
    let mut left = playing.saturating_add(trimmer.silence_needed());
    (trimmer.owed, trimmer.latency) = (trimmer.latency + playing, 0);
    let mut planes = vec![vec![0.0; PIECE]; rack.output_format().channels];
    let certain = trimmer.owed.saturating_add(tail.certain(rack));
    memory.prepare(planes.len(), usize::try_from(certain).unwrap_or(usize::MAX))?;
    while let frames @ 1.. = left.min(PIECE as u64) as usize {
        left -= frames as u64;
        planes.iter_mut().for_each(|plane| plane.truncate(frames));
        let silence = vec![&[0.0; PIECE][..frames]; rack.input_format().channels];
        rack.process(&silence, &mut planes);
        rack.take_fault().map_or(Ok(()), Err)?;
        stop.check()?;
        if !trimmer.pass(&planes, 0, &mut |planes| memory.write(planes))? {
            break;
        }
    }
    Ok(trimmer.warning())
}

/// Passes on the frames of a rack's output that belong in the render. Every decision is made at a
/// frame, so the length does not depend on how the stream is cut.
pub(crate) struct Trimmer {
    /// Frames of latency still to drop.
    latency: u64,
    longest: u64,
    /// Frames of input whose output has not come yet.
    owed: u64,
    ring_out: Option<RingOut>,
}

/// An automatic tail. Positions count from the end of the input.
struct RingOut {
    /// The silence after which nothing more can emerge.
    gap: u64,
    position: u64,
    /// The end of the last audible frame.
    audible: u64,
    /// The frames since, which are kept only if more sound follows.
    held: SpooledTempFile,
    died_away: bool,
}

impl Trimmer {
    pub(crate) fn new(tail: Tail, rack: &Rack) -> Self {
        // A low tone is under the threshold for a while at each zero crossing, whatever the rack
        // declares.
        let least_gap = u64::from(rack.input_format().rate / 20);
        let ring_out = rack
            .tail()
            .filter(|_| tail == Tail::Auto)
            .map(|tail| RingOut {
                gap: tail.gap.max(least_gap),
                position: 0,
                audible: 0,
                held: SpooledTempFile::new(HELD_IN_MEMORY),
                died_away: false,
            });
        Self {
            latency: rack.latency() as u64,
            longest: tail.longest(rack),
            owed: 0,
            ring_out,
        }
    }

    /// How much silence the rack may need after the input. An automatic tail listens on past its
    /// limit, to learn whether anything was cut.
    pub(crate) fn silence_needed(&self) -> u64 {
        let listening = if self.ring_out.is_some() {
            self.longest
        } else {
            0
        };
        self.longest.saturating_add(self.latency + listening)
    }

    /// Takes the output for a piece that held `input_frames` of input. Says whether it wants more.
    pub(crate) fn pass(
        &mut self,
        planes: &[Vec<f32>],
        input_frames: usize,
        sink: Sink,
    ) -> Result<bool> {
        let frames = planes[0].len();
        let start = self.latency.min(frames as u64) as usize;
        self.latency -= start as u64;
        self.owed += input_frames as u64;
        let body = self.owed.min((frames - start) as u64) as usize;
        self.owed -= body as u64;
        let Some(ring_out) = &mut self.ring_out else {
            return sink(&slices(planes, start..frames)).map(|()| true);
        };
        sink(&slices(planes, start..start + body))?;
        ring_out.pass(&slices(planes, start + body..frames), self.longest, sink)
    }

    pub(crate) fn warning(&self) -> Option<Warning> {
        let is_cut = self
            .ring_out
            .as_ref()
            .is_some_and(|ring_out| !ring_out.died_away);
        is_cut.then_some(Warning::TailCut(LONGEST_SECONDS))
    }
}

impl RingOut {
    fn pass(&mut self, planes: &[&[f32]], longest: u64, sink: Sink) -> Result<bool> {
        let first = self.position;
        let mut wants_more = true;
        for frame in 0..planes[0].len() {
            self.position += 1;
            if planes.iter().any(|plane| plane[frame].abs() >= SILENT) {
                self.audible = self.position.min(longest);
                wants_more = self.position <= longest;
            } else if self.position - self.audible > self.gap {
                (self.died_away, wants_more) = (true, false);
            }
            if !wants_more {
                break;
            }
        }
        let index = |position: u64| position.min(longest).saturating_sub(first) as usize;
        let (audible, end) = (index(self.audible), index(self.position));
        if audible > 0 || (self.audible == longest && first >= longest) {
            self.release(planes.len(), sink)?;
            sink(&slices(planes, 0..audible))?;
        }
        let mut quiet = vec![[0; 4]; (end - audible) * planes.len()];
        samples::interleave(&slices(planes, audible..end), &mut quiet, f32::to_le_bytes);
        self.held
            .write_all(quiet.as_flattened())
            .map_err(Error::temporary_file("write"))?;
        Ok(wants_more)
    }

    fn release(&mut self, channels: usize, sink: Sink) -> Result<()> {
        const FRAMES: usize = 4096;
        let failure = &Error::temporary_file("read");
        let mut left = self.held.stream_position().map_err(failure)? as usize / (4 * channels);
        self.held.rewind().map_err(failure)?;
        while let frames @ 1.. = left.min(FRAMES) {
            let mut bytes = vec![0; 4 * channels * frames];
            let mut planes = vec![vec![0.0; frames]; channels];
            self.held.read_exact(&mut bytes).map_err(failure)?;
            samples::decode(&bytes, SampleFormat::F32, &mut planes);
            sink(&slices(&planes, 0..frames))?;
            left -= frames;
        }
        self.held.rewind().map_err(failure)
    }
}

fn slices(planes: &[impl AsRef<[f32]>], range: Range<usize>) -> Vec<&[f32]> {
    planes
        .iter()
        .map(|plane| &plane.as_ref()[range.clone()])
        .collect()
}
