//! What the `audio_file` fuzz target runs.

use std::io::Cursor;
use std::path::Path;

use crate::input::Input;
use crate::metadata::{Markers, Timeline};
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
        let mut timeline = Timeline::new(info.spec.rate, 96_000);
        (timeline.start, timeline.length) = (3, length.map(|_| 20_000));
        (timeline.reversed, timeline.lead) = (length, 5);
        timeline.cut(5..100);
        let mut markers = Markers::default();
        for _ in 0..2 {
            markers.add(metadata.chunks.clone(), &timeline);
        }
        metadata.adopt_chunks(markers.into_chunks());
        metadata.retime(&timeline);
        let container = length.map_or(Container::Flac, |_| Container::Wav);
        let settings = WriterSettings::new(container, info.spec, SampleFormat::S16);
        let _ = Writer::create_with(Path::new("/dev/null"), settings, &metadata);
    }
}
