//! Any bytes as an audio file. Small real files make the best corpus:
//!
//!     cargo +nightly fuzz run audio_file CORPUS -- -max_total_time=600 -max_len=8192

#![no_main]

libfuzzer_sys::fuzz_target!(init: let_codecs_unwind(), |bytes: &[u8]| {
    baton_files::fuzzing::fuzz_audio_file(bytes);
});

/// baton turns a panic in a codec into an error, but the fuzzer's hook would abort first.
fn let_codecs_unwind() {
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|at| {
            ["symphonia", "lewton"]
                .iter()
                .any(|name| at.file().contains(name))
        }) {
            abort(panic);
        }
    }));
}
