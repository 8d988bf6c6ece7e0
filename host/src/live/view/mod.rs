//! What the user sees: a full view on a terminal, and otherwise lines on stderr.

mod editor;
mod layout;
mod meters;
mod screen;
mod spectrum;
mod status;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use baton_control::Controller;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ringbuf::HeapProd;

use super::Display;
use super::connection::Layout;
use super::decoder::Decoder;
use super::event::Events;
use super::realtime::Gauges;
use crate::cli::terminal;
use editor::Editor;
use meters::Meters;
use screen::Screen;
use spectrum::Spectrum;
use status::Status;

const FRAME: Duration = Duration::from_millis(40);
/// How often the figures change on the screen, and how often they are printed as a line.
const FIGURES: Duration = Duration::from_millis(500);
const LINES: Duration = Duration::from_secs(5);
const KEPT_MESSAGES: usize = 50;

/// The state of the run, for showing.
pub(super) struct Scene<'a> {
    pub(super) gauges: &'a Gauges,
    pub(super) layout: Option<&'a Layout>,
    /// Why nothing plays, if nothing does.
    pub(super) trouble: Option<&'a String>,
    pub(super) file: Option<&'a Decoder>,
    /// Seconds played.
    pub(super) position: f64,
    pub(super) is_recording: bool,
}

/// What a key asks of the session.
pub(super) enum Action {
    Quit,
    Reload,
}

#[derive(Clone, Copy, PartialEq)]
enum Tone {
    Note,
    Warning,
    Error,
}

pub(super) struct View {
    display: Display,
    wants_screen: bool,
    screen: Option<Screen>,
    /// The messages on the screen, oldest first.
    messages: VecDeque<(Tone, String)>,
    status: Status,
    meters: Meters,
    spectrum: Option<Spectrum>,
    editor: Editor,
    next_frame: Instant,
    next_figures: Instant,
}

impl View {
    pub(super) fn new(display: Display) -> Self {
        Self {
            display,
            wants_screen: display == Display::Auto && Screen::is_possible(),
            screen: None,
            messages: VecDeque::new(),
            status: Status::default(),
            meters: Meters::default(),
            spectrum: None,
            editor: Editor::default(),
            next_frame: Instant::now(),
            next_figures: Instant::now(),
        }
    }

    /// A ring for a new callback to feed the spectrum through, if that will be shown.
    pub(super) fn scope(&mut self, rate: u32) -> Option<HeapProd<f32>> {
        let (spectrum, scope) = self.wants_screen.then(|| Spectrum::new(rate))?;
        self.spectrum = Some(spectrum);
        Some(scope)
    }

    /// Takes over the terminal, if it can.
    pub(super) fn open(&mut self, events: &Events) {
        self.screen = self
            .wants_screen
            .then(|| Screen::open(events.clone()).ok())
            .flatten();
    }

    /// Gives the terminal back, and sums up the run if there was one.
    pub(super) fn close(&mut self, run: Option<(&Gauges, &Layout)>) {
        if self.screen.take().is_some() {
            let mut messages = std::mem::take(&mut self.messages);
            messages.retain(|(tone, _)| *tone != Tone::Note);
            messages
                .into_iter()
                .for_each(|(_, text)| terminal::note(text));
        }
        if let Some((gauges, layout)) = run {
            let summary = self.status.summary(gauges, layout);
            self.note(summary);
        }
    }

    fn say(&mut self, tone: Tone, text: String) {
        if self.screen.is_none() && (tone != Tone::Note || self.display != Display::Quiet) {
            terminal::note(&text);
        }
        if self.messages.len() == KEPT_MESSAGES {
            self.messages.pop_front();
        }
        self.messages
            .push_back((tone, baton_language::printable(text)));
    }

    pub(super) fn note(&mut self, text: impl ToString) {
        self.say(Tone::Note, text.to_string());
    }

    pub(super) fn warn(&mut self, text: impl std::fmt::Display) {
        self.say(Tone::Warning, format!("warning: {text}"));
    }

    /// Shows why a rack was not loaded.
    pub(super) fn refuse(&mut self, diagnostic: &str) {
        self.messages.retain(|(tone, _)| *tone != Tone::Error);
        self.say(
            Tone::Error,
            format!("error: {diagnostic}\nthe last good rack plays on"),
        );
    }

    /// Whatever was said of the rack before no longer holds.
    pub(super) fn reloaded(&mut self, text: String) {
        self.messages.clear();
        self.note(text);
    }

    pub(super) fn connected(&mut self, text: String) {
        self.next_figures = Instant::now() + self.figures_interval().min(Duration::from_secs(1));
        self.note(text);
    }

    fn figures_interval(&self) -> Duration {
        if self.screen.is_some() {
            FIGURES
        } else {
            LINES
        }
    }

    /// When there is next something new to show of a run that plays.
    pub(super) fn due(&self) -> Option<Instant> {
        self.screen.as_ref().map(|_| self.next_frame)
    }

    pub(super) fn refresh(&mut self, now: Instant, scene: &Scene<'_>, controller: &mut Controller) {
        let Some(layout) = scene.layout else { return };
        if now >= self.next_figures && scene.trouble.is_none() {
            self.next_figures = now + self.figures_interval();
            self.status.update(scene.gauges);
            if self.screen.is_none() && self.display != Display::Quiet {
                terminal::note(self.status.line(scene, layout, &controller.take_peaks()));
            }
        }
        if now < self.next_frame {
            return;
        }
        let Some(screen) = &mut self.screen else {
            return;
        };
        let step = (now - self.next_frame + FRAME).as_secs_f32();
        self.next_frame = now + FRAME;
        self.meters.update(&controller.take_peaks(), step);
        self.spectrum
            .iter_mut()
            .for_each(|spectrum| spectrum.update(step));
        let picture = layout::Picture {
            scene,
            layout,
            controller,
            status: &self.status,
            meters: &self.meters,
            spectrum: self.spectrum.as_ref(),
            messages: &self.messages,
        };
        screen.draw(|frame| picture.draw(frame, &mut self.editor));
    }

    pub(super) fn press(&mut self, key: KeyEvent, controller: &mut Controller) -> Option<Action> {
        self.next_frame = Instant::now();
        if key.modifiers.contains(KeyModifiers::CONTROL) {
            return (key.code == KeyCode::Char('c')).then_some(Action::Quit);
        }
        match key.code {
            _ if self.editor.is_typing() => {
                if let Err(complaint) = self.editor.type_key(key.code, controller) {
                    self.note(complaint);
                }
            }
            KeyCode::Char('q') => return Some(Action::Quit),
            KeyCode::Char('r') => return Some(Action::Reload),
            KeyCode::Char('m') => controller.set_muted(!controller.is_muted()),
            KeyCode::Char('[') => controller.set_input_gain_db(controller.input_gain_db() - 1.0),
            KeyCode::Char(']') => controller.set_input_gain_db(controller.input_gain_db() + 1.0),
            KeyCode::Char('c') => self.meters.clear_clips(),
            code => self.editor.press(code, controller),
        }
        None
    }
}
