//! Any bytes as a filter's coefficients, as text and as floats. REW's exports make a good corpus:
//!
//!     cargo +nightly fuzz run coefficient_file CORPUS -- -max_total_time=600 -max_len=1024

#![no_main]

mod rack_folder;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for name in ["input.txt", "input.f32", "input.f64"] {
        rack_folder::try_as(name, bytes, "convolve");
    }
});
