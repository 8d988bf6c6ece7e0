//! The parameters, and after them the status.

use std::ffi::CStr;
use std::fmt::{self, Write};

use clack_extensions::params::{
    ParamDisplayWriter, ParamInfo, ParamInfoFlags, ParamInfoWriter, PluginMainThreadParams,
};
use clack_plugin::prelude::*;
use clack_plugin::utils::Cookie;

use super::MainThread;
use super::audio::translated;
use crate::parameter::{STATUS_ID, STATUS_NAME};

impl PluginMainThreadParams for MainThread<'_> {
    fn count(&self) -> u32 {
        self.instance.sheet().parameters.len() as u32 + 1
    }

    fn get_info(&self, index: u32, writer: &mut ParamInfoWriter) {
        let sheet = self.instance.sheet();
        let mut info = ParamInfo {
            id: ClapId::new(STATUS_ID),
            flags: ParamInfoFlags::IS_READONLY | ParamInfoFlags::IS_STEPPED,
            cookie: Cookie::empty(),
            name: STATUS_NAME.as_bytes(),
            module: b"",
            min_value: 0.0,
            max_value: 1.0,
            default_value: self.instance.trouble().is_some().into(),
        };
        if let Some(parameter) = sheet.parameters.get(index as usize) {
            let (scale, name) = (parameter.scale, &parameter.name);
            (info.id, info.flags) = (ClapId::new(parameter.id), ParamInfoFlags::IS_AUTOMATABLE);
            info.flags.set(ParamInfoFlags::IS_STEPPED, scale.is_switch);
            info.name = &name.as_bytes()[..name.floor_char_boundary(255)];
            info.module = name
                .split_once('.')
                .map_or("", |(label, _)| label)
                .as_bytes();
            [info.min_value, info.max_value, info.default_value] =
                [scale.min, scale.max, parameter.default].map(|value| scale.position(value));
        }
        if index as usize <= sheet.parameters.len() {
            writer.set(&info);
        }
    }

    fn get_value(&self, id: ClapId) -> Option<f64> {
        if id.get() == STATUS_ID {
            return Some(self.instance.trouble().is_some().into());
        }
        let sheet = self.instance.sheet();
        sheet
            .find(id.get())
            .map(|it| it.scale.position(it.value.get()))
    }

    fn value_to_text(
        &self,
        id: ClapId,
        position: f64,
        writer: &mut ParamDisplayWriter,
    ) -> fmt::Result {
        let text = match self.instance.sheet().find(id.get()) {
            Some(parameter) => parameter.scale.show(parameter.at_position(position), true),
            None if id.get() == STATUS_ID => self.instance.status(position >= 0.5),
            None => return Err(fmt::Error),
        };
        writer.write_str(&text[..text.floor_char_boundary(writer.remaining_len())])
    }

    fn text_to_value(&self, id: ClapId, text: &CStr) -> Option<f64> {
        let text = text.to_str().ok()?;
        if id.get() == STATUS_ID {
            return Some((text != self.instance.status(false)).into());
        }
        let scale = self.instance.sheet().find(id.get())?.scale;
        Some(scale.position(scale.read(text)?))
    }

    fn flush(&self, events: &InputEvents, _: &mut OutputEvents) {
        translated(events).for_each(|(_, event)| self.instance.store(event));
    }
}
