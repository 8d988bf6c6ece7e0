//! The library's entry points, and a class for each rack.

use std::ffi::c_void;

use vst3::Steinberg::*;
use vst3::{Class, ComPtr, ComWrapper, uid};

use super::text::{narrow, wide};
use super::{Rack, guarded};
use crate::folder::{Listed, racks};

const CATEGORY: &str = "Audio Module Class";
const MANY: i32 = PClassInfo_::ClassCardinality_::kManyInstances as i32;

/// Gives the host a reference to a new factory.
#[unsafe(no_mangle)]
pub extern "system" fn GetPluginFactory() -> *mut IPluginFactory {
    let factory = ComWrapper::new(Racks(racks())).to_com_ptr();
    factory.map_or(std::ptr::null_mut(), ComPtr::into_raw)
}

/// The calls with which each system's hosts open and close a library. There is nothing to do.
macro_rules! formalities {
    ($($system:literal: $open:ident($($argument:ty)?), $close:ident;)*) => {$(
        #[cfg(target_os = $system)]
        #[unsafe(no_mangle)]
        extern "system" fn $open($(_: $argument)?) -> bool {
            true
        }

        #[cfg(target_os = $system)]
        #[unsafe(no_mangle)]
        extern "system" fn $close() -> bool {
            true
        }
    )*};
}

formalities! {
    "linux": ModuleEntry(*mut c_void), ModuleExit;
    "macos": bundleEntry(*mut c_void), bundleExit;
    "windows": InitDll(), ExitDll;
}

struct Racks(Vec<Listed>);

impl Class for Racks {
    type Interfaces = (IPluginFactory3,);
}

/// The 128-bit FNV-1a of its id.
fn class_id(rack: &Listed) -> TUID {
    let mix = |hash: u128, byte| (hash ^ u128::from(byte)).wrapping_mul((1 << 88) + 0x13b);
    let hash = (rack.id().bytes()).fold(0x6c62_272e_07bb_0142_62b8_2175_6295_c58d, mix);
    let [a, b, c, d] = [96, 64, 32, 0].map(|shift| (hash >> shift) as u32);
    uid(a, b, c, d)
}

impl Racks {
    /// # Safety
    /// `info` is null, or may be written.
    unsafe fn describe<T>(&self, index: i32, info: *mut T, make: impl Fn(&Listed) -> T) -> tresult {
        let Some(rack) = self.0.get(index as usize).filter(|_| !info.is_null()) else {
            return kInvalidArgument;
        };
        // SAFETY: as above.
        unsafe { info.write(make(rack)) };
        kResultOk
    }
}

/// `PClassInfo2` and `PClassInfoW` differ only in the width of their text.
macro_rules! details {
    ($info:ident, $text:ident) => {
        |rack| $info {
            cid: class_id(rack),
            cardinality: MANY,
            category: narrow(CATEGORY),
            name: $text(&rack.name),
            classFlags: 0,
            subCategories: narrow("Fx"),
            vendor: $text("baton"),
            version: $text(env!("CARGO_PKG_VERSION")),
            sdkVersion: $text("VST 3.8.0"),
        }
    };
}

impl IPluginFactoryTrait for Racks {
    unsafe fn getFactoryInfo(&self, info: *mut PFactoryInfo) -> tresult {
        // The racks come and go while the library stays the same.
        let flags = PFactoryInfo_::FactoryFlags_::kUnicode
            | PFactoryInfo_::FactoryFlags_::kClassesDiscardable;
        // SAFETY: the host's pointer.
        let Some(info) = (unsafe { info.as_mut() }) else {
            return kInvalidArgument;
        };
        *info = PFactoryInfo {
            vendor: narrow("baton"),
            url: narrow(""),
            email: narrow(""),
            flags: flags as i32,
        };
        kResultOk
    }

    unsafe fn countClasses(&self) -> i32 {
        self.0.len() as i32
    }

    unsafe fn getClassInfo(&self, index: i32, info: *mut PClassInfo) -> tresult {
        let make = |rack: &Listed| PClassInfo {
            cid: class_id(rack),
            cardinality: MANY,
            category: narrow(CATEGORY),
            name: narrow(&rack.name),
        };
        // SAFETY: the host's pointer.
        unsafe { self.describe(index, info, make) }
    }

    unsafe fn createInstance(
        &self,
        class: FIDString,
        interface: FIDString,
        object: *mut *mut c_void,
    ) -> tresult {
        // SAFETY: the host's pointer, to an id.
        let class = unsafe { class.cast::<TUID>().as_ref() };
        let rack = self.0.iter().find(|rack| Some(&class_id(rack)) == class);
        let Some(rack) = rack.filter(|_| !interface.is_null() && !object.is_null()) else {
            return kInvalidArgument;
        };
        guarded(|| {
            let made = ComWrapper::new(Rack::new(rack)).to_com_ptr::<FUnknown>();
            let made = made.expect("every object is an FUnknown");
            // SAFETY: the object is alive, and the rest are the host's pointers.
            unsafe {
                ((*(*made.as_ptr()).vtbl).queryInterface)(made.as_ptr(), interface.cast(), object)
            }
        })
    }
}

impl IPluginFactory2Trait for Racks {
    unsafe fn getClassInfo2(&self, index: i32, info: *mut PClassInfo2) -> tresult {
        // SAFETY: the host's pointer.
        unsafe { self.describe(index, info, details!(PClassInfo2, narrow)) }
    }
}

impl IPluginFactory3Trait for Racks {
    unsafe fn getClassInfoUnicode(&self, index: i32, info: *mut PClassInfoW) -> tresult {
        // SAFETY: the host's pointer.
        unsafe { self.describe(index, info, details!(PClassInfoW, wide)) }
    }

    unsafe fn setHostContext(&self, _context: *mut FUnknown) -> tresult {
        kResultOk
    }
}
