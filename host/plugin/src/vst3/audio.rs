//! Channel layouts, and the process call.

use std::slice;
use std::sync::atomic::Ordering::Relaxed;

use vst3::ComRef;
use vst3::Steinberg::Vst::ProcessContext_::StatesAndFlags_ as State;
use vst3::Steinberg::Vst::*;
use vst3::Steinberg::*;

use super::{Rack, guarded};
use crate::parameter::STATUS_ID;
use crate::player::{Audio, Event, LAYOUTS, Layout, Player, bus};
use crate::source::lock;
use crate::transport::Transport;

/// The points that a block may have. Past half of them, only each parameter's last is taken.
const MOST_POINTS: usize = 16_384;
const FLOATS: i32 = SymbolicSampleSizes_::kSample32 as i32;

pub(super) struct Running {
    player: Player,
    /// A block's points, each after its frame and its place in the order that they came in.
    points: Vec<(usize, usize, Event)>,
    /// The bulletins that the host has been alerted to.
    announced: Option<u32>,
}

impl Running {
    pub(super) fn new(player: Player) -> Self {
        Self {
            player,
            points: Vec::with_capacity(MOST_POINTS),
            announced: None,
        }
    }

    fn gather(&mut self, changes: ComRef<'_, IParameterChanges>) {
        // SAFETY: here and below, the host's objects are asked for what they say that they hold.
        let count = unsafe { changes.getParameterCount() };
        // SAFETY: as above.
        let queues =
            (0..count).filter_map(|at| unsafe { ComRef::from_raw(changes.getParameterData(at)) });
        for queue in queues {
            // SAFETY: as above.
            let (id, count) = unsafe { (queue.getParameterId(), queue.getPointCount()) };
            for index in 0..count {
                let (mut frame, mut share, order) = (0, 0.0, self.points.len());
                let room = if index + 1 == count {
                    MOST_POINTS
                } else {
                    MOST_POINTS / 2
                };
                // SAFETY: as above.
                let result = unsafe { queue.getPoint(index, &mut frame, &mut share) };
                if order < room && result == kResultOk {
                    self.points
                        .push((frame.max(0) as usize, order, Event::Share(id, share)));
                }
            }
        }
        self.points
            .sort_unstable_by_key(|&(frame, order, _)| (frame, order));
    }

    /// Moves the status parameter to a value that it did not have, and says whether the host took it.
    fn announce(changes: ComRef<'_, IParameterChanges>, bulletins: u32) -> bool {
        let (mut index, share) = (0, f64::from(bulletins % 100 + 1) / 1000.0);
        // SAFETY: the host's object gives a queue that lasts for the call, or null.
        let queue = unsafe { ComRef::from_raw(changes.addParameterData(&STATUS_ID, &mut index)) };
        // SAFETY: as above.
        queue.is_some_and(|queue| unsafe { queue.addPoint(0, share, &mut index) } == kResultOk)
    }
}

/// # Safety
/// `first` is null, or points to `count` of them.
unsafe fn array<'a, T>(first: *const T, count: i32) -> &'a [T] {
    match first.is_null() {
        true => &[],
        // SAFETY: as above.
        false => unsafe { slice::from_raw_parts(first, count.max(0) as usize) },
    }
}

fn transport(context: &ProcessContext) -> Transport {
    let has = |flags| context.state & flags as u32 == flags as u32;
    Transport {
        bpm: has(State::kTempoValid).then_some(context.tempo),
        seconds: has(State::kPlaying)
            .then(|| context.projectTimeSamples as f64 / context.sampleRate),
        beats: has(State::kPlaying | State::kProjectTimeMusicValid)
            .then_some(context.projectTimeMusic),
    }
}

impl IAudioProcessorTrait for Rack {
    unsafe fn setBusArrangements(
        &self,
        inputs: *mut SpeakerArrangement,
        input_count: i32,
        outputs: *mut SpeakerArrangement,
        output_count: i32,
    ) -> tresult {
        // SAFETY: the host's pointers.
        let arrangements = unsafe { (array(inputs, input_count), array(outputs, output_count)) };
        let ([input, key @ ..], [output]) = arrangements else {
            return kResultFalse;
        };
        let [inputs, outputs] = [input, output].map(|speakers| speakers.count_ones() as usize);
        let (layout, key) = (
            Layout { inputs, outputs },
            key.first().map_or(0, |it| it.count_ones()),
        );
        if !LAYOUTS.contains(&layout) || key > 2 || self.instance.is_active() {
            return kResultFalse;
        }
        self.instance.set_layout(layout);
        if key > 0 {
            self.key_channels.store(key, Relaxed);
        }
        kResultOk
    }

    unsafe fn getBusArrangement(
        &self,
        direction: BusDirection,
        index: i32,
        speakers: *mut SpeakerArrangement,
    ) -> tresult {
        // SAFETY: the host's pointer.
        let Some((speakers, (_, channels))) =
            unsafe { speakers.as_mut() }.zip(self.bus(direction, index))
        else {
            return kInvalidArgument;
        };
        *speakers = if channels == 1 {
            SpeakerArr::kMono
        } else {
            SpeakerArr::kStereo
        };
        kResultOk
    }

    unsafe fn canProcessSampleSize(&self, size: i32) -> tresult {
        if size == FLOATS {
            kResultOk
        } else {
            kResultFalse
        }
    }

    unsafe fn getLatencySamples(&self) -> u32 {
        // Some hosts ask before they activate.
        if !self.instance.is_active() {
            self.instance.rehearse(*lock(&self.setup));
        }
        let latency = self.instance.latency();
        self.told_latency.store(latency, Relaxed);
        latency
    }

    unsafe fn setupProcessing(&self, setup: *mut ProcessSetup) -> tresult {
        // SAFETY: the host's pointer.
        let Some(setup) = unsafe { setup.as_ref() }.filter(|it| it.symbolicSampleSize == FLOATS)
        else {
            return kResultFalse;
        };
        *lock(&self.setup) = (setup.sampleRate, setup.maxSamplesPerBlock.max(1) as usize);
        kResultOk
    }

    unsafe fn setProcessing(&self, _state: TBool) -> tresult {
        if let Ok(Some(running)) = self.running.try_lock().as_deref_mut() {
            running.player.reset();
        }
        kResultOk
    }

    unsafe fn process(&self, data: *mut ProcessData) -> tresult {
        // SAFETY: the host's pointer.
        let Some(data) = unsafe { data.as_ref() }
            .filter(|it| it.symbolicSampleSize == FLOATS || it.numSamples == 0)
        else {
            return kInvalidArgument;
        };
        let frames = data.numSamples.max(0) as usize;
        // SAFETY: the host lends all that `data` points to for the call.
        let (inputs, outputs) = unsafe {
            (
                array(data.inputs, data.numInputs),
                array(data.outputs, data.numOutputs),
            )
        };
        let key = inputs.get(1).filter(|_| self.has_key.load(Relaxed));
        let [input, key, output] = [inputs.first(), key, outputs.first()].map(|buffers| {
            // SAFETY: as above, and the samples are floats.
            let lent = |it: &AudioBusBuffers| unsafe {
                bus(
                    it.__field0.channelBuffers32,
                    it.numChannels.max(0) as usize,
                    frames,
                )
            };
            buffers.filter(|_| frames > 0).map_or([None; 2], lent)
        });
        if !outputs.is_empty() {
            // SAFETY: as above.
            unsafe { (*data.outputs).silenceFlags = 0 };
        }
        // SAFETY: as above.
        let (context, changes, replies) = unsafe {
            let [changes, replies] = [data.inputParameterChanges, data.outputParameterChanges];
            (
                data.processContext.as_ref(),
                ComRef::from_raw(changes),
                ComRef::from_raw(replies),
            )
        };
        guarded(|| {
            let mut running = self.running.try_lock();
            let Ok(Some(running)) = running.as_deref_mut() else {
                output
                    .iter()
                    .flatten()
                    .copied()
                    .flatten()
                    .for_each(|sample| sample.set(0.0));
                return kNotInitialized;
            };
            changes.inspect(|&changes| running.gather(changes));
            let first = context
                .filter(|_| frames > 0)
                .map(|it| (0, Event::Transport(transport(it))));
            let points = running
                .points
                .drain(..)
                .map(|(frame, _, event)| (frame, event));
            (running.player).process(
                &Audio {
                    frames,
                    input,
                    key,
                    output,
                },
                first.into_iter().chain(points),
            );
            let bulletins = self.bulletins.load(Relaxed);
            if running.announced != Some(bulletins)
                && replies.is_some_and(|it| Running::announce(it, bulletins))
            {
                running.announced = Some(bulletins);
            }
            kResultOk
        })
    }

    unsafe fn getTailSamples(&self) -> u32 {
        self.instance.tail()
    }
}

impl IProcessContextRequirementsTrait for Rack {
    unsafe fn getProcessContextRequirements(&self) -> u32 {
        use IProcessContextRequirements_::Flags_::*;
        (kNeedProjectTimeMusic | kNeedTempo | kNeedTransportState) as u32
    }
}
