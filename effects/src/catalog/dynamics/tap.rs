//! A labelled point that side-chains listen to.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use baton_engine::{Block, Effect, Error, Format, Stage};

use crate::spec::{Category, EffectSpec, Problem, Setup};

pub(crate) static TAP: EffectSpec = EffectSpec::new(
    "tap",
    Category::Dynamics,
    "Marks a point for a later stage's `key` to listen to",
    build,
)
.with_details(
    "It needs a label, and passes audio unchanged. A key is delayed by the latency between the \
     tap and the stage that listens, so the two stay in step. Inside `channels`, a tap offers \
     just those channels. A bypassed tap offers silence. Of taps that `repeat` copies, a key \
     hears the nearest before it.",
)
.with_example("dry: tap; gain -6dB; compressor threshold=-30dB key=dry");

/// The latest block to pass a tap, indexed by position in the stream.
///
/// A rack with a key is never split between threads, so the atomics order nothing: they only let
/// stages share this safely, at the price of plain loads and stores.
pub(super) struct Tapped {
    format: Format,
    /// Each channel's ring. Its length is a power of two.
    samples: Box<[AtomicU32]>,
    ring: usize,
    /// The unbroken span of frames that the tap has passed.
    start: AtomicU64,
    end: AtomicU64,
}

impl Tapped {
    pub(super) fn format(&self) -> Format {
        self.format
    }

    fn channel(&self, index: usize) -> &[AtomicU32] {
        &self.samples[index * self.ring..][..self.ring]
    }

    /// Reads the frames from `position` on, of a stream at `rate`: silence where the tap did not run.
    ///
    /// A level detector needs no better conversion between rates than to repeat or skip samples.
    pub(super) fn read(&self, channel: usize, position: u64, rate: u32, output: &mut [f32]) {
        let (ring, held) = (
            self.channel(channel),
            self.start.load(Relaxed)..self.end.load(Relaxed),
        );
        let at = |frame: u64| {
            let bits = ring[frame as usize & (ring.len() - 1)].load(Relaxed);
            if held.contains(&frame) {
                f32::from_bits(bits)
            } else {
                0.0
            }
        };
        if rate == self.format.rate {
            for (sample, frame) in output.iter_mut().zip(position..) {
                *sample = at(frame);
            }
            return;
        }
        let (ours, theirs) = (u64::from(self.format.rate), u64::from(rate));
        let within_second = position % theirs * ours;
        let mut frame = position / theirs * ours + within_second / theirs;
        let mut remainder = within_second % theirs;
        for sample in output {
            *sample = at(frame);
            remainder += ours;
            while remainder >= theirs {
                (frame, remainder) = (frame + 1, remainder - theirs);
            }
        }
    }
}

/// A tap, as a later stage finds it.
#[derive(Clone)]
pub(super) struct TapPoint {
    pub(super) audio: Arc<Tapped>,
    /// The latency before it, in its frames.
    pub(super) upstream: usize,
}

/// The latest tap with each label, in lower case, among the stages built so far.
#[derive(Default)]
pub(crate) struct Taps {
    /// By how many crossfades each is being faded out. No stage that outlasts a tap may hear it.
    points: HashMap<(String, usize), TapPoint>,
    /// How many crossfades are fading out the stage that is being built.
    pub(crate) fading_out: usize,
}

impl Taps {
    fn offer(&mut self, label: &str, point: TapPoint) {
        (self.points).insert((label.to_lowercase(), self.fading_out), point);
    }
}

/// The tap that a parameter names. A stage that is being faded out may have lost its own.
pub(super) fn find_tap(
    setup: &mut Setup<'_>,
    param: &'static str,
) -> Result<Option<TapPoint>, Problem> {
    let Some(label) = setup.label(param) else {
        return Ok(None);
    };
    setup.keep_whole();
    let taps = setup.shared::<Taps>();
    let is_outgoing = taps.fading_out > 0;
    let mut depths = (0..=taps.fading_out).rev();
    match depths.find_map(|depth| taps.points.get(&(label.to_lowercase(), depth))) {
        None if !is_outgoing => Err(Problem::with_param(
            param,
            format!(
                "`{label}` is not an earlier tap; put a stage such as `NAME: tap` at the point to listen to, and give `key=NAME`"
            ),
        )),
        point => Ok(point.cloned()),
    }
}

struct Tap(Arc<Tapped>);

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    let Some(label) = setup.own_label else {
        return Err(Problem::new(
            "a tap needs a label for `key` to name, as in `kick: tap`",
        ));
    };
    let (format, ring) = (setup.format(), setup.format().block.next_power_of_two());
    setup.reserve(ring * format.channels * size_of::<AtomicU32>())?;
    let audio = Arc::new(Tapped {
        format,
        samples: (0..ring * format.channels)
            .map(|_| AtomicU32::new(0))
            .collect(),
        ring,
        start: AtomicU64::new(0),
        end: AtomicU64::new(0),
    });
    let point = TapPoint {
        audio: audio.clone(),
        upstream: setup.upstream,
    };
    setup.shared::<Taps>().offer(label, point);
    Ok(Stage::effect(Tap(audio)))
}

impl Effect for Tap {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        let (audio, position) = (&*self.0, block.position());
        for (index, channel) in block.channels().enumerate() {
            let ring = audio.channel(index);
            for (sample, frame) in channel.iter().zip(position..) {
                ring[frame as usize & (ring.len() - 1)].store(sample.to_bits(), Relaxed);
            }
        }
        if audio.end.load(Relaxed) != position {
            audio.start.store(position, Relaxed);
        }
        audio.end.store(position + block.frames() as u64, Relaxed);
        Ok(())
    }

    fn reset(&mut self) {
        self.0
            .samples
            .iter()
            .for_each(|sample| sample.store(0, Relaxed));
        self.0.start.store(0, Relaxed);
        self.0.end.store(0, Relaxed);
    }

    // There is no past to take over, and a swap would part the tap from its own rack's listeners.
    fn adopt(&mut self, _member: usize, _old: &mut dyn Effect, _old_member: usize) -> bool {
        true
    }
}
