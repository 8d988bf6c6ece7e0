//! Buses, activation and state.

use std::io::{self, BufReader, Read};
use std::sync::atomic::Ordering::Relaxed;

use vst3::ComRef;
use vst3::Steinberg::Vst::*;
use vst3::Steinberg::*;

use super::audio::Running;
use super::text::wide;
use super::{Rack, guarded};
use crate::source::lock;

const AUDIO: MediaType = MediaTypes_::kAudio as MediaType;
const INPUT: BusDirection = BusDirections_::kInput as BusDirection;

impl Rack {
    /// A bus's name and channels.
    pub(super) fn bus(&self, direction: BusDirection, index: i32) -> Option<(&'static str, usize)> {
        match (direction == INPUT, index) {
            (true, 0) => Some(("Input", self.instance.layout().inputs)),
            (true, 1) => Some(("Side chain", self.key_channels.load(Relaxed) as usize)),
            (false, 0) => Some(("Output", self.instance.layout().outputs)),
            _ => None,
        }
    }
}

impl IPluginBaseTrait for Rack {
    unsafe fn initialize(&self, _context: *mut FUnknown) -> tresult {
        kResultOk
    }

    unsafe fn terminate(&self) -> tresult {
        *lock(&self.handler) = None;
        kResultOk
    }
}

impl IComponentTrait for Rack {
    unsafe fn getControllerClassId(&self, _class: *mut TUID) -> tresult {
        kNotImplemented
    }

    unsafe fn setIoMode(&self, _mode: IoMode) -> tresult {
        kNotImplemented
    }

    unsafe fn getBusCount(&self, media: MediaType, direction: BusDirection) -> i32 {
        i32::from(media == AUDIO) * (1 + i32::from(direction == INPUT))
    }

    unsafe fn getBusInfo(
        &self,
        media: MediaType,
        direction: BusDirection,
        index: i32,
        info: *mut BusInfo,
    ) -> tresult {
        // SAFETY: the host's pointer.
        let info = unsafe { info.as_mut() }.filter(|_| media == AUDIO);
        let Some((info, (name, channels))) = info.zip(self.bus(direction, index)) else {
            return kInvalidArgument;
        };
        let (kind, flags) = match index {
            0 => (BusTypes_::kMain, BusInfo_::BusFlags_::kDefaultActive),
            _ => (BusTypes_::kAux, 0),
        };
        *info = BusInfo {
            mediaType: media,
            direction,
            channelCount: channels as i32,
            name: wide(name),
            busType: kind as BusType,
            flags: flags as u32,
        };
        kResultOk
    }

    unsafe fn getRoutingInfo(&self, _: *mut RoutingInfo, _: *mut RoutingInfo) -> tresult {
        kNotImplemented
    }

    unsafe fn activateBus(
        &self,
        media: MediaType,
        direction: BusDirection,
        index: i32,
        state: TBool,
    ) -> tresult {
        if media != AUDIO || self.bus(direction, index).is_none() {
            return kInvalidArgument;
        }
        if index == 1 {
            self.has_key.store(state != 0, Relaxed);
        }
        kResultOk
    }

    unsafe fn setActive(&self, state: TBool) -> tresult {
        guarded(|| {
            let (running, (rate, most_frames)) = (&mut *lock(&self.running), *lock(&self.setup));
            *running = None;
            self.instance.deactivate();
            if state == 0 {
                return kResultOk;
            }
            *running = self.instance.activate(rate, most_frames).map(Running::new);
            if running.is_some() {
                kResultOk
            } else {
                kOutOfMemory
            }
        })
    }

    unsafe fn setState(&self, stream: *mut IBStream) -> tresult {
        // SAFETY: the host's pointer.
        let stream = unsafe { ComRef::from_raw(stream) }.map(|it| BufReader::new(Stream(it)));
        guarded(
            || match stream.is_some_and(|stream| self.instance.load(stream)) {
                true => kResultOk,
                false => kResultFalse,
            },
        )
    }

    unsafe fn getState(&self, stream: *mut IBStream) -> tresult {
        // SAFETY: the host's pointer.
        let Some(stream) = (unsafe { ComRef::from_raw(stream) }) else {
            return kInvalidArgument;
        };
        let mut bytes = self.instance.save();
        let mut rest = &mut bytes[..];
        while !rest.is_empty() {
            let mut count = 0;
            // SAFETY: that many bytes are there.
            let result =
                unsafe { stream.write(rest.as_mut_ptr().cast(), rest.len() as i32, &mut count) };
            match rest.split_off_mut(..count as usize) {
                Some([_, ..]) if result == kResultOk => {}
                _ => return kResultFalse,
            }
        }
        kResultOk
    }
}

struct Stream<'a>(ComRef<'a, IBStream>);

impl Read for Stream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (room, mut count) = (buffer.len().min(1 << 20) as i32, 0);
        // SAFETY: there is that much room. Hosts differ in what they return at the end.
        unsafe { self.0.read(buffer.as_mut_ptr().cast(), room, &mut count) };
        Ok(count.clamp(0, room) as usize)
    }
}
