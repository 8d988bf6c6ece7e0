//! What the user sees of a live run: a full view on a terminal, and otherwise lines on stderr.

mod editor;
mod layout;
mod meters;
mod screen;
mod spectrum;
mod status;
mod tuner;

use std::collections::VecDeque;
use std::fmt::Display;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use baton_control::{Controller, Peaks};
use baton_live::{Action, Frontend, Scene, Waker};
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ringbuf::HeapProd;

use crate::terminal;
use editor::Editor;
use layout::Tone;
use meters::Meters;
use screen::Screen;
use spectrum::Spectrum;
use status::Status;
use tuner::Tuner;

const FRAME: Duration = Duration::from_millis(40);
/// How often the figures change on the screen, and how often they are printed as a line.
const FIGURES: Duration = Duration::from_millis(500);
const LINES: Duration = Duration::from_secs(5);
const KEPT_MESSAGES: usize = 50;
const SEEK_SECONDS: f64 = 10.0;

/// How much is shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    /// The full view on a terminal, and otherwise lines.
    Auto,
    Lines,
    /// Warnings and errors alone.
    Quiet,
}

pub(crate) struct View {
    detail: Detail,
    wants_screen: bool,
    screen: Option<Screen>,
    /// The messages on the screen, oldest first.
    messages: VecDeque<(Tone, String)>,
    status: Status,
    /// The peaks since they were last shown.
    peaks: Peaks,
    meters: Meters,
    tuner: Option<Tuner>,
    shows_keys: bool,
    spectrum: Option<Spectrum>,
    editor: Editor,
    next_frame: Instant,
    next_figures: Instant,
}

impl View {
    pub(crate) fn new(detail: Detail) -> Self {
        Self {
            detail,
            wants_screen: detail == Detail::Auto && Screen::is_possible(),
            screen: None,
            messages: VecDeque::new(),
            status: Status::default(),
            peaks: Peaks::default(),
            meters: Meters::default(),
            tuner: None,
            shows_keys: false,
            spectrum: None,
            editor: Editor::default(),
            next_frame: Instant::now(),
            next_figures: Instant::now(),
        }
    }

    fn say(&mut self, tone: Tone, text: String) {
        if self.screen.is_none() && (tone != Tone::Note || self.detail != Detail::Quiet) {
            terminal::note(&text);
        }
        if self.messages.len() == KEPT_MESSAGES {
            self.messages.pop_front();
        }
        self.messages
            .push_back((tone, baton_language::printable(text)));
    }

    fn figures_interval(&self) -> Duration {
        if self.screen.is_some() {
            FIGURES
        } else {
            LINES
        }
    }

    fn press(
        &mut self,
        key: KeyEvent,
        scene: &Scene<'_>,
        controller: &mut Controller,
    ) -> Option<Action> {
        if key.modifiers.contains(KeyModifiers::CONTROL) {
            return (key.code == KeyCode::Char('c')).then_some(Action::Quit);
        }
        let (is_playing, presets) = (scene.track.is_some(), scene.presets.len().max(1));
        self.shows_keys =
            key.code == KeyCode::Char('?') && !self.shows_keys && !self.editor.is_typing();
        match key.code {
            _ if self.editor.is_typing() => {
                if let Err(complaint) = self.editor.type_key(key.code, controller) {
                    self.note(&complaint);
                }
            }
            KeyCode::Char('q') => return Some(Action::Quit),
            KeyCode::Char('r') => return Some(Action::Reload),
            KeyCode::Char('s') => return Some(Action::Save),
            KeyCode::Char('t') => return Some(Action::Tap(Instant::now())),
            KeyCode::Char(' ') if is_playing => {
                return Some(Action::Pause(!scene.gauges.is_paused.load(Relaxed)));
            }
            KeyCode::Char(',') if is_playing => {
                return Some(Action::Seek(scene.position - SEEK_SECONDS));
            }
            KeyCode::Char('.') if is_playing => {
                return Some(Action::Seek(scene.position + SEEK_SECONDS));
            }
            KeyCode::Char('n') if is_playing => return Some(Action::Next),
            KeyCode::Char('p') if is_playing => return Some(Action::Previous),
            KeyCode::Char(digit @ '0'..='9') => {
                _ = controller.select((digit as usize - '0' as usize + 9) % 10)
            }
            KeyCode::Char('{') => {
                _ = controller.select((controller.selected() + presets - 1) % presets)
            }
            KeyCode::Char('}') => _ = controller.select((controller.selected() + 1) % presets),
            KeyCode::Char('u') => {
                self.tuner = self.tuner.is_none().then(Tuner::new);
                scene
                    .gauges
                    .scopes_input
                    .store(self.tuner.is_some(), Relaxed);
            }
            KeyCode::Char('m') => controller.set_muted(!controller.is_muted()),
            KeyCode::Char('[') => controller.set_input_gain_db(controller.input_gain_db() - 1.0),
            KeyCode::Char(']') => controller.set_input_gain_db(controller.input_gain_db() + 1.0),
            KeyCode::Char('c') => self.meters.clear_clips(),
            code => self.editor.press(code, controller),
        }
        None
    }
}

impl Frontend for View {
    fn note(&mut self, text: &dyn Display) {
        self.say(Tone::Note, text.to_string());
    }

    fn warn(&mut self, text: &dyn Display) {
        self.say(Tone::Warning, format!("warning: {text}"));
    }

    fn refused(&mut self, error: &baton_control::Error) {
        self.messages.retain(|(tone, _)| *tone != Tone::Error);
        self.say(
            Tone::Error,
            format!("error: {error}\nthe last good rack plays on"),
        );
    }

    fn reloaded(&mut self, stages: usize) {
        self.messages.clear();
        let plural = if stages == 1 { "" } else { "s" };
        self.note(&format_args!("reloaded: {stages} stage{plural}"));
    }

    fn switched(&mut self, program: usize, name: &str) {
        self.messages.clear();
        self.note(&format_args!("preset {program}: {name}"));
    }

    fn scope(&mut self, rate: u32) -> Option<HeapProd<f32>> {
        let (spectrum, scope) = self.wants_screen.then(|| Spectrum::new(rate))?;
        self.spectrum = Some(spectrum);
        Some(scope)
    }

    /// Takes over the terminal, if it can.
    fn open(&mut self, waker: Waker) {
        if self.wants_screen {
            self.screen = Screen::open(waker).ok();
        }
    }

    fn connected(&mut self, route: &str) {
        self.next_figures = Instant::now() + self.figures_interval().min(Duration::from_secs(1));
        self.note(&format_args!("running on {route}"));
    }

    fn due(&self) -> Option<Instant> {
        self.screen.as_ref().map(|_| self.next_frame)
    }

    fn refresh(
        &mut self,
        now: Instant,
        scene: &Scene<'_>,
        controller: &mut Controller,
    ) -> Option<Action> {
        self.peaks.raise(scene.peaks);
        while let Some(key) = self.screen.as_ref().and_then(Screen::next_key) {
            self.next_frame = now;
            if let Some(action) = self.press(key, scene, controller) {
                return Some(action);
            }
        }
        if now >= self.next_figures && !scene.is_waiting {
            self.next_figures = now + self.figures_interval();
            self.status.update(scene.gauges);
            if self.screen.is_none() && self.detail != Detail::Quiet {
                terminal::note(self.status.line(scene, &std::mem::take(&mut self.peaks)));
            }
        }
        let screen = self.screen.as_mut().filter(|_| now >= self.next_frame)?;
        let step = (now - self.next_frame + FRAME).as_secs_f32();
        self.next_frame = now + FRAME;
        self.meters.update(&std::mem::take(&mut self.peaks), step);
        if let Some(spectrum) = &mut self.spectrum {
            spectrum.update(step);
            (self.tuner.iter_mut()).for_each(|tuner| tuner.update(&spectrum.recent, spectrum.rate));
        }
        let picture = layout::Picture {
            scene,
            controller,
            status: &self.status,
            meters: &self.meters,
            spectrum: self.spectrum.as_ref(),
            tuner: self.tuner.as_ref(),
            shows_keys: self.shows_keys,
            messages: &self.messages,
        };
        screen.draw(|frame| picture.draw(frame, &mut self.editor));
        None
    }

    /// Gives the terminal back, and sums up the run.
    fn close(&mut self, scene: Option<&Scene<'_>>) {
        if self.screen.take().is_some() {
            let lasting = self
                .messages
                .drain(..)
                .filter(|(tone, _)| *tone != Tone::Note);
            lasting.for_each(|(_, text)| terminal::note(text));
        }
        if let Some(scene) = scene {
            let summary = self.status.summary(scene);
            self.note(&summary);
        }
    }
}
