//! Any bytes as a rack file. The example racks make a good corpus:
//!
//!     cargo +nightly fuzz run rack_file CORPUS -- -max_total_time=600 -max_len=2048

#![no_main]

mod rack_folder;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| rack_folder::try_as("input.rack", bytes, "include"));
