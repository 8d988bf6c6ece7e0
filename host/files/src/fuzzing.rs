//! What the `audio_file` fuzz target runs.

use std::io::Cursor;
use std::path::Path;

use crate::input::Input;
use crate::metadata::Timeline;
use crate::{Container, Reader, SampleFormat, Writer, WriterSettings, decode};

/// Reads `bytes` as a file and as a pipe, then moves and rewrites whatever metadata they hold.
pub fn fuzz_audio_file(bytes: &[u8]) {
    for length in [Some(bytes.len() as u64), None] {
        let Ok((info, decoder)) =
            decode::open(Input::new(Cursor::new(bytes.to_vec()), length), None)
        else {
            continue;
        };
        let mut reader = Reader::new(String::new(), info.clone(), decoder);
        if reader.excerpt(3, None).is_ok()
            && let Ok(audio) = reader.read_to_end(1 << 14)
        {
            assert!(audio.iter().flatten().all(|sample| sample.is_finite()));
            assert!(
                !info.bounded || length.is_none() || Some(audio[0].len() as u64) <= info.frames
            );
        }
        let mut metadata = info.metadata;
        metadata.adopt_chunks(reader.findings().late_chunks);
        metadata.forget_loudness();
        metadata.retime(&Timeline {
            start: 3,
            length: length.map(|_| 20_000),
            from_rate: info.spec.rate,
            to_rate: 96_000,
        });
        let container = length.map_or(Container::Flac, |_| Container::Wav);
        let settings = WriterSettings::new(container, info.spec, SampleFormat::S16);
        let _ = Writer::create_with(Path::new("/dev/null"), settings, &metadata);
    }
}
