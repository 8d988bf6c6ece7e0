//! Takes over the terminal, and gives it back however the run ends.

use std::io::{self, BufWriter, IsTerminal, Stderr};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};

use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{self, KeyEventKind};
use ratatui::crossterm::{cursor, execute, terminal};
use ratatui::{Frame, Terminal};

use crate::live::event::{Event, Events};

static TAKEN: AtomicBool = AtomicBool::new(false);

/// It draws on stderr, which leaves stdout for a recording.
///
/// The terminal is never dropped, since its destructor panics once the terminal has hung up.
pub(super) struct Screen(ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stderr>>>>);

impl Screen {
    pub(super) fn is_possible() -> bool {
        let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        io::stderr().is_terminal() && !is_dumb && is_in_foreground()
    }

    pub(super) fn open(events: Events) -> io::Result<Self> {
        let backend = CrosstermBackend::new(BufWriter::new(io::stderr()));
        let screen = Self(ManuallyDrop::new(Terminal::new(backend)?));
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
                        events.send(Event::Key(key));
                    }
                }
            })?;
        Ok(screen)
    }

    /// A terminal that has gone is no reason to stop the sound.
    pub(super) fn draw(&mut self, picture: impl FnOnce(&mut Frame<'_>)) {
        let _ = self.0.draw(picture);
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
