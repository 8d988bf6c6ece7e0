//! Reads the audio that racks name, in any format that baton decodes.

use std::path::Path;

use baton_effects::{Clip, Playback, Recording};
use baton_language::{LoadError, Loader};

use crate::{Error, Reader};

/// A file with more samples than this is left on the disk, where it can be.
const MOST_HELD: u64 = 1 << 21;
const PIECE: usize = 4096;

/// Reads a rack's audio in every format that this crate decodes.
#[derive(Debug)]
pub struct Decoders;

impl Loader for Decoders {
    fn load(
        &self,
        path: &Path,
        most_samples: usize,
        warnings: &mut Vec<String>,
    ) -> Result<Clip, LoadError> {
        let mut reader = open(path).map_err(unreadable)?;
        let most_frames = most_samples / reader.spec().channels;
        if reader.info().frames > Some(most_frames as u64) {
            return Err(LoadError::TooLong);
        }
        let channels = reader.read_to_end(most_frames).map_err(unreadable)?;
        warnings.extend(reader.findings().warnings);
        Ok(Clip::new(reader.spec().rate, channels))
    }

    fn stream(
        &self,
        path: &Path,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Recording>, LoadError> {
        // A pipe can be read only once.
        let Some(file) = path.metadata().ok().filter(|file| file.is_file()) else {
            return Ok(None);
        };
        let mut reader = open(path).map_err(unreadable)?;
        let spec = reader.spec();
        let is_short = |frames: u64| frames <= MOST_HELD / spec.channels as u64;
        if reader.info().bounded && reader.info().frames.is_some_and(is_short) {
            return Ok(None);
        }
        // Only reading tells the true length, and finds any damage before the render starts.
        let (mut frames, mut pcm) = (0, Vec::new());
        while let count @ 1.. = reader.read_pcm(PIECE, &mut pcm).map_err(unreadable)? {
            frames += count as u64;
        }
        if is_short(frames) {
            return Ok(None);
        }
        warnings.extend(reader.findings().warnings);
        let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
        let stamp = (path.clone(), file.modified().ok());
        let open = move |frame, rate| play(&path, frame, rate).map_err(explained);
        Ok(Some(Recording::new(
            stamp,
            (spec.rate, spec.channels, frames),
            Box::new(open),
        )))
    }
}

fn open(path: &Path) -> Result<Reader, Error> {
    // The reader takes a lone `-` for stdin.
    let is_dash = path == Path::new("-");
    Reader::open(if is_dash { Path::new("./-") } else { path })
}

fn play(path: &Path, frame: u64, rate: u32) -> Result<Playback, Error> {
    let mut reader = open(path)?.resampled(rate)?;
    reader.excerpt(frame, None)?;
    Ok(Box::new(move |planes| {
        reader.read(planes).map_err(explained)
    }))
}

fn explained(error: Error) -> String {
    format!("{:#}", anyhow::Error::new(error))
}

fn unreadable(error: Error) -> LoadError {
    LoadError::Unreadable(explained(error).into())
}
