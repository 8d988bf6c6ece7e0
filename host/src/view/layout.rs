//! Arranges the terminal view.

use std::collections::VecDeque;

use baton_control::Controller;
use baton_live::Scene;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout as Rows};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Block, Borders};

use super::editor::Editor;
use super::meters::Meters;
use super::spectrum::Spectrum;
use super::status::{self, Status};
use baton_language::printable;

const KEYS: &str = "q quit  m mute  ↑↓←→ pick  -+<> set  ⏎ type  b bypass  [] input gain  c unclip";
const TYPING_KEYS: &str = "⏎ set  esc cancel";
/// Rows for messages, unless the latest needs more.
const MESSAGE_ROWS: usize = 3;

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
    pub(super) messages: &'a VecDeque<(Tone, String)>,
}

impl Picture<'_> {
    pub(super) fn draw(&self, frame: &mut Frame<'_>, editor: &mut Editor) {
        let area = frame.area();
        let mut top = vec![self.title(), self.figures()];
        top.extend(self.meters.lines(area.width));
        let messages = self.messages(usize::from(area.width));
        let (top_rows, message_rows) = (
            top.len() as u16,
            messages.len().min(usize::from(area.height / 2)) as u16,
        );
        // The spectrum takes what the stages can spare.
        let free = area.height.saturating_sub(top_rows + message_rows + 2);
        let stages = self.controller.panels().len();
        let wanted = (stages.max(1) + 1).min(usize::from(free - free / 3)) as u16;
        let spectrum_rows = if free < 9 { 0 } else { (free - wanted).min(14) };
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
            .borders(Borders::TOP | Borders::BOTTOM)
            .border_style(Style::new().dim());
        let list = rules.inner(stages_area);
        frame.render_widget(rules.title(count), stages_area);
        let lines = editor.lines(self.controller, list.width.into(), list.height.into());
        frame.render_widget(Text::from(lines), list);
        frame.render_widget(Text::from(messages), messages_area);
        frame.render_widget(
            if editor.is_typing() {
                TYPING_KEYS
            } else {
                KEYS
            }
            .dim(),
            keys_area,
        );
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
        let gain_db = self.controller.input_gain_db();
        spans.extend((gain_db != 0.0).then(|| format!("input {gain_db:+.1} dB ").yellow()));
        let name = self
            .scene
            .track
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
    fn messages(&self, width: usize) -> Vec<Line<'static>> {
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
                let rows = chars.chunks(width.max(1));
                lines.extend(rows.map(|row| Line::styled(String::from_iter(row), style)));
            }
            if !shown.is_empty() && shown.len() + lines.len() > MESSAGE_ROWS {
                break;
            }
            shown.splice(..0, lines);
        }
        shown.resize(shown.len().max(MESSAGE_ROWS), Line::default());
        shown
    }
}
