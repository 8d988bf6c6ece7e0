//! Reads a rack again when its files have been saved, and never in the middle of a save.
//!
//! A rack that is empty or half written is often valid, and lacks the stage that turned it down.
//!
//! This crate serves the live host and the plug-in, and has no stable API.
#![doc(hidden)]

mod folders;
mod stamp;
#[cfg(all(test, target_os = "linux"))]
mod tests;
mod trail;

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use baton_language::{Diagnostic, RackFile};

use folders::Folders;
pub use stamp::Stamp;
use stamp::has_writer;

/// How long the files must be left alone. Only Linux can say whether a writer has finished.
const QUIET: Duration = Duration::from_millis(if cfg!(target_os = "linux") { 50 } else { 250 });
/// How long a save may look unfinished before anything is said.
const PATIENCE: Duration = Duration::from_secs(1);

pub type Stamps = HashMap<PathBuf, Option<Stamp>>;

/// What has come of a change to the files.
#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "one is made at each save")]
pub enum Reading {
    Whole(Result<RackFile, Diagnostic>),
    Unfinished(Unfinished),
}

/// A file that keeps the rack from being reloaded until it next changes.
#[derive(Debug, PartialEq)]
pub enum Unfinished {
    Open(PathBuf),
    Empty(PathBuf),
}

impl fmt::Display for Unfinished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Open(file) => write!(
                f,
                "{} is still open for writing, so the last rack plays on until it is closed",
                file.display()
            ),
            Self::Empty(file) => write!(
                f,
                "{} is empty, so the last rack plays on; if that is meant, leave a comment in it",
                file.display()
            ),
        }
    }
}

/// When the files are to be read.
#[derive(Clone, Copy)]
struct Due {
    time: Instant,
    /// Whether they have looked unfinished since they last changed.
    is_overdue: bool,
}

pub struct Watch {
    folders: Folders,
    /// Not a queue, in which a flood of other events could crowd a save out.
    due: Arc<Mutex<Option<Due>>>,
    /// The working directory at the start.
    home: PathBuf,
    /// The files of the rack that plays, and of the last that was read, as they then were.
    playing: Stamps,
    latest: Stamps,
    trouble: Option<notify::Error>,
}

impl Watch {
    /// Watches the files of the rack that plays. It calls `wake` when a reading falls due.
    pub fn new(
        files: &[PathBuf],
        wake: impl Fn() + Clone + Send + 'static,
    ) -> notify::Result<Self> {
        let due = Arc::<Mutex<Option<Due>>>::default();
        let shared = due.clone();
        let changed = move || {
            let (time, is_overdue) = (Instant::now() + QUIET, false);
            let before = lock(&shared).replace(Due { time, is_overdue });
            if before.is_none_or(|before| before.time > time) {
                wake();
            }
        };
        let mut watch = Self {
            folders: Folders::new(changed)?,
            due,
            home: std::env::current_dir().unwrap_or_default(),
            playing: stamps(files),
            latest: Stamps::new(),
            trouble: None,
        };
        watch.follow();
        Ok(watch)
    }

    /// Watches the files of another rack, as they were when that was read, and has them read if they
    /// have changed since. Gives those of the rack that played.
    pub fn turn_to(&mut self, other: Stamps, now: Instant) -> Stamps {
        *lock(&self.due) = None;
        let left = std::mem::replace(&mut self.playing, other);
        self.latest.clear();
        self.follow();
        if stamps(self.playing.keys()) != self.playing {
            self.ask(now);
        }
        left
    }

    /// Has the files read, whether or not they have changed.
    pub fn ask(&mut self, time: Instant) {
        self.read_again(time, false);
    }

    fn read_again(&mut self, time: Instant, is_overdue: bool) {
        lock(&self.due).get_or_insert(Due { time, is_overdue });
    }

    /// When to call [`read_if_due`](Self::read_if_due) next.
    pub fn due(&self) -> Option<Instant> {
        lock(&self.due).map(|due| due.time)
    }

    /// Why a save may go unnoticed, if that has not been said.
    pub fn take_trouble(&mut self) -> Option<notify::Error> {
        self.trouble.take()
    }

    /// Records that the last reading now plays.
    pub fn accept(&mut self) {
        self.playing.clone_from(&self.latest);
        self.follow();
    }

    /// Reads the rack if its files have changed and come to rest. `read` is given the folder that
    /// a relative path starts from.
    pub fn read_if_due(
        &mut self,
        now: Instant,
        read: impl FnOnce(&Path) -> Result<RackFile, Diagnostic>,
    ) -> Option<Reading> {
        let due = lock(&self.due).take_if(|due| due.time <= now)?;
        let before = stamps(self.playing.keys().chain(self.latest.keys()));
        let rack = read(self.start_of_paths());
        let files = rack
            .as_ref()
            .map_or_else(Diagnostic::files, RackFile::files);
        self.latest = stamps(files);
        // From here on a change is an event. An earlier one shows in the stamps.
        self.follow();
        let open = files.iter().find(|file| self.is_being_written(file));
        let is_steady = stamps(files)
            .iter()
            .all(|(file, stamp)| before.get(file) == Some(stamp));
        if !is_steady {
            self.read_again(now + QUIET, false);
            return None;
        }
        let emptied = files.iter().find(|file| self.is_emptied(file));
        let is_gone = |file| self.latest[file].is_none() && self.playing.contains_key(file);
        let is_doubtful = open.or(emptied).is_some() || files.iter().any(is_gone);
        if is_doubtful && !due.is_overdue {
            self.read_again(now + PATIENCE, true);
            return None;
        }
        Some(match (open, emptied) {
            (Some(file), _) => Reading::Unfinished(Unfinished::Open(file.clone())),
            (_, Some(file)) if rack.is_ok() => Reading::Unfinished(Unfinished::Empty(file.clone())),
            _ => Reading::Whole(rack),
        })
    }

    /// Nothing, unless another folder has taken the working directory's place.
    fn start_of_paths(&self) -> &Path {
        let is_home = std::env::current_dir().is_ok_and(|here| here == self.home);
        match !is_home && self.home.is_dir() {
            true => &self.home,
            false => Path::new(""),
        }
    }

    /// A file that plays as it is may be open for any reason.
    fn is_being_written(&self, file: &Path) -> bool {
        self.latest[file].is_some()
            && self.playing.get(file) != Some(&self.latest[file])
            && has_writer(file).unwrap_or_else(|| self.folders.is_unclosed(file))
    }

    fn is_emptied(&self, file: &Path) -> bool {
        let is_blank = |stamp: &Option<Stamp>| stamp.is_some_and(|stamp| stamp.is_blank);
        let is_same = |other: &Path| self.home.join(other) == self.home.join(file);
        is_blank(&self.latest[file])
            && !(self.playing.iter()).any(|(other, stamp)| is_blank(stamp) && is_same(other))
    }

    /// Watches the files of the rack that plays, and any more that could mend its successor.
    fn follow(&mut self) {
        // The working directory may have been renamed, or replaced.
        let here = std::env::current_dir()
            .ok()
            .filter(|here| *here != self.home);
        let folders = here.iter().chain([&self.home]);
        let files = || self.playing.keys().chain(self.latest.keys());
        let paths = folders.flat_map(|folder| files().map(|file| folder.join(file)));
        self.trouble = self.folders.follow(&Vec::from_iter(paths)).err();
    }
}

pub fn stamps<'a>(files: impl IntoIterator<Item = &'a PathBuf>) -> Stamps {
    let stamp = |file: &PathBuf| (file.clone(), Stamp::of(file));
    files.into_iter().map(stamp).collect()
}

fn lock(due: &Mutex<Option<Due>>) -> MutexGuard<'_, Option<Due>> {
    due.lock().expect("no holder panics")
}
