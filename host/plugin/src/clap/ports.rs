//! The main input, the side chain and the output.

use clack_extensions::audio_ports::{
    AudioPortFlags, AudioPortInfo, AudioPortInfoWriter, AudioPortType, PluginAudioPortsImpl,
};
use clack_extensions::audio_ports_config::{
    AudioPortConfigWriter, AudioPortsConfiguration, MainPortInfo, PluginAudioPortsConfigImpl,
};
use clack_plugin::prelude::*;

use super::MainThread;
use crate::player::LAYOUTS;
use crate::sheet::KEY_CHANNELS;

const LAYOUT_NAMES: [&str; 3] = ["Stereo", "Mono", "Mono to stereo"];

fn port(channels: usize) -> MainPortInfo<'static> {
    MainPortInfo {
        channel_count: channels as u32,
        port_type: AudioPortType::from_channel_count(channels as u32),
    }
}

impl PluginAudioPortsImpl for MainThread<'_> {
    fn count(&self, is_input: bool) -> u32 {
        1 + u32::from(is_input)
    }

    fn get(&self, index: u32, is_input: bool, writer: &mut AudioPortInfoWriter) {
        let (layout, main) = (self.instance.layout(), AudioPortFlags::IS_MAIN);
        let (name, channels, flags) = match (is_input, index) {
            (true, 0) => ("Input", layout.inputs, main),
            (true, 1) => ("Side chain", KEY_CHANNELS, AudioPortFlags::empty()),
            (false, 0) => ("Output", layout.outputs, main),
            _ => return,
        };
        let MainPortInfo {
            channel_count,
            port_type,
        } = port(channels);
        writer.set(&AudioPortInfo {
            id: ClapId::new(index),
            name: name.as_bytes(),
            channel_count,
            flags,
            port_type,
            in_place_pair: (index == 0 && layout.inputs == layout.outputs)
                .then_some(ClapId::new(0)),
        });
    }
}

impl PluginAudioPortsConfigImpl for MainThread<'_> {
    fn count(&self) -> u32 {
        LAYOUTS.len() as u32
    }

    fn get(&self, index: u32, writer: &mut AudioPortConfigWriter) {
        if let Some((layout, name)) = LAYOUTS.iter().zip(LAYOUT_NAMES).nth(index as usize) {
            writer.write(&AudioPortsConfiguration {
                id: ClapId::new(index),
                name: name.as_bytes(),
                input_port_count: 2,
                output_port_count: 1,
                main_input: Some(port(layout.inputs)),
                main_output: Some(port(layout.outputs)),
            });
        }
    }

    fn select(&self, id: ClapId) -> Result<(), PluginError> {
        let layout = LAYOUTS
            .get(id.get() as usize)
            .filter(|_| !self.instance.is_active());
        self.instance
            .set_layout(*layout.ok_or(PluginError::Message("that layout cannot be chosen"))?);
        Ok(())
    }
}
