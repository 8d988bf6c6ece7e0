//! Text in VST3's arrays, which end with a zero.

use vst3::Steinberg::{char8, char16};

pub(super) fn narrow<const N: usize>(text: &str) -> [char8; N] {
    let mut bytes = text[..text.floor_char_boundary(N - 1)].bytes();
    std::array::from_fn(|_| bytes.next().unwrap_or(0) as char8)
}

pub(super) fn wide<const N: usize>(text: &str) -> [char16; N] {
    let mut units = text.encode_utf16().take(N - 1);
    std::array::from_fn(|_| units.next().unwrap_or(0) as char16)
}

/// # Safety
/// `text` is null, or ends with a zero.
pub(super) unsafe fn read(text: *const char16) -> Option<String> {
    // SAFETY: nothing after the zero is read.
    let units = (0..128).map(|index| unsafe { *text.add(index) } as u16);
    let units = (!text.is_null()).then(|| Vec::from_iter(units.take_while(|&unit| unit != 0)));
    String::from_utf16(&units?).ok()
}
