//! The list of stages, and the keys that edit it.

use baton_control::Controller;
use baton_effects::{Kind, Number, Unit, Value};
use baton_engine::Param;
use ratatui::crossterm::event::KeyCode;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};

use baton_language::printable;
use baton_language::units::{self, written};

const PAGE: usize = 10;
/// How many fine steps make a coarse one.
const COARSE: f64 = 6.0;
const DEEPEST_INDENT: usize = 8;
const LONGEST_TYPED: usize = 24;

#[derive(Default)]
pub(super) struct Editor {
    stage: usize,
    param: usize,
    /// The first stage on the screen.
    top: usize,
    /// A value that is being typed.
    typed: Option<String>,
}

impl Editor {
    pub(super) fn is_typing(&self) -> bool {
        self.typed.is_some()
    }

    /// Keeps the selection on a stage and a parameter that exist, as a reload may remove them.
    fn confine(&mut self, controller: &Controller) {
        self.stage = self.stage.min(controller.panels().len().saturating_sub(1));
        let params = controller
            .panels()
            .get(self.stage)
            .map_or(0, |panel| panel.params.len());
        self.param = self.param.min(params.saturating_sub(1));
    }

    fn selected<'a>(&self, controller: &'a Controller) -> Option<(&'a Param, Number)> {
        let param = controller
            .panels()
            .get(self.stage)?
            .params
            .get(self.param)?;
        Some((param, scale(controller, self.stage, param)?))
    }

    pub(super) fn press(&mut self, key: KeyCode, controller: &mut Controller) {
        self.confine(controller);
        match key {
            KeyCode::Up | KeyCode::Char('k') => self.stage = self.stage.saturating_sub(1),
            KeyCode::Down | KeyCode::Char('j') => self.stage += 1,
            KeyCode::PageUp => self.stage = self.stage.saturating_sub(PAGE),
            KeyCode::PageDown => self.stage += PAGE,
            KeyCode::Home => self.stage = 0,
            KeyCode::End => self.stage = controller.panels().len(),
            KeyCode::Left | KeyCode::BackTab | KeyCode::Char('h') => {
                self.param = self.param.saturating_sub(1)
            }
            KeyCode::Right | KeyCode::Tab | KeyCode::Char('l') => self.param += 1,
            KeyCode::Char('+' | '=') => self.nudge(1.0, controller),
            KeyCode::Char('-' | '_') => self.nudge(-1.0, controller),
            KeyCode::Char('>') => self.nudge(COARSE, controller),
            KeyCode::Char('<') => self.nudge(-COARSE, controller),
            KeyCode::Enter => self.typed = self.selected(controller).map(|_| String::new()),
            KeyCode::Char('b' | ' ') => {
                if let Some(panel) = controller.panels().get(self.stage) {
                    let _ = controller.bypass_at(self.stage, !panel.bypassed);
                }
            }
            _ => {}
        }
    }

    fn nudge(&self, steps: f64, controller: &mut Controller) {
        if let Some((param, number)) = self.selected(controller) {
            // A nudge past the end of the range stops there.
            let _ = controller.set_at(self.stage, param.name, nudged(param.value, number, steps));
        }
    }

    /// Takes a key while a value is being typed.
    pub(super) fn type_key(
        &mut self,
        key: KeyCode,
        controller: &mut Controller,
    ) -> Result<(), String> {
        let (Some(mut text), Some((param, number))) =
            (self.typed.take(), self.selected(controller))
        else {
            return Ok(());
        };
        match key {
            KeyCode::Enter if !text.is_empty() => {
                let value = units::parse(&text, number.unit)
                    .filter(|value| (param.min..=param.max).contains(value));
                let [min, max] = [param.min, param.max].map(|end| written(end, number.unit));
                let value = value.ok_or_else(|| {
                    format!("`{}` takes {min} to {max}, not `{text}`", param.name)
                })?;
                let outcome = controller.set_at(self.stage, param.name, value);
                return outcome.map_err(|error| error.to_string());
            }
            KeyCode::Enter | KeyCode::Esc => return Ok(()),
            KeyCode::Backspace => drop(text.pop()),
            KeyCode::Char(c) if text.len() < LONGEST_TYPED && !c.is_control() => text.push(c),
            _ => {}
        }
        self.typed = Some(text);
        Ok(())
    }

    /// The stages that fit in a space, scrolled to show the selection.
    pub(super) fn lines(
        &mut self,
        controller: &Controller,
        width: usize,
        rows: usize,
    ) -> Vec<Line<'static>> {
        self.confine(controller);
        let (count, description) = (controller.panels().len(), controller.file().description());
        let lowest_top = (self.stage + 1).saturating_sub(rows.max(1));
        self.top = self
            .top
            .min(count.saturating_sub(rows))
            .clamp(lowest_top, self.stage);
        let end = count.min(self.top + rows);
        let (mut open, mut lines) = (Vec::new(), Vec::new());
        for stage in 0..end {
            while open.pop_if(|end| *end <= stage).is_some() {}
            if stage >= self.top {
                lines.push(self.line(controller, stage, open.len(), width));
            }
            open.push(description.contents(stage).end);
        }
        lines
    }

    fn line(
        &self,
        controller: &Controller,
        stage: usize,
        depth: usize,
        width: usize,
    ) -> Line<'static> {
        let (panel, item) = (
            &controller.panels()[stage],
            &controller.file().description().items()[stage],
        );
        let (is_selected, digits) = (
            stage == self.stage,
            controller.panels().len().ilog10() as usize + 1,
        );
        let (mark, indent) = (
            if is_selected { '▸' } else { ' ' },
            "  ".repeat(depth.min(DEEPEST_INDENT)),
        );
        let mut head = vec![format!("{mark}{:digits$} {indent}", stage + 1).dim()];
        head.extend(
            panel
                .label
                .as_ref()
                .map(|label| format!("{}: ", printable(label)).magenta()),
        );
        head.push(panel.name.to_string().bold());
        head.extend(controller.is_faulted(stage).then(|| " FAULT".red().bold()));
        head.extend(panel.bypassed.then(|| " bypass".yellow()));

        let mut params = Vec::new();
        for (index, param) in panel.params.iter().enumerate() {
            let unit = scale(controller, stage, param).map_or(Unit::Plain, |number| number.unit);
            let as_written = item
                .effect()
                .find_param(param.name)
                .map(|at| &item.values()[at]);
            let is_chosen = is_selected && index == self.param;
            let value = match (&self.typed, as_written) {
                (Some(text), _) if is_chosen => format!("{text}_"),
                (_, Some(Value::Automated(curve))) if curve.bounds().0 == param.value => {
                    "auto".into()
                }
                _ => written(param.value, unit),
            };
            let style = if is_chosen {
                Style::new().reversed()
            } else {
                Style::new()
            };
            params.push([
                format!(" {}=", param.name).dim(),
                Span::styled(value, style),
            ]);
        }
        // Leading parameters make way for a selected one that would not fit.
        let span_width = |spans: &[Span<'_>]| spans.iter().map(Span::width).sum::<usize>();
        let fits = |&first: &usize| {
            span_width(&head) + span_width(params[first..=self.param].as_flattened()) < width
        };
        let first = match is_selected && !params.is_empty() {
            true => (0..self.param).find(fits).unwrap_or(self.param),
            false => 0,
        };
        head.extend((first > 0).then(|| "…".into()));
        head.into_iter()
            .chain(params.into_iter().skip(first).flatten())
            .collect()
    }
}

fn scale(controller: &Controller, stage: usize, param: &Param) -> Option<Number> {
    let effect = controller.file().description().items()[stage].effect();
    match effect.params[effect.find_param(param.name)?].kind {
        Kind::Number(number) => Some(number),
        _ => None,
    }
}

/// A value moved by steps that suit its unit, and rounded to look as if it were typed.
fn nudged(value: f64, number: Number, steps: f64) -> f64 {
    let rounded = |value: f64| format!("{value:.3e}").parse().unwrap_or(value);
    let step = match number.unit {
        _ if number.whole => 1.0,
        _ if number.logarithmic => return rounded(value * (steps / 12.0).exp2()),
        Unit::Decibels => 0.5,
        Unit::Percent | Unit::Semitones => 1.0,
        // One in the second figure, but no finer than the range calls for.
        _ => {
            let least = ((number.max - number.min) / 10.0).min(1.0);
            let size = (value + steps * 1e-9).abs().max(least);
            10_f64.powf(size.log10().floor() - 1.0)
        }
    };
    ((value + steps * step) * 1e6).round() / 1e6
}

#[cfg(test)]
mod tests {
    use baton_effects::Options;
    use baton_engine::Format;

    use super::*;
    use baton_language::RackFile;

    #[test]
    fn keys_move_type_and_bypass() {
        let file = RackFile::parse("gain 0; chain { peak 1k gain=0; delay 100ms }").unwrap();
        let (mut controller, mut editor) = (
            Controller::new(file, &Options::default()),
            Editor::default(),
        );
        controller.start(Format::new(48_000, 2), 2).unwrap();
        let mut complaints = Vec::new();
        for c in "---jj>>l\n-4,5dB\n\n999\nbjjh\n0.25s\n+".chars() {
            let key = if c == '\n' {
                KeyCode::Enter
            } else {
                KeyCode::Char(c)
            };
            match editor.is_typing() {
                true => complaints.extend(editor.type_key(key, &mut controller).err()),
                false => editor.press(key, &mut controller),
            }
        }
        let lines: Vec<_> = editor
            .lines(&controller, 80, 9)
            .iter()
            .map(ToString::to_string)
            .collect();
        assert_eq!(lines[0], " 1 gain db=-1.5dB");
        assert!(
            lines[2].starts_with(" 3   peak bypass freq=2kHz gain=-4.5dB"),
            "{}",
            lines[2]
        );
        assert!(
            lines[3].starts_with("▸4   delay time=260ms"),
            "{}",
            lines[3]
        );
        assert!(matches!(&complaints[..], [only] if only.ends_with("not `999`")));
    }
}
