//! Any bytes as a Neural Amp Modeler file. Small models make a good corpus:
//!
//!     cargo +nightly fuzz run amp_file CORPUS -- -max_total_time=600 -max_len=8192

#![no_main]

mod rack_folder;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| rack_folder::try_as("input.nam", bytes, "amp"));
