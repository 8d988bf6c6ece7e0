//! A running LV2 plug-in. Every call into one is in this file.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::ptr::null_mut;

use baton_engine::Error;
use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

use super::abi::{Descriptor, Descriptors, Handle};
use super::features::{CHUNK, Features, SEQUENCE, urid};
use crate::main_thread;
use crate::plugin::{Conditions, Factory, Instance, Planes, Started};

/// What instances are made from.
pub(super) struct Blueprint {
    pub(super) id: String,
    pub(super) bundle: PathBuf,
    pub(super) library: PathBuf,
    pub(super) ports: Vec<Port>,
    /// The port of each plane.
    pub(super) audio: Vec<usize>,
    /// One for each parameter.
    pub(super) controls: Vec<Control>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Port {
    Audio,
    Control,
    Latency,
    FreeWheeling,
    /// A sequence of events. None is sent, and none is read.
    Events {
        is_input: bool,
        bytes: usize,
    },
    Unconnected,
}

pub(super) struct Control {
    pub(super) port: usize,
    /// Its range, if that depends on the rate.
    pub(super) shares_of_rate: Option<(f64, f64)>,
}

/// An active instance, and the memory that it points to.
struct Active {
    descriptor: Descriptor,
    handle: Handle,
    /// One for each port.
    values: Vec<Cell<f32>>,
    /// Each event port's buffer, and the header that it starts each block with.
    events: Vec<(Vec<Cell<u64>>, u64)>,
    _features: Features,
}

// SAFETY: LV2 lets any thread call an instance, one at a time, and nothing else shares its features.
unsafe impl Send for Active {}

struct Running {
    blueprint: &'static Blueprint,
    /// Absent only as it is dropped.
    active: Option<Active>,
    rate: f64,
    latency_port: Option<usize>,
    latency: usize,
}

impl Factory for Blueprint {
    fn start(
        &'static self,
        conditions: &Conditions,
        planes: &mut Planes,
    ) -> Result<Started, String> {
        // Only running tells the latency, and not every plug-in starts afresh when it is told to.
        let mut trial = self.running(conditions, planes)?;
        let rests = planes.rehearse(&mut trial, conditions.format.block);
        let mut running = self.running(conditions, planes)?;
        running.latency = trial.reported_latency();
        Ok(Started {
            latency: running.latency,
            tail: None,
            rests,
            instance: Box::new(running),
        })
    }
}

impl Blueprint {
    fn running(
        &'static self,
        conditions: &Conditions,
        planes: &mut Planes,
    ) -> Result<Running, String> {
        let (rate, conditions) = (f64::from(conditions.format.rate), conditions.clone());
        let mut active = main_thread::call(move || self.instantiate(&conditions))?;
        active.connect(&self.audio, planes, 1);
        let active = main_thread::call(move || active.activated());
        Ok(Running {
            blueprint: self,
            active: Some(active),
            rate,
            latency_port: self.ports.iter().position(|&port| port == Port::Latency),
            latency: 0,
        })
    }

    /// Loads the library, for good: few plug-ins survive being unloaded. *Main thread.*
    fn descriptor(&self) -> Result<&'static Descriptor, String> {
        let text = |error: libloading::Error| error.to_string();
        // SAFETY: whoever puts a bundle in a plug-in folder vouches for its code. Binding now makes
        // a missing symbol an error here, and not a crash later.
        let library =
            unsafe { Library::open(Some(&self.library), RTLD_NOW | RTLD_LOCAL) }.map_err(text)?;
        // SAFETY: LV2 gives this symbol this type.
        let descriptors =
            *unsafe { library.get::<Descriptors>(b"lv2_descriptor") }.map_err(text)?;
        std::mem::forget(library);
        // SAFETY: a descriptor lasts while its library is loaded.
        let mut all =
            (0..=u32::from(u16::MAX)).map_while(|index| unsafe { descriptors(index).as_ref() });
        // SAFETY: its URI is a C string.
        let found =
            all.find(|it| unsafe { CStr::from_ptr(it.uri) }.to_bytes() == self.id.as_bytes());
        found.ok_or_else(|| format!("{} does not hold it", self.library.display()))
    }

    /// Makes an instance, and connects all but its audio. *Main thread.*
    fn instantiate(&self, conditions: &Conditions) -> Result<Active, String> {
        let (descriptor, rate) = (self.descriptor()?, f64::from(conditions.format.rate));
        let bundle = CString::new(self.bundle.join("").into_os_string().into_vec());
        let (bundle, features) = (
            bundle.expect("a path has no NUL"),
            Features::new(conditions.format),
        );
        // SAFETY: the features outlive the instance.
        let handle =
            unsafe { (descriptor.instantiate)(descriptor, rate, bundle.as_ptr(), features.list) };
        if handle.is_null() {
            return Err(format!("it would not run at {rate} Hz"));
        }
        let values = vec![Cell::new(0.0); self.ports.len()];
        for (control, &value) in self.controls.iter().zip(&conditions.values) {
            values[control.port].set(control.fitted(value, rate));
        }
        let mut events = Vec::new();
        for ((index, &port), value) in (0..).zip(&self.ports).zip(&values) {
            if port == Port::FreeWheeling {
                value.set(conditions.is_offline.into());
            }
            let data: *mut c_void = match port {
                Port::Audio | Port::Unconnected => null_mut(),
                Port::Control | Port::Latency | Port::FreeWheeling => value.as_ptr().cast(),
                Port::Events { is_input, bytes } => {
                    // An empty sequence, or else the room for one.
                    let (size, kind) = if is_input {
                        (8, SEQUENCE)
                    } else {
                        (bytes as u32, CHUNK)
                    };
                    let header = [size, urid(kind)].map(u32::to_ne_bytes);
                    let header =
                        u64::from_ne_bytes(std::array::from_fn(|at| header[at / 4][at % 4]));
                    let buffer = vec![Cell::new(0); bytes / 8 + 2];
                    let data = buffer.as_ptr().cast_mut().cast();
                    events.push((buffer, header));
                    data
                }
            };
            if port != Port::Audio {
                // SAFETY: the cells are of the port's kind, and stay in place while the instance lives.
                unsafe { (descriptor.connect_port)(handle, index, data) };
            }
        }
        Ok(Active {
            descriptor: *descriptor,
            handle,
            values,
            events,
            _features: features,
        })
    }
}

impl Control {
    fn fitted(&self, value: f64, rate: f64) -> f32 {
        let within = |(least, most): (f64, f64)| value.max(least * rate).min(most * rate);
        self.shares_of_rate.map_or(value, within) as f32
    }
}

impl Active {
    fn connect(&mut self, ports: &[usize], planes: &mut Planes, frames: usize) {
        for (&port, plane) in ports.iter().zip(planes.each(frames)) {
            // SAFETY: it uses audio only while it runs, and each run connects it again.
            unsafe {
                (self.descriptor.connect_port)(self.handle, port as u32, plane.as_mut_ptr().cast())
            };
        }
    }

    /// *Main thread.*
    fn activated(self) -> Self {
        if let Some(activate) = self.descriptor.activate {
            // SAFETY: it is new, and connected.
            unsafe { activate(self.handle) };
        }
        self
    }

    /// *Main thread.*
    fn destroy(self) {
        for step in [self.descriptor.deactivate, self.descriptor.cleanup]
            .into_iter()
            .flatten()
        {
            // SAFETY: it is active, and is not used again.
            unsafe { step(self.handle) };
        }
    }
}

impl Running {
    fn reported_latency(&self) -> usize {
        let port = self.active.as_ref().zip(self.latency_port);
        port.map_or(0, |(active, port)| {
            active.values[port].get().round() as usize
        })
    }
}

impl Instance for Running {
    fn set(&mut self, parameter: usize, value: f64) {
        let control = &self.blueprint.controls[parameter];
        if let Some(active) = &self.active {
            active.values[control.port].set(control.fitted(value, self.rate));
        }
    }

    fn run(&mut self, planes: &mut Planes, frames: usize) -> Result<(), Error> {
        if let Some(active) = &mut self.active {
            active.connect(&self.blueprint.audio, planes, frames);
            (active.events.iter()).for_each(|(buffer, header)| buffer[0].set(*header));
            // SAFETY: it is active, and each plane has just been connected with this many frames.
            unsafe { (active.descriptor.run)(active.handle, frames as u32) };
        }
        Ok(())
    }

    // That takes activating it again, which the audio thread may not do.
    fn reset(&mut self) {}

    fn has_drifted(&self) -> bool {
        self.reported_latency() != self.latency
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(active) = self.active.take() {
            main_thread::call(move || active.destroy());
        }
    }
}
