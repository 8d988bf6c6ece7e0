//! Arranges the terminal view.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;

use baton_control::Controller;
use baton_live::Scene;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout as Rows};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Block, Borders, Paragraph, Wrap};

use super::editor::Editor;
use super::meters::Meters;
use super::spectrum::Spectrum;
use super::status::{self, Status};
use super::tuner::Tuner;
use baton_language::printable;

const KEYS: &str = "? keys  q quit  m mute  ↑↓←→ pick  -+<> set  ⏎ type  b bypass  s save  u tuner";
const PLAY_KEYS: &str = "? keys  q quit  space pause  ,. seek  n next  m mute  ↑↓←→ pick  -+<> set";
/// What `?` shows in place of the stages.
const ALL_KEYS: &str = "↑↓←→ pick, -+<> set, ⏎ type, b bypass, m mute, [] input gain, c unclip, \
    1-9 0 {} preset, t tap, u tuner, s save, r reload, q quit. \
    In play: space pause, ,. seek, n next, p previous.";
const TYPING_KEYS: &str = "⏎ set  esc cancel";
/// Rows for messages, unless the latest needs more.
const MESSAGE_ROWS: usize = 3;
/// The title, the figures, the keys and the rule above the stages.
const FIXED_ROWS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tone {
    Note,
    Warning,
    Error,
}

/// All that one frame shows.
pub(super) struct Picture<'a> {
    pub(super) scene: &'a Scene<'a>,
    pub(super) controller: &'a Controller,
    pub(super) status: &'a Status,
    pub(super) meters: &'a Meters,
    pub(super) spectrum: Option<&'a Spectrum>,
    pub(super) tuner: Option<&'a Tuner>,
    pub(super) shows_keys: bool,
    pub(super) messages: &'a VecDeque<(Tone, String)>,
}

impl Picture<'_> {
    pub(super) fn draw(&self, frame: &mut Frame<'_>, editor: &mut Editor) {
        let area = frame.area();
        let (height, stages) = (usize::from(area.height), self.controller.panels().len());
        let rows = (self.controller.knobs().len() + stages).max(1);
        let mut top = vec![self.title(), self.figures()];
        top.extend(self.tuner.map(|tuner| tuner.line(area.width)));
        // The stages are served first, then the messages, the meters and the spectrum.
        let spare = height.saturating_sub(FIXED_ROWS + top.len() - 2 + rows.min(height / 3));
        let mut messages = self.messages(area.width.into(), (height / 8).clamp(1, MESSAGE_ROWS));
        messages.truncate((height / 2).min(spare.saturating_sub(2).max(1)));
        top.extend(
            self.meters
                .lines(area.width, spare.saturating_sub(messages.len())),
        );
        let free = height.saturating_sub(top.len() + messages.len() + 3);
        let has_spectrum = free >= 9 && self.tuner.is_none();
        let spectrum_rows = if has_spectrum {
            (free - rows.min(free - free / 3)).min(14)
        } else {
            0
        };
        let [top_rows, spectrum_rows, message_rows] =
            [top.len(), spectrum_rows, messages.len()].map(|rows| rows as u16);
        let [
            top_area,
            spectrum_area,
            stages_area,
            messages_area,
            keys_area,
        ] = Rows::vertical([
            Constraint::Length(top_rows),
            Constraint::Length(spectrum_rows),
            Constraint::Fill(1),
            Constraint::Length(message_rows),
            Constraint::Length(1),
        ])
        .areas(area);

        frame.render_widget(Text::from(top), top_area);
        if let Some(spectrum) = self.spectrum {
            spectrum.draw(spectrum_area, frame.buffer_mut());
        }
        let count = format!("{stages} stage{} ", if stages == 1 { "" } else { "s" });
        let rules = Block::new()
            .borders(if free > rows.min(8) {
                Borders::TOP | Borders::BOTTOM
            } else {
                Borders::TOP
            })
            .border_style(Style::new().dim());
        let list = rules.inner(stages_area);
        frame.render_widget(rules.title(count), stages_area);
        if self.shows_keys {
            frame.render_widget(Paragraph::new(ALL_KEYS).wrap(Wrap { trim: true }), list);
        } else {
            let size = (list.width.into(), list.height.into());
            frame.render_widget(
                Text::from(editor.lines(self.controller, self.scene.reductions, size)),
                list,
            );
        }
        frame.render_widget(Text::from(messages), messages_area);
        let keys = match self.scene.track {
            _ if editor.is_typing() => TYPING_KEYS,
            Some(_) => PLAY_KEYS,
            None => KEYS,
        };
        frame.render_widget(keys.dim(), keys_area);
    }

    fn title(&self) -> Line<'static> {
        let flag = |on: bool, text: &'static str| on.then(|| [text.red().reversed(), " ".into()]);
        let mut spans = vec![format!("{} ", status::clock(self.scene)).bold()];
        spans.extend(
            flag(self.controller.is_muted(), "MUTED")
                .into_iter()
                .flatten(),
        );
        spans.extend(flag(self.scene.is_recording, "REC").into_iter().flatten());
        spans.extend(
            flag(self.scene.gauges.is_paused.load(Relaxed), "PAUSED")
                .into_iter()
                .flatten(),
        );
        let program = self.controller.selected();
        if let Some(name) = self.scene.presets.get(program) {
            spans.extend([
                format!("{program}: {}", printable(name))
                    .cyan()
                    .bold()
                    .reversed(),
                " ".into(),
            ]);
        }
        let gain_db = self.controller.input_gain_db();
        spans.extend((gain_db != 0.0).then(|| format!("input {gain_db:+.1} dB ").yellow()));
        let name = self
            .scene
            .track
            .as_ref()
            .map(|track| track.name.rsplit(std::path::is_separator).next());
        spans.extend(name.flatten().map(|name| Span::from(printable(name) + " ")));
        spans.push(printable(self.scene.route).dim());
        spans.into()
    }

    fn figures(&self) -> Line<'static> {
        match self.scene.is_waiting {
            true => "waiting for the device".red().bold().into(),
            false => self.status.figures(self.scene).into(),
        }
    }

    /// The latest messages, or a rack's error for as long as that stands, folded to the width.
    fn messages(&self, width: usize, rows: usize) -> Vec<Line<'static>> {
        let error = self.messages.iter().find(|(tone, _)| *tone == Tone::Error);
        let mut shown = Vec::new();
        for (tone, text) in error
            .into_iter()
            .chain(self.messages.iter().rev().filter(|m| m.0 != Tone::Error))
        {
            let style = match tone {
                Tone::Note => Style::new(),
                Tone::Warning => Style::new().yellow(),
                Tone::Error => Style::new().red(),
            };
            let mut lines = Vec::new();
            for line in text.lines() {
                let chars: Vec<char> = line.chars().collect();
                lines.extend(
                    chars
                        .chunks(width.max(1))
                        .map(|row| Line::styled(String::from_iter(row), style)),
                );
            }
            if !shown.is_empty() && shown.len() + lines.len() > rows {
                break;
            }
            shown.splice(..0, lines);
        }
        shown.resize(shown.len().max(rows), Line::default());
        shown
    }
}
