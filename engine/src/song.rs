//! Where a stream stands in a host's song, which may jump and change its tempo.

/// A place in a song.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Song {
    /// The time since its start.
    pub seconds: f64,
    /// The quarter notes since its start, and the tempo now, if the host keeps one.
    pub meter: Option<(f64, f64)>,
}

/// How far ahead of a stream its song is, in seconds.
#[derive(Clone, Copy)]
pub(crate) struct Lead {
    pub(crate) free: f64,
    /// The same if the song had always had its present tempo, and that tempo.
    pub(crate) metered: Option<(f64, f64)>,
}

impl Lead {
    /// The song is at this place after so many seconds of the stream.
    pub(crate) fn new(song: Song, elapsed: f64) -> Self {
        Self {
            free: song.seconds - elapsed,
            metered: (song.meter).map(|(beats, bpm)| (beats * 60.0 / bpm - elapsed, bpm)),
        }
    }
}
