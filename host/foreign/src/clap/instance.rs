//! A running CLAP plug-in: its audio half travels with the stage, and the rest stays on the main
//! thread.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::CString;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use baton_engine::Error;
use clack_extensions::latency::PluginLatency;
use clack_extensions::params::PluginParams;
use clack_extensions::render::{PluginRender, RenderMode};
use clack_extensions::tail::{PluginTail, TailLength};
use clack_host::events::event_types::ParamValueEvent;
use clack_host::prelude::*;

use super::host::{self, Host};
use crate::main_thread;
use crate::plugin::{Conditions, Factory, Instance, Planes, Started};

thread_local! {
    /// The main thread's half of each instance.
    static RESIDENTS: RefCell<HashMap<u64, PluginInstance<Host>>> = RefCell::default();
}

/// What instances are made from.
pub(super) struct Blueprint {
    pub(super) entry: &'static PluginEntry,
    pub(super) id: CString,
    /// Each port's channels.
    pub(super) inputs: Vec<usize>,
    pub(super) outputs: Vec<usize>,
    pub(super) targets: Vec<Target>,
}

/// A parameter as the plug-in knows it.
pub(super) struct Target {
    pub(super) id: ClapId,
    pub(super) range: (f64, f64),
}

impl Target {
    fn event(&self, value: f64) -> ParamValueEvent {
        let value = value.max(self.range.0).min(self.range.1);
        ParamValueEvent::new(0, self.id, Pckn::match_all(), value)
    }
}

struct Running {
    blueprint: &'static Blueprint,
    resident: u64,
    /// Absent while the plug-in is not active.
    processor: Option<PluginAudioProcessor<Host>>,
    ports: [AudioPorts; 2],
    values: Vec<f64>,
    /// What the next block begins with. It has room for each parameter once.
    events: Vec<ParamValueEvent>,
    frames_done: u64,
}

impl Factory for Blueprint {
    fn start(
        &'static self,
        conditions: &Conditions,
        planes: &mut Planes,
    ) -> Result<Started, String> {
        static ISSUED: AtomicU64 = AtomicU64::new(0);
        let (resident, is_offline) = (ISSUED.fetch_add(1, Relaxed), conditions.is_offline);
        let values = self.targets.iter().zip(&conditions.values);
        let events = Vec::from_iter(values.map(|(target, &value)| target.event(value)));
        let first = events.clone();
        main_thread::call(move || {
            let mut instance = host::instantiate(self.entry, &self.id)?;
            prepare(&mut instance, &first, is_offline);
            RESIDENTS.with_borrow_mut(|all| all.insert(resident, instance));
            main_thread::when_woken(call_back);
            Ok::<_, String>(())
        })?;
        let ports = |ports: &[usize]| AudioPorts::with_capacity(ports.iter().sum(), ports.len());
        let mut running = Running {
            blueprint: self,
            resident,
            processor: None,
            ports: [ports(&self.inputs), ports(&self.outputs)],
            values: conditions.values.clone(),
            events,
            frames_done: 0,
        };
        let mut latency = running.activate(conditions)?;
        let rests = planes.rehearse(&mut running, conditions.format.block);
        // Some learn their latency only from running.
        if running.has_drifted() {
            latency = running.activate(conditions)?;
        }
        Ok(Started {
            latency,
            tail: running.tail(),
            rests,
            instance: Box::new(running),
        })
    }
}

/// *Main thread.*
fn prepare(instance: &mut PluginInstance<Host>, values: &Vec<ParamValueEvent>, is_offline: bool) {
    let plugin = instance.plugin_handle();
    if let Some(render) = plugin
        .get_extension::<PluginRender>()
        .filter(|_| is_offline)
    {
        // One that refuses runs as it does live.
        let _ = render.set(&plugin, RenderMode::Offline);
    }
    if let Some(params) = plugin.get_extension::<PluginParams>()
        && let Some(mut plugin) = instance.inactive_plugin_handle()
    {
        let values = InputEvents::from_buffer(values);
        params.flush(&mut plugin, &values, &mut OutputEvents::void());
    }
}

/// *Main thread.*
fn call_back() {
    RESIDENTS.with_borrow_mut(|all| {
        for instance in all.values_mut() {
            if instance.access_shared_handler(|asked| asked.callback.swap(false, SeqCst)) {
                instance.call_on_main_thread_callback();
            }
        }
    });
}

impl Running {
    /// Activates the plug-in, afresh if it was active, and gives its latency.
    fn activate(&mut self, conditions: &Conditions) -> Result<usize, String> {
        let configuration = PluginAudioConfiguration {
            sample_rate: conditions.format.rate.into(),
            min_frames_count: 1,
            max_frames_count: conditions.format.block as u32,
        };
        let resident = self.resident;
        self.stop();
        let activated = main_thread::call(move || {
            RESIDENTS.with_borrow_mut(|all| {
                let instance = all
                    .get_mut(&resident)
                    .expect("it stays until this is dropped");
                let _ = instance.try_deactivate();
                let processor = instance.activate(|_, _| (), configuration)?;
                instance.access_shared_handler(|asked| asked.restart.store(false, Relaxed));
                let plugin = instance.plugin_handle();
                let latency = plugin.get_extension::<PluginLatency>();
                Ok((processor, latency.map_or(0, |it| it.get(&plugin))))
            })
        });
        let (processor, latency) =
            activated.map_err(|error: PluginInstanceError| error.to_string())?;
        self.processor = Some(processor.into());
        Ok(latency as usize)
    }

    /// Only the thread that holds the processor may stop it.
    fn stop(&mut self) {
        drop(
            self.processor
                .take()
                .map(PluginAudioProcessor::into_stopped),
        );
    }

    fn tail(&mut self) -> Option<u64> {
        let plugin = self.processor.as_mut()?.plugin_handle();
        match plugin.get_extension::<PluginTail>()?.get(&plugin) {
            TailLength::Finite(frames) => Some(frames.into()),
            TailLength::Infinite => None,
        }
    }
}

impl Instance for Running {
    fn set(&mut self, parameter: usize, value: f64) {
        if std::mem::replace(&mut self.values[parameter], value) != value {
            let target = &self.blueprint.targets[parameter];
            (self.events).retain(|event| event.param_id() != Some(target.id));
            self.events.push(target.event(value));
        }
    }

    fn run(&mut self, planes: &mut Planes, frames: usize) -> Result<(), Error> {
        let processor = (self.processor.as_mut())
            .and_then(|processor| processor.ensure_processing_started().ok())
            .ok_or(Error::new("the plug-in would not start"))?;
        // Each port takes its planes as it is reached, and the ports are reached in order.
        let planes = RefCell::new(planes.each(frames));
        let take = |&count: &usize| (0..count).filter_map(|_| planes.borrow_mut().next());
        let [inputs, outputs] = &mut self.ports;
        let inputs = inputs.with_input_buffers(self.blueprint.inputs.iter().map(|port| {
            let channels =
                AudioPortBufferType::f32_input_only(take(port).map(InputChannel::variable));
            AudioPortBuffer {
                channels,
                latency: 0,
            }
        }));
        let mut outputs = outputs.with_output_buffers(self.blueprint.outputs.iter().map(|port| {
            let channels = AudioPortBufferType::f32_output_only(take(port));
            AudioPortBuffer {
                channels,
                latency: 0,
            }
        }));
        let status = processor.process(
            &inputs,
            &mut outputs,
            &InputEvents::from_buffer(&self.events),
            &mut OutputEvents::void(),
            Some(self.frames_done),
            None,
        );
        self.events.clear();
        self.frames_done += frames as u64;
        status
            .map(drop)
            .map_err(|_| Error::new("the plug-in reported an error"))
    }

    fn reset(&mut self) {
        self.processor.iter_mut().for_each(|it| it.reset());
    }

    fn has_drifted(&self) -> bool {
        let asked = |it: &PluginAudioProcessor<Host>| {
            it.access_shared_handler(|it| it.restart.load(Relaxed))
        };
        self.processor.as_ref().is_some_and(asked)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let resident = self.resident;
        self.stop();
        main_thread::call(move || drop(RESIDENTS.with_borrow_mut(|all| all.remove(&resident))));
    }
}
