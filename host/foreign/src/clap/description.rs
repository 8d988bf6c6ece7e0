//! A CLAP plug-in's ports and parameters, as an instance of it gives them.

use std::ffi::CString;

use baton_effects::Unit;
use baton_language::units;
use clack_extensions::audio_ports::{AudioPortInfoBuffer, PluginAudioPorts};
use clack_extensions::params::{ParamInfo, ParamInfoBuffer, ParamInfoFlags, PluginParams};
use clack_host::prelude::*;

use super::instance::{Blueprint, Target};
use super::{host, scan};
use crate::main_thread;
use crate::plugin::{Layout, Listed, MOST_CHANNELS, MOST_PARAMETERS, Parameter, Plugin};

/// Loads a plug-in into this process.
pub(crate) fn load(listed: &Listed) -> Result<Plugin, String> {
    let listed = listed.clone();
    main_thread::call(move || {
        let id = CString::new(listed.id).map_err(|error| error.to_string())?;
        let entry = scan::open(&listed.path)?;
        let mut instance = host::instantiate(entry, &id)?;
        let plugin = &instance.plugin_handle();
        let [inputs, outputs] = [true, false].map(|is_input| ports(plugin, is_input));
        let rest = |ports: &[usize]| ports.iter().skip(1).sum();
        // A main port comes first, and any other input is a side chain.
        let layout = Layout {
            inputs: inputs.first().copied().unwrap_or(0),
            keys: rest(&inputs),
            outputs: outputs.first().copied().unwrap_or(0),
            spares: rest(&outputs),
        };
        layout.check()?;
        let (parameters, targets) = parameters(plugin)?;
        Ok(Plugin {
            name: listed.name,
            layout,
            parameters,
            factory: Box::new(Blueprint {
                entry,
                id,
                inputs,
                outputs,
                targets,
            }),
        })
    })
}

/// Each port's channels.
fn ports(plugin: &PluginMainThreadHandle<'_>, is_input: bool) -> Vec<usize> {
    let Some(ports) = plugin.get_extension::<PluginAudioPorts>() else {
        return Vec::new();
    };
    let mut buffer = AudioPortInfoBuffer::new();
    let count = ports.count(plugin, is_input).min(MOST_CHANNELS as u32 + 1);
    Vec::from_iter((0..count).map(|index| {
        let port = ports.get(plugin, index, is_input, &mut buffer);
        port.map_or(0, |port| port.channel_count as usize)
    }))
}

fn parameters(
    plugin: &PluginMainThreadHandle<'_>,
) -> Result<(Vec<Parameter>, Vec<Target>), String> {
    let (mut all, mut buffer) = ((Vec::new(), Vec::new()), ParamInfoBuffer::new());
    let Some(params) = plugin.get_extension::<PluginParams>() else {
        return Ok(all);
    };
    let count = params.count(plugin);
    if count as usize > MOST_PARAMETERS {
        return Err(format!("it has more than {MOST_PARAMETERS} parameters"));
    }
    for index in 0..count {
        let Some(info) = params.get_info(plugin, index, &mut buffer) else {
            continue;
        };
        let (min, max, default) = (info.min_value, info.max_value, info.default_value);
        let is_private =
            (info.flags).intersects(ParamInfoFlags::IS_READONLY | ParamInfoFlags::IS_HIDDEN);
        if is_private || !(min + max + default).is_finite() {
            continue;
        }
        let name = String::from_utf8_lossy(info.name);
        all.0.push(Parameter {
            name: name.to_lowercase(),
            summary: name.into(),
            unit: unit(plugin, params, &info),
            min,
            max,
            default,
            is_stepped: info.flags.contains(ParamInfoFlags::IS_STEPPED),
            is_logarithmic: false,
        });
        all.1.push(Target {
            id: info.id,
            range: (min.min(default), max.max(default)),
        });
    }
    Ok(all)
}

/// CLAP declares no units. A parameter has one if it shows both ends of its range in it.
fn unit(plugin: &PluginMainThreadHandle<'_>, params: PluginParams, info: &ParamInfo<'_>) -> Unit {
    let shows = |value: f64, unit| {
        let mut buffer = [0; 256];
        let text = params
            .value_to_text(plugin, info.id, value, &mut buffer)
            .ok()?;
        let text = str::from_utf8(text).ok()?;
        let shown =
            units::parse(text, unit).filter(|_| units::parse(text, Unit::Plain).is_none())?;
        ((shown - value).abs() <= 0.01 * value.abs()).then_some(())
    };
    let known = [
        Unit::Decibels,
        Unit::Hertz,
        Unit::Milliseconds,
        Unit::Seconds,
        Unit::Percent,
        Unit::Semitones,
    ];
    let fits = |&unit: &Unit| {
        shows(info.min_value, unit)
            .and(shows(info.max_value, unit))
            .is_some()
    };
    known.into_iter().find(fits).unwrap_or(Unit::Plain)
}
