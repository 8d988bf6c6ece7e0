//! Activation, and the process call.

use clack_extensions::latency::HostLatency;
use clack_extensions::params::PluginAudioProcessorParams;
use clack_extensions::tail::{HostTail, PluginTailImpl, TailLength};
use clack_plugin::events::event_types::{TransportEvent, TransportFlags};
use clack_plugin::events::spaces::CoreEventSpace;
use clack_plugin::prelude::*;

use super::MainThread;
use crate::instance::Instance;
use crate::player::{self, ENDLESS, Event, Player, bus};
use crate::transport::Transport;

pub(super) struct AudioThread<'a> {
    host: HostAudioProcessorHandle<'a>,
    tail: Option<HostTail>,
    instance: &'a Instance,
    player: Player,
}

impl<'a> PluginAudioProcessor<'a, Instance, MainThread<'a>> for AudioThread<'a> {
    fn activate(
        host: HostAudioProcessorHandle<'a>,
        main: &MainThread<'a>,
        instance: &'a Instance,
        config: PluginAudioConfiguration,
    ) -> Result<Self, PluginError> {
        let player = instance.activate(config.sample_rate, config.max_frames_count as usize);
        let player = player.ok_or(PluginError::Message("there is too little memory"))?;
        if main.latency.replace(instance.latency()) != main.latency.get()
            && let Some(latency) = host.get_extension::<HostLatency>()
        {
            latency.changed(&main.host);
        }
        // The status may have changed.
        host.request_callback();
        Ok(Self {
            tail: host.get_extension(),
            host,
            instance,
            player,
        })
    }

    fn process(
        &mut self,
        process: Process,
        mut audio: Audio,
        events: Events,
    ) -> Result<ProcessStatus, PluginError> {
        let frames = audio.frames_count() as usize;
        let (inputs, outputs) = audio.raw_buffers();
        outputs.iter_mut().for_each(|port| port.constant_mask = 0);
        let [input, key, output] = [inputs.first(), inputs.get(1), outputs.first()].map(|port| {
            // SAFETY: the host lends these for the call.
            port.map_or([None; 2], |it| unsafe {
                bus(it.data32, it.channel_count as usize, frames)
            })
        });
        let first = process
            .transport
            .map(|it| (0, Event::Transport(transport(it))));
        let audio = player::Audio {
            frames,
            input,
            key,
            output,
        };
        self.play(&audio, first.into_iter().chain(translated(events.input)));
        // A compressor that slept would wake as it was, and not released.
        Ok(ProcessStatus::Continue)
    }

    fn deactivate(self, main: &MainThread<'a>) {
        main.instance.deactivate();
        main.tell_host();
    }

    fn reset(&mut self) {
        self.player.reset();
    }
}

impl AudioThread<'_> {
    fn play(&mut self, audio: &player::Audio<'_>, events: impl Iterator<Item = (usize, Event)>) {
        if self.player.process(audio, events) {
            self.tail.inspect(|tail| tail.changed(&mut self.host));
        }
    }
}

impl PluginAudioProcessorParams for AudioThread<'_> {
    fn flush(&mut self, events: &InputEvents, _: &mut OutputEvents) {
        self.play(&player::Audio::default(), translated(events));
    }
}

impl PluginTailImpl for AudioThread<'_> {
    fn get(&self) -> TailLength {
        match self.instance.tail() {
            ENDLESS => TailLength::Infinite,
            frames => TailLength::Finite(frames),
        }
    }
}

/// The events that a rack heeds, each with its frame.
pub(super) fn translated<'a>(events: &'a InputEvents<'a>) -> impl Iterator<Item = (usize, Event)> {
    events.iter().filter_map(|event| {
        let translation = match event.as_core_event()? {
            CoreEventSpace::ParamValue(it) => Event::Position(it.param_id()?.get(), it.value()),
            CoreEventSpace::Transport(it) => Event::Transport(transport(it)),
            _ => return None,
        };
        Some((event.header().time() as usize, translation))
    })
}

fn transport(event: &TransportEvent) -> Transport {
    let has = |flags| event.flags.contains(flags);
    let while_playing = |flag| has(flag | TransportFlags::IS_PLAYING);
    Transport {
        bpm: has(TransportFlags::HAS_TEMPO).then_some(event.tempo),
        seconds: while_playing(TransportFlags::HAS_SECONDS_TIMELINE)
            .then(|| event.song_pos_seconds.to_float()),
        beats: while_playing(TransportFlags::HAS_BEATS_TIMELINE)
            .then(|| event.song_pos_beats.to_float()),
    }
}
