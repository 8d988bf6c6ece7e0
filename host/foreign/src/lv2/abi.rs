//! The C structures of LV2 that baton uses.

use std::ffi::{c_char, c_void};

pub(super) type Handle = *mut c_void;
/// A library's `lv2_descriptor`, which gives null after its last plug-in.
pub(super) type Descriptors = unsafe extern "C" fn(index: u32) -> *const Descriptor;

#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Descriptor {
    pub(super) uri: *const c_char,
    pub(super) instantiate: unsafe extern "C" fn(
        descriptor: *const Descriptor,
        rate: f64,
        bundle: *const c_char,
        features: *const *const Feature,
    ) -> Handle,
    pub(super) connect_port: unsafe extern "C" fn(Handle, port: u32, data: *mut c_void),
    pub(super) activate: Option<unsafe extern "C" fn(Handle)>,
    pub(super) run: unsafe extern "C" fn(Handle, frames: u32),
    pub(super) deactivate: Option<unsafe extern "C" fn(Handle)>,
    pub(super) cleanup: Option<unsafe extern "C" fn(Handle)>,
}

#[repr(C)]
pub(super) struct Feature {
    pub(super) uri: *const c_char,
    pub(super) data: *const c_void,
}

/// A function and its context, which is how both directions of the URID map are offered.
#[repr(C)]
pub(super) struct Callback<F> {
    pub(super) context: Handle,
    pub(super) function: F,
}

/// A value that is offered through the options feature. A list of them ends with one of zeroes.
#[repr(C)]
pub(super) struct HostOption {
    pub(super) context: u32,
    pub(super) subject: u32,
    pub(super) key: u32,
    pub(super) size: u32,
    pub(super) kind: u32,
    pub(super) value: *const c_void,
}
