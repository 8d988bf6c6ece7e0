//! Hears of changes to some files, by watching every folder on the way to them.
//!
//! A watch on a file would be left looking at the old copy by an editor that saves by renaming,
//! and a watch on its folder alone by anything that replaces that folder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use notify::event::{AccessKind, ModifyKind};
use notify::{Config, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use crate::trail::trail;

/// How often the way to the files is found again, if it changes while it is being watched.
const ATTEMPTS: usize = 8;

#[derive(Default)]
struct Entries {
    watched: HashSet<PathBuf>,
    /// Those that have been written to and not yet closed. Only Linux tells.
    unclosed: HashSet<PathBuf>,
}

pub(crate) struct Folders {
    /// For the files' own folders, and for those above. The second hears only of names, so that
    /// writing to some other file in the home folder wakes nothing.
    watchers: [(RecommendedWatcher, HashSet<PathBuf>); 2],
    entries: Arc<Mutex<Entries>>,
}

impl Folders {
    pub(crate) fn new(changed: impl Fn() + Clone + Send + 'static) -> notify::Result<Self> {
        let entries = Arc::<Mutex<Entries>>::default();
        let watcher = |kinds| {
            let (entries, changed) = (entries.clone(), changed.clone());
            let handler = move |event: notify::Result<notify::Event>| {
                if event.is_ok_and(|event| lock(&entries).note(&event)) {
                    changed();
                }
            };
            let config = Config::default().with_event_kinds(kinds);
            notify::Result::Ok((RecommendedWatcher::new(handler, config)?, HashSet::new()))
        };
        let names = EventKindMask::CREATE | EventKindMask::REMOVE | EventKindMask::MODIFY_NAME;
        let contents = EventKindMask::CORE.difference(EventKindMask::MODIFY_META);
        Ok(Self {
            watchers: [
                watcher(contents | EventKindMask::ACCESS_CLOSE)?,
                watcher(names)?,
            ],
            entries,
        })
    }

    /// Watches these absolute paths, as they resolve now, and no others. They need not exist.
    pub(crate) fn follow(&mut self, paths: &[PathBuf]) -> notify::Result<()> {
        let find = || Vec::from_iter(paths.iter().map(|path| trail(path)));
        let (mut trails, mut outcome) = (find(), Ok(()));
        for _ in 0..ATTEMPTS {
            outcome = self.watch(&trails);
            if std::mem::replace(&mut trails, find()) == trails {
                break;
            }
        }
        outcome
    }

    fn watch(&mut self, trails: &[Vec<PathBuf>]) -> notify::Result<()> {
        lock(&self.entries).watched = trails.iter().flatten().cloned().collect();
        let folder = |entry: &PathBuf| entry.parent().map(Path::to_owned);
        let own: HashSet<_> = (trails.iter().filter_map(|trail| folder(trail.last()?))).collect();
        let above = trails.iter().flatten().filter_map(folder);
        let above = above.filter(|folder| !own.contains(folder)).collect();
        let [near, far] = &mut self.watchers;
        // A folder above may be one that can be passed through but not listed.
        let _ = rewatch(far, above);
        rewatch(near, own)
    }

    /// Whether a file was seen to be written to, and has not been seen closed.
    pub(crate) fn is_unclosed(&self, file: &Path) -> bool {
        (file.canonicalize()).is_ok_and(|file| lock(&self.entries).unclosed.contains(&file))
    }
}

/// Watches a folder again even if it was watched, since its path may now mean another.
fn rewatch(
    (watcher, watched): &mut (RecommendedWatcher, HashSet<PathBuf>),
    folders: HashSet<PathBuf>,
) -> notify::Result<()> {
    for folder in watched.difference(&folders) {
        let _ = watcher.unwatch(folder);
    }
    *watched = folders;
    (watched
        .iter()
        .map(|folder| watcher.watch(folder, RecursiveMode::NonRecursive)))
    .fold(Ok(()), Result::and)
}

impl Entries {
    /// Says whether the event concerns the files.
    fn note(&mut self, event: &notify::Event) -> bool {
        let Some(path) = (event.paths.iter()).rfind(|&path| self.watched.contains(path)) else {
            return event.need_rescan();
        };
        match event.kind {
            EventKind::Modify(ModifyKind::Data(_)) if cfg!(target_os = "linux") => {
                self.unclosed.insert(path.clone());
            }
            EventKind::Access(access) if !matches!(access, AccessKind::Close(_)) => return false,
            _ => self.unclosed.retain(|file| !file.starts_with(path)),
        }
        true
    }
}

fn lock(entries: &Mutex<Entries>) -> MutexGuard<'_, Entries> {
    entries.lock().expect("no holder panics")
}
