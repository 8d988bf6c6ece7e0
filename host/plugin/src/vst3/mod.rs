//! The plug-in as VST3 has it: one object that is both the component and its controller.
//!
//! Every method of the interfaces is `unsafe`. A host vouches that each pointer it passes is null,
//! or else valid for the call.
#![allow(non_snake_case, reason = "the interfaces name the methods")]
#![allow(
    clippy::unnecessary_cast,
    reason = "the constants have another type on Windows"
)]

mod audio;
mod component;
mod controller;
mod factory;
mod text;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex};

use vst3::Steinberg::Vst::{
    IAudioProcessor, IComponent, IComponentHandler, IComponentHandlerTrait, IEditController,
    IProcessContextRequirements, RestartFlags_,
};
use vst3::Steinberg::{kInternalError, tresult};
use vst3::{Class, ComPtr};

pub use factory::GetPluginFactory;

use crate::folder::Listed;
use crate::instance::{Instance, USUAL_SETUP};
use crate::source::lock;

struct Rack {
    instance: Instance,
    /// The rate, and the most frames in a block.
    setup: Mutex<(f64, usize)>,
    /// VST3 keeps activation and processing apart, so the audio thread never finds it taken.
    running: Mutex<Option<audio::Running>>,
    key_channels: AtomicU32,
    /// Whether the side chain's bus is active. If not, its buffers may hold anything.
    has_key: AtomicBool,
    told_latency: AtomicU32,
    handler: Mutex<Option<ComPtr<IComponentHandler>>>,
    /// Counts the times that there was news for the host.
    bulletins: Arc<AtomicU32>,
}

impl Class for Rack {
    type Interfaces = (
        IComponent,
        IAudioProcessor,
        IProcessContextRequirements,
        IEditController,
    );
}

impl Rack {
    fn new(rack: &Listed) -> Self {
        let bulletins = Arc::new(AtomicU32::new(0));
        let theirs = bulletins.clone();
        Self {
            instance: Instance::new(rack, move || _ = theirs.fetch_add(1, Relaxed)),
            setup: Mutex::new(USUAL_SETUP),
            running: Mutex::new(None),
            key_channels: 2.into(),
            has_key: false.into(),
            told_latency: 0.into(),
            handler: Mutex::new(None),
            bulletins,
        }
    }

    /// Only the host's own thread may call this, and VST3 has no way to ask for that thread. So the
    /// process call moves the status parameter, which the host then passes to the controller.
    fn tell_host(&self) {
        let Some(handler) = lock(&self.handler).clone() else {
            return;
        };
        let (news, latency) = (self.instance.take_news(true), self.instance.latency());
        let flags = [
            (
                news.values || news.parameters,
                RestartFlags_::kParamTitlesChanged | RestartFlags_::kParamValuesChanged,
            ),
            (
                self.told_latency.swap(latency, Relaxed) != latency,
                RestartFlags_::kLatencyChanged,
            ),
        ];
        for (_, flags) in flags.into_iter().filter(|(is_due, _)| *is_due) {
            // SAFETY: the handler is counted, and so alive.
            unsafe { handler.restartComponent(flags as i32) };
        }
    }
}

/// Keeps a panic from ending the host.
fn guarded(work: impl FnOnce() -> tresult) -> tresult {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or(kInternalError)
}
