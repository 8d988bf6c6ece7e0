//! Notices when the files of a rack are saved.
//!
//! It watches their folders, since an editor that saves by renaming leaves a watch on the file
//! itself looking at the old copy.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use baton_files::destination::folder_of;
use notify::event::{AccessKind, AccessMode, ModifyKind};
use notify::{Config, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

/// What has been done to a watched file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Touch {
    /// A save is under way.
    Writing,
    Saved,
}

impl Touch {
    /// How long to wait for more before reading. A half-written rack would be heard.
    fn quiet_time(self) -> Duration {
        Duration::from_millis(match self {
            Self::Saved => 10,
            // Only Linux says when the writer closes the file.
            Self::Writing if cfg!(target_os = "linux") => 1000,
            Self::Writing => 50,
        })
    }
}

/// How long a file must stay empty before that is believed, and not taken for the start of a save.
const EMPTY_TIME: Duration = Duration::from_millis(100);

pub(crate) struct Watch {
    watcher: RecommendedWatcher,
    files: Arc<Mutex<HashSet<PathBuf>>>,
    folders: HashSet<PathBuf>,
    due: Option<Instant>,
    /// Whether the wait for an empty file has been made since the last touch.
    doubted: bool,
}

impl Watch {
    pub(crate) fn new(take: impl Fn(Touch) + Send + 'static) -> notify::Result<Self> {
        let files = Arc::new(Mutex::new(HashSet::new()));
        let watched = files.clone();
        let handler = move |event: notify::Result<notify::Event>| {
            let Ok(event) = event else { return };
            let files = watched.lock().expect("no holder panics");
            let Some(path) = event.paths.iter().find(|&path| files.contains(path)) else {
                return;
            };
            take(match event.kind {
                EventKind::Access(AccessKind::Close(AccessMode::Write)) => Touch::Saved,
                EventKind::Access(_) => return,
                EventKind::Modify(ModifyKind::Name(_)) if path.exists() => Touch::Saved,
                EventKind::Create(_) if path.is_symlink() => Touch::Saved,
                _ => Touch::Writing,
            });
        };
        let kinds = EventKindMask::CORE.difference(EventKindMask::MODIFY_META);
        let config = Config::default().with_event_kinds(kinds | EventKindMask::ACCESS_CLOSE);
        Ok(Self {
            watcher: RecommendedWatcher::new(handler, config)?,
            files,
            folders: HashSet::new(),
            due: None,
            doubted: false,
        })
    }

    /// Watches these files and no others. They need not exist.
    pub(crate) fn follow<'a>(
        &mut self,
        paths: impl Iterator<Item = &'a PathBuf>,
    ) -> notify::Result<()> {
        // A link can be pointed elsewhere, and what it points at can be saved.
        let names = paths.flat_map(|path| [first_name(path), path.canonicalize().ok()]);
        let files: HashSet<_> = names.flatten().collect();
        let folders: HashSet<_> = files
            .iter()
            .map(|file| folder_of(file).to_owned())
            .collect();
        *self.files.lock().expect("no holder panics") = files;
        let before = std::mem::replace(&mut self.folders, folders);
        for folder in before.difference(&self.folders) {
            let _ = self.watcher.unwatch(folder);
        }
        for folder in self.folders.difference(&before) {
            self.watcher.watch(folder, RecursiveMode::NonRecursive)?;
        }
        Ok(())
    }

    pub(crate) fn note(&mut self, touch: Touch, now: Instant) {
        (self.due, self.doubted) = (Some(now + touch.quiet_time()), false);
    }

    /// When to ask [`take_due`](Self::take_due) next.
    pub(crate) fn due(&self) -> Option<Instant> {
        self.due
    }

    /// Whether the files have changed and come to rest.
    pub(crate) fn take_due(&mut self, now: Instant) -> bool {
        if self.due.take_if(|due| *due <= now).is_none() {
            return false;
        }
        let is_empty = |file: &PathBuf| file.metadata().is_ok_and(|file| file.len() == 0);
        if !self.doubted
            && self
                .files
                .lock()
                .expect("no holder panics")
                .iter()
                .any(is_empty)
        {
            (self.due, self.doubted) = (Some(now + EMPTY_TIME), true);
        }
        self.due.is_none()
    }
}

/// A path as events give it, with every link resolved but the file's own.
fn first_name(path: &Path) -> Option<PathBuf> {
    Some(folder_of(path).canonicalize().ok()?.join(path.file_name()?))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs;
    use std::io::Write;

    use super::*;

    #[test]
    fn each_way_of_saving_ends_as_saved_and_not_before() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        fs::create_dir(at("real")).unwrap();
        let (file, link) = (at("real/amp.rack"), at("link.rack"));
        fs::write(&file, "gain 0").unwrap();
        std::os::unix::fs::symlink(&file, &link).unwrap();
        let (touches, received) = std::sync::mpsc::channel();
        let mut watch = Watch::new(move |touch| _ = touches.send(touch)).unwrap();
        watch.follow([&link].into_iter()).unwrap();
        let last_touch = || {
            let first = received.recv_timeout(Duration::from_secs(20)).unwrap();
            let rest =
                std::iter::from_fn(|| received.recv_timeout(Duration::from_millis(300)).ok());
            rest.last().unwrap_or(first)
        };

        let mut slow = fs::File::create(&file).unwrap();
        slow.write_all(b"gain").unwrap();
        assert_eq!(last_touch(), Touch::Writing);
        drop(slow);
        assert_eq!(last_touch(), Touch::Saved);

        fs::rename(&file, at("real/amp.rack~")).unwrap();
        assert_eq!(last_touch(), Touch::Writing);
        fs::write(at("real/.amp.swp"), "gain 2").unwrap();
        fs::rename(at("real/.amp.swp"), &file).unwrap();
        assert_eq!(last_touch(), Touch::Saved);

        fs::read(&link).unwrap();
        fs::write(at("other.rack"), "").unwrap();
        assert!(received.recv_timeout(Duration::from_millis(100)).is_err());

        fs::write(&file, "").unwrap();
        let now = Instant::now();
        watch.note(Touch::Saved, now);
        assert!(!watch.take_due(now + EMPTY_TIME / 2));
        assert!(watch.take_due(now + 2 * EMPTY_TIME));
    }
}
