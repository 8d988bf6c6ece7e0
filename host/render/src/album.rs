//! Several renders that share one gain.

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use baton_engine::Rack;

use crate::error::Result;
use crate::spool::Store;
use crate::summary::Watcher;
use crate::track::Track;
use crate::{Job, Normalize, Summary, normalize, workers};

/// Tracks that wait for their level. Any number of threads may add to it.
#[derive(Default)]
pub struct Album {
    /// Each with the caller's number for it.
    tracks: Mutex<Vec<(usize, Track)>>,
    /// Those that no thread is writing to.
    stores: Mutex<Vec<Store>>,
}

impl Album {
    /// Runs a job through its rack, and writes nothing yet.
    pub fn add(&self, number: usize, job: Job, rack: Rack, output: &Path) -> Result<()> {
        let (run, delivery) = job.start_file(rack, output)?;
        delivery.probe(&run.record)?;
        let free = self
            .stores
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .pop();
        let store = free.map_or_else(|| Store::new(&delivery.place), Ok)?;
        let track = Track::new(run, &store, Some(delivery), &|_| {})?;
        self.stores
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(store);
        self.tracks
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push((number, track));
        Ok(())
    }

    /// Finds the gain and writes every track, `jobs` at a time. The results are in the order of
    /// their numbers.
    pub fn finish(
        self,
        target: Option<Normalize>,
        jobs: usize,
        progress: Watcher,
    ) -> Result<Vec<Result<Summary>>> {
        let mut tracks = self
            .tracks
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        tracks.sort_by_key(|track| track.0);
        let tracks: Vec<_> = tracks.into_iter().map(|track| track.1).collect();
        let level = normalize::choose(&tracks, target, jobs, progress)?;
        let write = |(index, track): (usize, Track)| track.into_file(&level, index, progress);
        Ok(workers::map(tracks.into_iter().enumerate(), jobs, write))
    }
}
