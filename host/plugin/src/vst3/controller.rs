//! The parameters, and after them the status.

use vst3::ComRef;
use vst3::Steinberg::Vst::ParameterInfo_::ParameterFlags_ as Flags;
use vst3::Steinberg::Vst::*;
use vst3::Steinberg::*;

use super::Rack;
use super::text::{self, wide};
use crate::parameter::{STATUS_ID, STATUS_NAME};
use crate::player::Event;
use crate::source::lock;

impl IEditControllerTrait for Rack {
    // The component is this same object, and has just read it.
    unsafe fn setComponentState(&self, _state: *mut IBStream) -> tresult {
        kResultOk
    }

    unsafe fn setState(&self, _state: *mut IBStream) -> tresult {
        kResultOk
    }

    unsafe fn getState(&self, _state: *mut IBStream) -> tresult {
        kResultOk
    }

    unsafe fn getParameterCount(&self) -> i32 {
        self.instance.sheet().parameters.len() as i32 + 1
    }

    unsafe fn getParameterInfo(&self, index: i32, info: *mut ParameterInfo) -> tresult {
        let (sheet, index) = (self.instance.sheet(), index as usize);
        // SAFETY: the host's pointer.
        let Some(info) = unsafe { info.as_mut() }.filter(|_| index <= sheet.parameters.len())
        else {
            return kInvalidArgument;
        };
        let parameter = sheet.parameters.get(index);
        let name = parameter.map_or(STATUS_NAME, |it| &it.name);
        *info = ParameterInfo {
            id: parameter.map_or(STATUS_ID, |it| it.id),
            title: wide(name),
            shortTitle: wide(name),
            units: wide(parameter.map_or("", |it| it.scale.unit.symbol())),
            stepCount: parameter.is_some_and(|it| it.scale.is_switch).into(),
            defaultNormalizedValue: parameter.map_or(0.0, |it| it.scale.share(it.default)),
            unitId: kRootUnitId,
            flags: parameter.map_or(Flags::kIsReadOnly, |_| Flags::kCanAutomate) as i32,
        };
        kResultOk
    }

    unsafe fn getParamStringByValue(
        &self,
        id: ParamID,
        share: f64,
        shown: *mut String128,
    ) -> tresult {
        let text = match self.instance.sheet().find(id) {
            Some(parameter) => Some(parameter.scale.show(parameter.at_share(share), false)),
            None => {
                (id == STATUS_ID).then(|| self.instance.status(self.instance.trouble().is_some()))
            }
        };
        // SAFETY: the host's pointer.
        let Some((shown, text)) = unsafe { shown.as_mut() }.zip(text) else {
            return kInvalidArgument;
        };
        *shown = wide(&text);
        kResultOk
    }

    unsafe fn getParamValueByString(
        &self,
        id: ParamID,
        typed: *mut TChar,
        share: *mut f64,
    ) -> tresult {
        // SAFETY: the host's pointers.
        let (typed, share) = unsafe { (text::read(typed), share.as_mut()) };
        let scale = self.instance.sheet().find(id).map(|it| it.scale);
        let value = scale
            .zip(typed)
            .and_then(|(scale, text)| Some(scale.share(scale.read(&text)?)));
        let Some((share, value)) = share.zip(value) else {
            return kResultFalse;
        };
        *share = value;
        kResultOk
    }

    unsafe fn normalizedParamToPlain(&self, id: ParamID, share: f64) -> f64 {
        self.instance
            .sheet()
            .find(id)
            .map_or(share, |it| it.at_share(share))
    }

    unsafe fn plainParamToNormalized(&self, id: ParamID, value: f64) -> f64 {
        self.instance
            .sheet()
            .find(id)
            .map_or(value, |it| it.scale.share(value))
    }

    unsafe fn getParamNormalized(&self, id: ParamID) -> f64 {
        self.instance
            .sheet()
            .find(id)
            .map_or(0.0, |it| it.scale.share(it.value.get()))
    }

    unsafe fn setParamNormalized(&self, id: ParamID, share: f64) -> tresult {
        match id {
            STATUS_ID => self.tell_host(),
            // The process call gets it too, at its frame.
            _ => self.instance.store(Event::Share(id, share)),
        }
        kResultOk
    }

    unsafe fn setComponentHandler(&self, handler: *mut IComponentHandler) -> tresult {
        // SAFETY: the host's pointer, which is then counted.
        *lock(&self.handler) = unsafe { ComRef::from_raw(handler) }.map(|it| it.to_com_ptr());
        kResultOk
    }

    unsafe fn createView(&self, _name: FIDString) -> *mut IPlugView {
        std::ptr::null_mut()
    }
}
