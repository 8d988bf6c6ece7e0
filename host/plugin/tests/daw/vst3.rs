//! A VST3 host, which processes in place and keeps values in 32 bits.
#![allow(non_snake_case, reason = "the interfaces name the methods")]
#![allow(
    clippy::unnecessary_cast,
    reason = "the constants have another type on Windows"
)]
#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "each is a call with pointers to locals"
)]

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ffi::c_void;
use std::mem::zeroed;
use std::ptr::null_mut;

use baton_conformance::count_allocations;
use vst3::Steinberg::Vst::ProcessContext_::StatesAndFlags_::*;
use vst3::Steinberg::Vst::*;
use vst3::Steinberg::*;
use vst3::{Class, ComPtr, ComWrapper, Interface};

use crate::host::{Call, Host};

pub(crate) struct Vst3 {
    component: ComPtr<IComponent>,
    processor: ComPtr<IAudioProcessor>,
    controller: ComPtr<IEditController>,
    handler: ComWrapper<Handler>,
    latency: u32,
    inputs: usize,
}

fn pointer<C: Class, I: Interface>(object: &ComWrapper<C>) -> *mut I {
    object.as_com_ref().unwrap().as_ptr()
}

fn text(units: &[TChar]) -> String {
    String::from_utf16(&units[..units.iter().position(|&it| it == 0).unwrap()]).unwrap()
}

fn class_named(name: &str) -> (ComPtr<IPluginFactory3>, TUID) {
    unsafe {
        let factory = ComPtr::from_raw(baton_plugin::GetPluginFactory()).unwrap();
        let factory = factory.cast::<IPluginFactory3>().unwrap();
        let mut class: PClassInfoW = zeroed();
        assert!((0..factory.countClasses()).any(|index| {
            factory.getClassInfoUnicode(index, &mut class) == kResultOk && text(&class.name) == name
        }));
        (factory, class.cid)
    }
}

impl Vst3 {
    fn infos(&self) -> impl Iterator<Item = ParameterInfo> {
        (0..unsafe { self.controller.getParameterCount() }).map(|index| unsafe {
            let mut info = zeroed();
            assert_eq!(
                self.controller.getParameterInfo(index, &mut info),
                kResultOk
            );
            info
        })
    }
}

impl Host for Vst3 {
    const NAME: &str = "vst3";

    fn open(name: &str) -> Self {
        unsafe {
            let (factory, class) = class_named(name);
            let mut object = null_mut();
            factory.createInstance(class.as_ptr(), IComponent_iid.as_ptr(), &mut object);
            let component = ComPtr::<IComponent>::from_raw(object.cast()).unwrap();
            assert_eq!(component.initialize(null_mut()), kResultOk);
            let (controller, handler) = (
                component.cast::<IEditController>().unwrap(),
                ComWrapper::new(Handler(0.into())),
            );
            controller.setComponentHandler(pointer(&handler));
            Self {
                processor: component.cast().unwrap(),
                component,
                controller,
                handler,
                latency: 0,
                inputs: 2,
            }
        }
    }

    fn parameters(&mut self) -> Vec<(String, u32)> {
        self.infos()
            .map(|info| (text(&info.title), info.id))
            .collect()
    }

    fn shown(&mut self, id: u32) -> String {
        let mut shown = [0; 128];
        unsafe {
            (self.controller).getParamStringByValue(
                id,
                self.controller.getParamNormalized(id),
                &mut shown,
            )
        };
        text(&shown) + &text(&self.infos().find(|info| info.id == id).unwrap().units)
    }

    fn read(&mut self, id: u32, text: &str) -> f64 {
        let (mut units, mut share) = (Vec::from_iter(text.encode_utf16().chain([0])), 0.0);
        assert_eq!(
            unsafe {
                self.controller
                    .getParamValueByString(id, units.as_mut_ptr(), &mut share)
            },
            kResultOk
        );
        (share as f32).into()
    }

    fn activate(
        &mut self,
        rate: f64,
        block: usize,
        (inputs, outputs): (usize, usize),
        has_key: bool,
    ) {
        let speakers = |channels| [SpeakerArr::kMono, SpeakerArr::kStereo][channels - 1];
        let mut setup = ProcessSetup {
            processMode: 0,
            symbolicSampleSize: 0,
            maxSamplesPerBlock: block as i32,
            sampleRate: rate,
        };
        unsafe {
            self.component.setActive(0);
            let arranged = (self.processor).setBusArrangements(
                [inputs, 2].map(speakers).as_mut_ptr(),
                2,
                &mut speakers(outputs),
                1,
            );
            assert_eq!(arranged, kResultOk);
            self.component.activateBus(0, 0, 1, has_key.into());
            self.processor.setupProcessing(&mut setup);
            (self.latency, self.inputs) = (self.processor.getLatencySamples(), inputs);
            assert_eq!(self.component.setActive(1), kResultOk);
            self.processor.setProcessing(1);
        }
    }

    fn process(&mut self, call: Call<'_>) {
        let frames = call.audio[0].len();
        // A bus that is not active may hold anything.
        let mut key = call.key.unwrap_or(vec![vec![1.0; frames]; 2]);
        let [mut main, mut key] = [call.audio, &mut key]
            .map(|it| Vec::from_iter(it.iter_mut().map(|it| it.as_mut_ptr())));
        let bus = |channels: &mut [*mut f32]| AudioBusBuffers {
            numChannels: channels.len() as i32,
            silenceFlags: 0,
            __field0: AudioBusBuffers__type0 {
                channelBuffers32: channels.as_mut_ptr(),
            },
        };
        let (mut inputs, mut output) = (
            [bus(&mut main[..self.inputs]), bus(&mut key)],
            bus(&mut main),
        );
        let mut ids = Vec::from_iter(call.changes.iter().map(|it| it.1));
        ids.sort();
        ids.dedup();
        let queue = |id| {
            let own = call.changes.iter().filter(|it| it.1 == id);
            let mut points = Vec::from_iter(own.map(|&(frame, _, share)| (frame as i32, share)));
            points.reserve(1);
            ComWrapper::new(Queue(id, points.into()))
        };
        let changes = ComWrapper::new(Changes(ids.into_iter().map(queue).collect()));
        let replies = ComWrapper::new(Changes(vec![queue(0)]));
        let mut context: ProcessContext = unsafe { zeroed() };
        if let Some(playing) = call.playing {
            context.state = (kPlaying | kTempoValid | kProjectTimeMusicValid) as u32;
            (context.sampleRate, context.projectTimeSamples) = (call.rate, playing.frame as i64);
            (context.tempo, context.projectTimeMusic) = (playing.bpm, playing.beats.unwrap());
        }
        let mut data = ProcessData {
            numSamples: frames as i32,
            numInputs: 2,
            numOutputs: 1,
            inputs: inputs.as_mut_ptr(),
            outputs: &mut output,
            inputParameterChanges: pointer(&changes),
            outputParameterChanges: pointer(&replies),
            processContext: &mut context,
            ..unsafe { zeroed() }
        };
        let allocations = count_allocations(|| {
            assert_eq!(unsafe { self.processor.process(&mut data) }, kResultOk)
        });
        assert_eq!(allocations, 0);
        for &(_, share) in replies.0[0].1.borrow().iter() {
            unsafe { self.controller.setParamNormalized(0, share) };
        }
        if self.handler.0.take() & RestartFlags_::kLatencyChanged as i32 != 0 {
            self.latency = unsafe { self.processor.getLatencySamples() };
        }
    }

    fn reset(&mut self) {
        assert_eq!(
            [0, 1].map(|state| unsafe { self.processor.setProcessing(state) }),
            [kResultOk; 2]
        );
    }

    fn latency(&mut self) -> u32 {
        self.latency
    }

    fn tail(&mut self) -> u32 {
        unsafe { self.processor.getTailSamples() }
    }

    fn save(&mut self) -> Vec<u8> {
        let stream = ComWrapper::new(Stream(RefCell::default()));
        assert_eq!(
            unsafe { self.component.getState(pointer(&stream)) },
            kResultOk
        );
        stream.0.take().into()
    }

    fn load(&mut self, state: &[u8]) -> bool {
        let stream = ComWrapper::new(Stream(RefCell::new(state.to_vec().into())));
        unsafe { self.component.setState(pointer(&stream)) == kResultOk }
    }
}

#[test]
fn a_racks_class_id_never_changes() {
    crate::host::save("voice.rack", "");
    let wanted = vst3::uid(0x14f5_279c, 0xb233_d84e, 0xc740_3ab5, 0x5478_32be);
    assert_eq!(class_named("voice").1, wanted);
}

/// Declares a class, with one interface whose methods are each a line.
macro_rules! class {
    ($name:ident($($field:ty),*): $interface:ident, $methods:ident, $this:ident {
        $($method:ident($($argument:tt: $type:ty),*) -> $result:ty = $body:expr;)*
    }) => {
        struct $name($($field),*);

        impl Class for $name {
            type Interfaces = ($interface,);
        }

        impl $methods for $name {$(
            #[allow(unused)]
            unsafe fn $method(&self, $($argument: $type),*) -> $result {
                let $this = self;
                unsafe { $body }
            }
        )*}
    };
}

class!(Handler(Cell<i32>): IComponentHandler, IComponentHandlerTrait, it {
    beginEdit(_: u32) -> tresult = kResultOk;
    performEdit(_: u32, _: f64) -> tresult = kResultOk;
    endEdit(_: u32) -> tresult = kResultOk;
    restartComponent(flags: i32) -> tresult = (it.0.update(|old| old | flags), kResultOk).1;
});

class!(Queue(u32, RefCell<Vec<(i32, f64)>>): IParamValueQueue, IParamValueQueueTrait, it {
    getParameterId() -> u32 = it.0;
    getPointCount() -> i32 = it.1.borrow().len() as i32;
    getPoint(index: i32, frame: *mut i32, share: *mut f64) -> tresult = {
        (*frame, *share) = it.1.borrow()[index as usize];
        kResultOk
    };
    addPoint(frame: i32, share: f64, _: *mut i32) -> tresult = (it.1.borrow_mut().push((frame, share)), kResultOk).1;
});

class!(Changes(Vec<ComWrapper<Queue>>): IParameterChanges, IParameterChangesTrait, it {
    getParameterCount() -> i32 = it.0.len() as i32;
    getParameterData(index: i32) -> *mut IParamValueQueue = pointer(&it.0[index as usize]);
    addParameterData(_: *const u32, _: *mut i32) -> *mut IParamValueQueue = pointer(&it.0[0]);
});

// It takes and gives a byte at a time.
class!(Stream(RefCell<VecDeque<u8>>): IBStream, IBStreamTrait, it {
    read(buffer: *mut c_void, _: i32, count: *mut i32) -> tresult = {
        *count = it.0.borrow_mut().pop_front().map(|byte| *buffer.cast() = byte).is_some().into();
        kResultOk
    };
    write(buffer: *mut c_void, _: i32, count: *mut i32) -> tresult = {
        it.0.borrow_mut().push_back(*buffer.cast());
        *count = 1;
        kResultOk
    };
    seek(_: i64, _: i32, _: *mut i64) -> tresult = kNotImplemented;
    tell(_: *mut i64) -> tresult = kNotImplemented;
});
