//! A CLAP host.

use std::ffi::CString;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use baton_conformance::count_allocations;
use clack_extensions::audio_ports_config::PluginAudioPortsConfig;
use clack_extensions::latency::PluginLatency;
use clack_extensions::params::{ParamInfoBuffer, PluginParams};
use clack_extensions::state::PluginState;
use clack_extensions::tail::{PluginTail, TailLength};
use clack_host::events::EventFlags;
use clack_host::events::event_types::{ParamValueEvent, TransportEvent, TransportFlags};
use clack_host::extensions::{Extension, PluginExtensionSide};
use clack_host::prelude::*;
use clack_host::utils::{BeatTime, SecondsTime};

use crate::host::{Call, Host, Playing};

#[derive(Default)]
struct Requests {
    restart: AtomicBool,
    callback: AtomicBool,
}

impl SharedHandler<'_> for Requests {
    fn request_restart(&self) {
        self.restart.store(true, SeqCst);
    }

    fn request_process(&self) {}

    fn request_callback(&self) {
        self.callback.store(true, SeqCst);
    }
}

impl HostHandlers for Requests {
    type Shared<'a> = Self;
    type MainThread<'a> = ();
    type AudioProcessor<'a> = ();
}

pub(crate) struct Clap {
    processor: Option<StartedPluginAudioProcessor<Requests>>,
    instance: PluginInstance<Requests>,
    setup: (f64, usize, (usize, usize)),
}

impl Clap {
    fn with<E: Extension<ExtensionSide = PluginExtensionSide>>(
        &mut self,
    ) -> (E, PluginMainThreadHandle<'_>) {
        let plugin = self.instance.plugin_handle();
        (plugin.get_extension().unwrap(), plugin)
    }
}

impl Host for Clap {
    const NAME: &str = "clap";

    fn open(name: &str) -> Self {
        let entry = PluginEntry::load_from_clack::<baton_plugin::RackEntry>(c"").unwrap();
        let id = CString::new(format!("baton.rack.{name}")).unwrap();
        let info = HostInfo::new("tests", "", "", "1").unwrap();
        let instance =
            PluginInstance::<Requests>::new(|_| Requests::default(), |_| (), &entry, &id, &info);
        Self {
            processor: None,
            instance: instance.unwrap(),
            setup: (0.0, 0, (2, 2)),
        }
    }

    fn parameters(&mut self) -> Vec<(String, u32)> {
        let ((params, plugin), mut buffer) = (self.with::<PluginParams>(), ParamInfoBuffer::new());
        Vec::from_iter((0..params.count(&plugin)).map(|index| {
            let info = params.get_info(&plugin, index, &mut buffer).unwrap();
            (str::from_utf8(info.name).unwrap().into(), info.id.get())
        }))
    }

    fn shown(&mut self, id: u32) -> String {
        let ((params, plugin), id, mut buffer) =
            (self.with::<PluginParams>(), ClapId::new(id), [0; 256]);
        let value = params.get_value(&plugin, id).unwrap();
        let text = params
            .value_to_text(&plugin, id, value, &mut buffer)
            .unwrap();
        str::from_utf8(text).unwrap().into()
    }

    fn read(&mut self, id: u32, text: &str) -> f64 {
        let (params, plugin) = self.with::<PluginParams>();
        (params.text_to_value(&plugin, ClapId::new(id), &CString::new(text).unwrap())).unwrap()
    }

    fn activate(&mut self, rate: f64, block: usize, layout: (usize, usize), _has_key: bool) {
        if let Some(processor) = self.processor.take() {
            self.instance.deactivate(processor.stop_processing());
        }
        let (layouts, plugin) = self.with::<PluginAudioPortsConfig>();
        let index = [(2, 2), (1, 1), (1, 2)].iter().position(|&it| it == layout);
        layouts
            .select(&plugin, ClapId::new(index.unwrap() as u32))
            .unwrap();
        let configuration = PluginAudioConfiguration {
            sample_rate: rate,
            min_frames_count: 1,
            max_frames_count: block as u32,
        };
        let processor = self.instance.activate(|_, _| (), configuration).unwrap();
        self.processor = Some(processor.start_processing().ok().unwrap());
        self.setup = (rate, block, layout);
    }

    fn process(&mut self, call: Call<'_>) {
        let ((rate, block, layout), frames) = (self.setup, call.audio[0].len());
        let mut sources = [
            call.audio[..layout.0].to_vec(),
            call.key.unwrap_or(vec![vec![0.0; frames]; 2]),
        ];
        let [mut inputs, mut outputs] = [(); 2].map(|()| AudioPorts::with_capacity(4, 2));
        let inputs = inputs.with_input_buffers(sources.iter_mut().map(|port| AudioPortBuffer {
            channels: AudioPortBufferType::f32_input_only(
                port.iter_mut().map(InputChannel::variable),
            ),
            latency: 0,
        }));
        let mut outputs = outputs.with_output_buffers([AudioPortBuffer {
            channels: AudioPortBufferType::f32_output_only(
                call.audio.iter_mut().map(Vec::as_mut_slice),
            ),
            latency: 0,
        }]);
        let event = |&(frame, id, value)| {
            ParamValueEvent::new(frame as u32, ClapId::new(id), Pckn::match_all(), value)
        };
        let events = Vec::from_iter(call.changes.iter().map(event));
        let transport = call.playing.map(|playing| transport(playing, call.rate));
        let (events, processor) = (
            InputEvents::from_buffer(&events),
            self.processor.as_mut().unwrap(),
        );
        let allocations = count_allocations(|| {
            let replies = &mut OutputEvents::void();
            (processor.process(
                &inputs,
                &mut outputs,
                &events,
                replies,
                None,
                transport.as_ref(),
            ))
            .unwrap();
        });
        assert_eq!(allocations, 0);
        if self
            .instance
            .access_shared_handler(|it| it.callback.swap(false, SeqCst))
        {
            self.instance.call_on_main_thread_callback();
        }
        if self
            .instance
            .access_shared_handler(|it| it.restart.swap(false, SeqCst))
        {
            self.activate(rate, block, layout, true);
        }
    }

    fn reset(&mut self) {
        self.processor.as_mut().unwrap().reset();
    }

    fn latency(&mut self) -> u32 {
        let (latency, plugin) = self.with::<PluginLatency>();
        latency.get(&plugin)
    }

    fn tail(&mut self) -> u32 {
        let plugin = self.processor.as_mut().unwrap().plugin_handle();
        match plugin.get_extension::<PluginTail>().unwrap().get(&plugin) {
            TailLength::Finite(frames) => frames,
            TailLength::Infinite => u32::MAX,
        }
    }

    fn save(&mut self) -> Vec<u8> {
        let ((state, plugin), mut bytes) = (self.with::<PluginState>(), Vec::new());
        state.save(&plugin, &mut bytes).unwrap();
        bytes
    }

    fn load(&mut self, mut bytes: &[u8]) -> bool {
        let (state, plugin) = self.with::<PluginState>();
        state.load(&plugin, &mut bytes).is_ok()
    }
}

fn transport(playing: Playing, rate: f64) -> TransportEvent {
    let (no_beats, no_seconds) = (BeatTime::from_int(0), SecondsTime::from_int(0));
    TransportEvent {
        header: EventHeader::new_core(0, EventFlags::empty()),
        flags: TransportFlags::HAS_TEMPO
            | TransportFlags::HAS_BEATS_TIMELINE
            | TransportFlags::HAS_SECONDS_TIMELINE
            | TransportFlags::IS_PLAYING,
        song_pos_beats: BeatTime::from_float(playing.beats.unwrap()),
        song_pos_seconds: SecondsTime::from_float(playing.frame as f64 / rate),
        tempo: playing.bpm,
        tempo_inc: 0.0,
        loop_start_beats: no_beats,
        loop_end_beats: no_beats,
        loop_start_seconds: no_seconds,
        loop_end_seconds: no_seconds,
        bar_start: no_beats,
        bar_number: 0,
        time_signature_numerator: 4,
        time_signature_denominator: 4,
    }
}
