//! What the `audio_file` fuzz target runs.

use std::io::Cursor;
use std::path::Path;

use crate::input::Input;
use crate::metadata::Timeline;
use crate::{Container, Reader, SampleFormat, Writer, WriterSettings, decode};

/// Reads `bytes` as a file and as a pipe, then moves and rewrites whatever metadata they hold.
pub fn fuzz_audio_file(bytes: &[u8]) {
    for length in [Some(bytes.len() as u64), None] {
        let Ok((description, decoder)) =
            decode::open(Input::new(Cursor::new(bytes.to_vec()), length))
        else {
            continue;
        };
        let mut reader = Reader::new(String::new(), description.clone(), decoder);
        if reader.excerpt(3, None).is_ok()
            && let Ok(audio) = reader.read_to_end(1 << 14)
        {
            assert!(audio.iter().flatten().all(|sample| sample.is_finite()));
            assert!(!description.bounded || Some(audio[0].len() as u64) <= description.frames);
        }
        let mut metadata = description.metadata;
        metadata.adopt_chunks(reader.ending().late_chunks);
        metadata.forget_loudness();
        metadata.retime(&Timeline {
            start: 3,
            length: length.map(|_| 20_000),
            from_rate: description.spec.rate,
            to_rate: 96_000,
        });
        let settings = WriterSettings {
            container: if length.is_some() {
                Container::Wav
            } else {
                Container::Flac
            },
            spec: description.spec,
            format: SampleFormat::S16,
            dither: false,
            replace: false,
            max_frames: None,
        };
        let _ = Writer::create(Path::new("/dev/null"), settings, &metadata);
    }
}
