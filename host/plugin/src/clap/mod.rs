//! The plug-in as CLAP has it.

mod audio;
mod parameters;
mod ports;

use std::cell::Cell;
use std::ffi::CStr;
use std::io::Write;

use clack_extensions::audio_ports::PluginAudioPorts;
use clack_extensions::audio_ports_config::PluginAudioPortsConfig;
use clack_extensions::latency::{PluginLatency, PluginLatencyImpl};
use clack_extensions::params::{HostParams, ParamRescanFlags, PluginParams};
use clack_extensions::state::{PluginState, PluginStateImpl};
use clack_extensions::tail::PluginTail;
use clack_plugin::entry::prelude::*;
use clack_plugin::plugin::features::{AUDIO_EFFECT, MONO, STEREO};
use clack_plugin::prelude::*;
use clack_plugin::stream::{InputStream, OutputStream};

use crate::folder::{Listed, racks};
use crate::instance::Instance;

clack_export_entry!(RackEntry);

/// The library's entry point.
pub struct RackEntry(PluginFactoryWrapper<Racks>);

struct Racks(Vec<(PluginDescriptor, Listed)>);

impl Entry for RackEntry {
    fn new(_path: Option<&CStr>) -> Result<Self, EntryLoadError> {
        let describe = |rack: Listed| {
            let descriptor = PluginDescriptor::new(&rack.id(), &rack.name)
                .with_vendor("baton")
                .with_version(env!("CARGO_PKG_VERSION"))
                .with_description(&rack.path.to_string_lossy())
                .with_features([AUDIO_EFFECT, STEREO, MONO]);
            (descriptor, rack)
        };
        Ok(Self(PluginFactoryWrapper::new(Racks(
            racks().into_iter().map(describe).collect(),
        ))))
    }

    fn declare_factories<'a>(&'a self, builder: &mut EntryFactories<'a>) {
        builder.register_factory(&self.0);
    }
}

impl PluginFactoryImpl for Racks {
    fn plugin_count(&self) -> u32 {
        self.0.len() as u32
    }

    fn plugin_descriptor(&self, index: u32) -> Option<&PluginDescriptor> {
        Some(&self.0.get(index as usize)?.0)
    }

    fn create_plugin<'a>(&'a self, host: HostInfo<'a>, id: &CStr) -> Option<PluginInstance<'a>> {
        let (descriptor, rack) = self.0.iter().find(|(it, _)| it.id() == Some(id))?;
        let shared = |host: HostSharedHandle<'a>| {
            // SAFETY: the host outlives the instance, which makes no call once it has been dropped.
            let host: HostSharedHandle<'static> = unsafe { host.with_arbitrary_lifetime() };
            Ok(Instance::new(rack, move || host.request_callback()))
        };
        let main_thread = |host, instance| {
            Ok(MainThread {
                host,
                instance,
                latency: 0.into(),
            })
        };
        Some(PluginInstance::new::<Rack>(
            host,
            descriptor,
            shared,
            main_thread,
        ))
    }
}

struct Rack;

impl Plugin for Rack {
    type AudioProcessor<'a> = audio::AudioThread<'a>;
    type Shared<'a> = Instance;
    type MainThread<'a> = MainThread<'a>;

    fn declare_extensions(builder: &mut PluginExtensions<Self>, _: Option<&Instance>) {
        builder
            .register::<PluginAudioPorts>()
            .register::<PluginAudioPortsConfig>()
            .register::<PluginLatency>()
            .register::<PluginParams>()
            .register::<PluginState>()
            .register::<PluginTail>();
    }
}

impl PluginShared<'_> for Instance {}

struct MainThread<'a> {
    host: HostMainThreadHandle<'a>,
    instance: &'a Instance,
    /// As it was at the activation, since it may change only then.
    latency: Cell<u32>,
}

impl MainThread<'_> {
    fn tell_host(&self) {
        let is_active = self.instance.is_active();
        let news = self.instance.take_news(!is_active);
        if is_active && (news.parameters || self.instance.latency() != self.latency.get()) {
            self.host.request_restart();
        }
        let flags = match news.parameters && !is_active {
            true => ParamRescanFlags::ALL,
            false if news.values => {
                ParamRescanFlags::VALUES | ParamRescanFlags::TEXT | ParamRescanFlags::INFO
            }
            false => return,
        };
        if let Some(params) = self.host.get_extension::<HostParams>() {
            params.rescan(&self.host, flags);
        }
    }
}

impl<'a> PluginMainThread<'a, Instance> for MainThread<'a> {
    fn on_main_thread(&self) {
        self.tell_host();
    }
}

impl PluginLatencyImpl for MainThread<'_> {
    fn get(&self) -> u32 {
        self.latency.get()
    }
}

impl PluginStateImpl for MainThread<'_> {
    fn save(&self, output: &mut OutputStream) -> Result<(), PluginError> {
        Ok(output.write_all(&self.instance.save())?)
    }

    fn load(&self, input: &mut InputStream) -> Result<(), PluginError> {
        if !self.instance.load(std::io::BufReader::new(input)) {
            return Err(PluginError::Message("the state cannot be read"));
        }
        self.tell_host();
        Ok(())
    }
}
