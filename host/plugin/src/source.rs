//! A rack's files, read again at each save for all the plug-ins that play it.

use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread::{self, JoinHandle, Thread};
use std::time::Instant;

use baton_files::Decoders;
use baton_language::{Diagnostic, RackFile, RackParser, printable};
use baton_watch::{Reading, Watch};

/// What the files hold.
#[derive(Clone, Default)]
pub(crate) struct Edition {
    /// The last rack that could be read.
    pub(crate) rack: Option<Arc<RackFile>>,
    /// Why that is not the latest.
    pub(crate) trouble: Option<String>,
}

/// Called with the edition whenever that changes, and whenever the source's thread is unparked.
pub(crate) type Listener = Arc<dyn Fn(&Edition) + Send + Sync>;

#[derive(Default)]
struct Shared {
    /// Held during each call, so that none reaches a listener that has left.
    audience: Mutex<(Edition, Vec<Listener>)>,
    is_over: AtomicBool,
}

/// One thread for a rack, since a user has few file watchers to spend.
struct Source {
    path: PathBuf,
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

/// Keeps a listener informed until it is dropped.
pub(crate) struct Subscription {
    source: Arc<Source>,
    listener: Listener,
}

/// A panic elsewhere must not take the host down here.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Writes to the host's stderr, where there is room for a whole diagnostic.
pub(crate) fn complain(message: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "baton: {}", printable(message));
}

impl Subscription {
    /// The listener is called once before this returns.
    pub(crate) fn new(path: &Path, listener: Listener) -> Self {
        static SOURCES: Mutex<Vec<Weak<Source>>> = Mutex::new(Vec::new());
        let mut sources = lock(&SOURCES);
        sources.retain(|source| source.strong_count() > 0);
        let known = sources
            .iter()
            .filter_map(Weak::upgrade)
            .find(|it| it.path == path);
        let source = known.unwrap_or_else(|| {
            let source = Arc::new(Source::new(path));
            sources.push(Arc::downgrade(&source));
            source
        });
        let mut audience = lock(&source.shared.audience);
        listener(&audience.0);
        audience.1.push(listener.clone());
        drop(audience);
        Self { source, listener }
    }

    /// The thread to unpark, to have the listener called.
    pub(crate) fn thread(&self) -> Option<Thread> {
        self.source.thread.as_ref().map(|it| it.thread().clone())
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        (lock(&self.source.shared.audience).1).retain(|it| !Arc::ptr_eq(it, &self.listener));
    }
}

impl Source {
    fn new(path: &Path) -> Self {
        let (shared, first) = (Arc::<Shared>::default(), read(path));
        let files = first
            .as_ref()
            .map_or_else(Diagnostic::files, RackFile::files);
        let waker = Arc::new(std::sync::OnceLock::<Thread>::new());
        let woken = waker.clone();
        let watch = Watch::new(files, move || {
            woken.get().into_iter().for_each(Thread::unpark)
        });
        let watch = watch.inspect_err(|error| {
            complain(format_args!("saving the rack will do nothing: {error}"))
        });
        lock(&shared.audience).0.take(first);
        let (file, theirs) = (path.to_owned(), shared.clone());
        let thread = thread::Builder::new()
            .name("baton-rack".into())
            .spawn(move || {
                waker.get_or_init(thread::current);
                let mut watch = watch.ok();
                while !theirs.is_over.load(Relaxed) {
                    let _ = catch_unwind(AssertUnwindSafe(|| theirs.attend(&file, watch.as_mut())));
                    match watch.as_ref().and_then(Watch::due) {
                        Some(due) => {
                            thread::park_timeout(due.saturating_duration_since(Instant::now()))
                        }
                        None => thread::park(),
                    }
                }
            });
        Self {
            path: path.into(),
            shared,
            thread: thread.ok(),
        }
    }
}

impl Drop for Source {
    fn drop(&mut self) {
        self.shared.is_over.store(true, Relaxed);
        if let Some(thread) = self.thread.take() {
            thread.thread().unpark();
            let _ = thread.join();
        }
    }
}

impl Shared {
    fn attend(&self, path: &Path, watch: Option<&mut Watch>) {
        let reading = watch.and_then(|watch| {
            let reading = watch.read_if_due(Instant::now(), |_| read(path))?;
            if matches!(reading, Reading::Whole(Ok(_))) {
                watch.accept();
            }
            Some(reading)
        });
        let (edition, listeners) = &mut *lock(&self.audience);
        match reading {
            Some(Reading::Whole(rack)) => edition.take(rack),
            Some(Reading::Unfinished(why)) => edition.trouble = Some(why.to_string()),
            None => {}
        }
        listeners.iter().for_each(|listener| listener(edition));
    }
}

impl Edition {
    fn take(&mut self, reading: Result<RackFile, Diagnostic>) {
        match reading {
            Ok(rack) => (self.rack, self.trouble) = (Some(rack.into()), None),
            Err(error) => {
                complain(&error);
                let line = error.place().map(|place| format!("line {}: ", place.line));
                self.trouble = Some(line.unwrap_or_default() + error.message());
            }
        }
    }
}

fn read(path: &Path) -> Result<RackFile, Diagnostic> {
    RackParser::new().loader(Decoders).open(path)
}
