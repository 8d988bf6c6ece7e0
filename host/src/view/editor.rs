//! The list of knobs and stages, and the keys that edit it.

use baton_control::{Controller, Error};
use baton_effects::{Kind, Unit, Value};
use baton_engine::Param;
use ratatui::crossterm::event::KeyCode;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use baton_language::printable;
use baton_language::signature::{Key, Scale, Shape};
use baton_language::units::{self, written};

use crate::reference::show;

const PAGE: usize = 10;
/// How many fine steps make a coarse one.
const COARSE: f64 = 6.0;
const DEEPEST_INDENT: usize = 8;
const LONGEST_TYPED: usize = 24;

#[derive(Default)]
pub(super) struct Editor {
    /// The knobs come first, and then the stages.
    row: usize,
    param: usize,
    /// The first row on the screen.
    top: usize,
    /// A value that is being typed.
    typed: Option<String>,
}

impl Editor {
    pub(super) fn is_typing(&self) -> bool {
        self.typed.is_some()
    }

    /// The selected stage, unless a knob is selected.
    fn stage(&self, controller: &Controller) -> Option<usize> {
        self.row.checked_sub(controller.knobs().len())
    }

    fn params<'a>(&self, controller: &'a Controller) -> &'a [Param] {
        let panel = (self.stage(controller)).and_then(|stage| controller.panels().get(stage));
        panel.map_or(&[], |panel| &panel.params)
    }

    /// Keeps the selection on a row and a parameter that exist, as a reload may remove them.
    fn confine(&mut self, controller: &Controller) {
        self.row = self.row.min(row_count(controller).saturating_sub(1));
        self.param = (self.param).min(self.params(controller).len().saturating_sub(1));
    }

    /// The name, value and range of the selected knob or parameter.
    fn selected<'a>(&self, controller: &'a Controller) -> Option<(&'a str, f64, Scale)> {
        let Some(stage) = self.stage(controller) else {
            let knob = &controller.knobs()[self.row];
            let scale = Scale {
                unit: knob.unit,
                min: knob.min,
                max: knob.max,
                whole: false,
                logarithmic: knob.unit == Unit::Hertz && knob.min > 0.0,
            };
            return Some((&knob.name, knob.value, scale));
        };
        let param = self.params(controller).get(self.param)?;
        let (min, max) = (param.min, param.max);
        let scale = Scale {
            min,
            max,
            ..scale(controller, stage, param)?
        };
        Some((param.name, param.value, scale))
    }

    fn set(&self, value: f64, controller: &mut Controller) -> Result<(), Error> {
        match self.stage(controller) {
            Some(stage) => {
                controller.set_at(stage, self.params(controller)[self.param].name, value)
            }
            None => controller.turn_at(self.row, value),
        }
    }

    pub(super) fn press(&mut self, key: KeyCode, controller: &mut Controller) {
        self.confine(controller);
        match key {
            KeyCode::Up | KeyCode::Char('k') => self.row = self.row.saturating_sub(1),
            KeyCode::Down | KeyCode::Char('j') => self.row += 1,
            KeyCode::PageUp => self.row = self.row.saturating_sub(PAGE),
            KeyCode::PageDown => self.row += PAGE,
            KeyCode::Home => self.row = 0,
            KeyCode::End => self.row = row_count(controller),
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
                if let Some(stage) = self.stage(controller)
                    && let Some(panel) = controller.panels().get(stage)
                {
                    let _ = controller.bypass_at(stage, !panel.bypassed);
                }
            }
            _ => {}
        }
    }

    fn nudge(&self, steps: f64, controller: &mut Controller) {
        if let Some((_, value, scale)) = self.selected(controller) {
            // A nudge past the end of the range stops there.
            let _ = self.set(nudged(value, scale, steps), controller);
        }
    }

    /// Takes a key while a value is being typed.
    pub(super) fn type_key(
        &mut self,
        key: KeyCode,
        controller: &mut Controller,
    ) -> Result<(), String> {
        let (Some(mut text), Some((name, _, scale))) =
            (self.typed.take(), self.selected(controller))
        else {
            return Ok(());
        };
        match key {
            KeyCode::Enter if !text.is_empty() => {
                let value = units::parse(&text, scale.unit)
                    .filter(|value| (scale.min..=scale.max).contains(value));
                let value = value.ok_or_else(|| format!("`{name}` takes {scale}, not `{text}`"))?;
                let outcome = self.set(value, controller);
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

    /// The rows that fit in a space, scrolled to show the selection.
    pub(super) fn lines(
        &mut self,
        controller: &Controller,
        reductions: &[(usize, f32)],
        (width, rows): (usize, usize),
    ) -> Vec<Line<'static>> {
        self.confine(controller);
        let (count, description) = (row_count(controller), controller.file().description());
        let lowest_top = (self.row + 1).saturating_sub(rows.max(1));
        self.top = self
            .top
            .min(count.saturating_sub(rows))
            .clamp(lowest_top, self.row);
        let end = count.min(self.top + rows);
        let knobs = controller.knobs().len();
        let mut lines =
            Vec::from_iter((self.top..end.min(knobs)).map(|knob| self.knob_line(controller, knob)));
        let mut open = Vec::new();
        for stage in 0..end.saturating_sub(knobs) {
            while open.pop_if(|end| *end <= stage).is_some() {}
            if knobs + stage >= self.top {
                let reduction = reductions.iter().find(|(metered, _)| *metered == stage);
                lines.push(self.line(
                    controller,
                    stage,
                    (open.len(), width),
                    reduction.map(|it| it.1),
                ));
            }
            open.push(description.contents(stage).end);
        }
        lines
    }

    fn knob_line(&self, controller: &Controller, index: usize) -> Line<'static> {
        let (knob, is_selected) = (&controller.knobs()[index], index == self.row);
        let mut spans = vec![
            (if is_selected { "▸ " } else { "  " }).dim(),
            format!("${}=", printable(&knob.name)).magenta(),
            self.value(written(knob.value, knob.unit), is_selected),
        ];
        spans.extend(knob.fixed_by.as_ref().map(|_| " fixed".dim()));
        spans.into()
    }

    /// A value as it is shown, or else what is being typed in its place.
    fn value(&self, shown: String, is_chosen: bool) -> Span<'static> {
        match &self.typed {
            _ if !is_chosen => shown.into(),
            Some(text) => format!("{text}_").reversed(),
            None => shown.reversed(),
        }
    }

    fn line(
        &self,
        controller: &Controller,
        stage: usize,
        (depth, width): (usize, usize),
        reduction: Option<f32>,
    ) -> Line<'static> {
        let (panel, item) = (
            &controller.panels()[stage],
            &controller.file().description().items()[stage],
        );
        let (is_selected, digits) = (
            Some(stage) == self.stage(controller),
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
        head.extend(reduction.map(|db| {
            let text = format!(" {}{:4.1}dB", if db < -0.05 { '▲' } else { '▼' }, db.abs());
            if db.abs() < 0.05 {
                text.dim()
            } else {
                text.yellow()
            }
        }));
        head.extend(setting_spans(controller, stage, true));

        let mut params = Vec::new();
        for (index, param) in panel.params.iter().enumerate() {
            let unit = scale(controller, stage, param).map_or(Unit::Plain, |number| number.unit);
            let as_written = item
                .effect()
                .find_param(param.name)
                .map(|at| &item.values()[at]);
            let is_chosen = is_selected && index == self.param;
            let value = match as_written {
                Some(Value::Automated(curve)) if curve.bounds().0 == param.value => "auto".into(),
                _ => written(param.value, unit),
            };
            params.push([
                format!(" {}=", param.name).dim(),
                self.value(value, is_chosen),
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
            .chain(setting_spans(controller, stage, false))
            .collect()
    }
}

/// What is fixed about a stage. Its channels and files tell it from its like, so they come first.
fn setting_spans(controller: &Controller, stage: usize, is_head: bool) -> Vec<Span<'static>> {
    let (file, mut spans) = (controller.file(), Vec::new());
    let item = &file.description().items()[stage];
    let name_of = |path: &str| {
        printable(
            path.trim_matches(['"', '\''])
                .rsplit(['/', '\\'])
                .next()
                .unwrap_or(path),
        )
    };
    let (inputs, outputs) = controller.channels(stage);
    spans.extend((is_head && inputs != outputs).then(|| format!(" {inputs}→{outputs}").cyan()));
    for (param, value) in item.effect().params.iter().zip(item.values()) {
        let key = Key::from(param);
        let is_file = matches!(key.shape, Shape::Audio | Shape::Model);
        let is_telling = is_file
            || param.name.starts_with("channel")
            || ["select", "pick", "from"].contains(&param.name);
        if param.live || *value == key.default || is_telling != is_head {
            continue;
        }
        let text = file
            .text_of(stage, param.name)
            .filter(|_| is_file)
            .map(name_of);
        let text = text
            .or_else(|| show(key.shape, value).map(printable))
            .unwrap_or_default();
        spans.push(if is_head {
            format!(" {text}").cyan()
        } else {
            format!(" {}={text}", param.name).dim()
        });
    }
    let own = file
        .place(stage)
        .and_then(|place| place.file)
        .filter(|own| Some(own) != file.files().first());
    spans.extend(own.filter(|_| !is_head).map(|own| {
        format!("  {}", name_of(&own.to_string_lossy()))
            .cyan()
            .dim()
    }));
    spans
}

fn row_count(controller: &Controller) -> usize {
    controller.knobs().len() + controller.panels().len()
}

fn scale(controller: &Controller, stage: usize, param: &Param) -> Option<Scale> {
    let effect = controller.file().description().items()[stage].effect();
    match effect.params[effect.find_param(param.name)?].kind {
        Kind::Number(number) => Some(number.into()),
        _ => None,
    }
}

/// A value moved by steps that suit its unit, and rounded to look as if it were typed.
fn nudged(value: f64, number: Scale, steps: f64) -> f64 {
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
    fn a_knob_is_listed_first_and_turns_its_stages() {
        let file = RackFile::parse("knob drive=50%; gain $drive(0dB..-10dB)").unwrap();
        let mut controller = Controller::new(file, &Options::default());
        controller.start(Format::new(48_000, 2), 2).unwrap();
        let mut editor = Editor::default();
        editor.press(KeyCode::Char('>'), &mut controller);
        let lines = editor.lines(&controller, &[], (80, 9));
        let lines = Vec::from_iter(lines.iter().map(ToString::to_string));
        assert_eq!(lines, ["▸ $drive=56%", " 1 gain db=-5.6dB"]);
    }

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
            .lines(&controller, &[], (80, 9))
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
