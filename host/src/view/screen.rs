//! Takes over the terminal, and gives it back however the run ends.

use std::io::{self, BufWriter, IsTerminal, Stderr};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};

use baton_live::Waker;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{self, KeyEvent, KeyEventKind};
use ratatui::crossterm::{cursor, execute, terminal};
use ratatui::{Frame, Terminal};

static TAKEN: AtomicBool = AtomicBool::new(false);

/// It draws on stderr, which leaves stdout for a recording.
pub(super) struct Screen {
    /// Never dropped, since its destructor panics once the terminal has hung up.
    terminal: ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stderr>>>>,
    keys: Receiver<KeyEvent>,
}

impl Screen {
    pub(super) fn is_possible() -> bool {
        let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        io::stderr().is_terminal() && !is_dumb && is_in_foreground()
    }

    pub(super) fn open(waker: Waker) -> io::Result<Self> {
        let backend = CrosstermBackend::new(BufWriter::new(io::stderr()));
        let (typed, keys) = mpsc::channel();
        let screen = Self {
            terminal: ManuallyDrop::new(Terminal::new(backend)?),
            keys,
        };
        terminal::enable_raw_mode()?;
        TAKEN.store(true, Ordering::Relaxed);
        execute!(
            io::stderr(),
            terminal::EnterAlternateScreen,
            terminal::Clear(terminal::ClearType::All)
        )?;

        // A stage's panic is contained, and shown as its fault. Only this thread's ends the run.
        let (print, owner) = (std::panic::take_hook(), std::thread::current().id());
        std::panic::set_hook(Box::new(move |panic| {
            if std::thread::current().id() == owner {
                give_back();
            }
            if !TAKEN.load(Ordering::Relaxed) {
                print(panic);
            }
        }));
        std::thread::Builder::new()
            .name("keyboard".into())
            .spawn(move || {
                while let Ok(event) = event::read() {
                    if let event::Event::Key(key) = event
                        && key.kind != KeyEventKind::Release
                    {
                        let _ = typed.send(key);
                        waker.wake();
                    }
                }
            })?;
        Ok(screen)
    }

    pub(super) fn next_key(&self) -> Option<KeyEvent> {
        self.keys.try_recv().ok()
    }

    /// A terminal that has gone is no reason to stop the sound.
    pub(super) fn draw(&mut self, picture: impl FnOnce(&mut Frame<'_>)) {
        let _ = self.terminal.draw(picture);
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back();
    }
}

fn give_back() {
    if TAKEN.swap(false, Ordering::Relaxed) {
        let _ = execute!(io::stderr(), terminal::LeaveAlternateScreen, cursor::Show);
        let _ = terminal::disable_raw_mode();
    }
}

/// A background job that touched the terminal's mode would be stopped, and its sound with it.
#[cfg(unix)]
fn is_in_foreground() -> bool {
    // SAFETY: neither call takes a pointer.
    unsafe { libc::tcgetpgrp(libc::STDERR_FILENO) == libc::getpgrp() }
}

#[cfg(not(unix))]
fn is_in_foreground() -> bool {
    true
}
