//! What baton offers an LV2 plug-in.

use std::any::Any;
use std::ffi::{CStr, c_char, c_void};
use std::ptr::null;
use std::rc::Rc;
use std::sync::{Mutex, MutexGuard, PoisonError};

use baton_engine::Format;

use super::abi::{Callback, Feature, Handle, HostOption};

const MAP: &CStr = c"http://lv2plug.in/ns/ext/urid#map";
const UNMAP: &CStr = c"http://lv2plug.in/ns/ext/urid#unmap";
const OPTIONS: &CStr = c"http://lv2plug.in/ns/ext/options#options";
const BOUNDED_BLOCKS: &CStr = c"http://lv2plug.in/ns/ext/buf-size#boundedBlockLength";
pub(super) const SEQUENCE: &CStr = c"http://lv2plug.in/ns/ext/atom#Sequence";
pub(super) const CHUNK: &CStr = c"http://lv2plug.in/ns/ext/atom#Chunk";

/// Whether a plug-in that requires this feature can run.
pub(super) fn is_offered(feature: &str) -> bool {
    let with_data = [MAP, UNMAP, OPTIONS, BOUNDED_BLOCKS].map(CStr::to_bytes);
    // These ask nothing that baton does not do anyway.
    with_data.contains(&feature.as_bytes())
        || ["lv2:inPlaceBroken", "lv2:hardRTCapable"].contains(&feature)
}

fn uris() -> MutexGuard<'static, Vec<&'static CStr>> {
    static URIS: Mutex<Vec<&CStr>> = Mutex::new(Vec::new());
    URIS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A URI's number, which counts from 1.
pub(super) fn urid(uri: &CStr) -> u32 {
    let mut uris = uris();
    let index = uris
        .iter()
        .position(|known| *known == uri)
        .unwrap_or_else(|| {
            uris.push(Box::leak(uri.into()));
            uris.len() - 1
        });
    index as u32 + 1
}

unsafe extern "C" fn map(_: Handle, uri: *const c_char) -> u32 {
    if uri.is_null() {
        return 0;
    }
    // SAFETY: LV2 demands a C string.
    urid(unsafe { CStr::from_ptr(uri) })
}

extern "C" fn unmap(_: Handle, urid: u32) -> *const c_char {
    let index = (urid as usize).wrapping_sub(1);
    uris().get(index).map_or(null(), |uri| uri.as_ptr())
}

/// A list of features, with all that it points to. A plug-in may keep any of those pointers.
pub(super) struct Features {
    pub(super) list: *const *const Feature,
    _kept: Vec<Rc<dyn Any>>,
}

impl Features {
    pub(super) fn new(format: Format) -> Self {
        let mut kept = Vec::<Rc<dyn Any>>::new();
        let mut keep = |value: Rc<dyn Any>| {
            let address = Rc::as_ptr(&value).cast::<c_void>();
            kept.push(value);
            address
        };
        let (int, float) = (
            c"http://lv2plug.in/ns/ext/atom#Int",
            c"http://lv2plug.in/ns/ext/atom#Float",
        );
        let mut option = |key, kind, bits: u32| HostOption {
            context: 0,
            subject: 0,
            key: urid(key),
            size: 4,
            kind: urid(kind),
            value: keep(Rc::new(bits)),
        };
        let (block, rate) = (format.block as u32, (format.rate as f32).to_bits());
        let options = [
            option(c"http://lv2plug.in/ns/ext/buf-size#minBlockLength", int, 1),
            option(
                c"http://lv2plug.in/ns/ext/buf-size#maxBlockLength",
                int,
                block,
            ),
            option(
                c"http://lv2plug.in/ns/ext/buf-size#nominalBlockLength",
                int,
                block,
            ),
            option(
                c"http://lv2plug.in/ns/ext/parameters#sampleRate",
                float,
                rate,
            ),
            HostOption {
                context: 0,
                subject: 0,
                key: 0,
                size: 0,
                kind: 0,
                value: null(),
            },
        ];
        let context = std::ptr::null_mut();
        let map = Callback {
            context,
            function: map as unsafe extern "C" fn(_, _) -> _,
        };
        let unmap = Callback {
            context,
            function: unmap as extern "C" fn(_, _) -> _,
        };
        let features = [
            (MAP, keep(Rc::new(map))),
            (UNMAP, keep(Rc::new(unmap))),
            (OPTIONS, keep(Rc::new(options))),
            (BOUNDED_BLOCKS, null()),
        ];
        let [a, b, c, d] = features.map(|(uri, data)| {
            keep(Rc::new(Feature {
                uri: uri.as_ptr(),
                data,
            }))
        });
        Self {
            list: keep(Rc::new([a, b, c, d, null()])).cast(),
            _kept: kept,
        }
    }
}
