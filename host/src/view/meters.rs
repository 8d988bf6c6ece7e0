//! Peak meters that fall slowly and remember clipping.

use baton_control::Peaks;
use ratatui::style::{Color, Stylize};
use ratatui::text::{Line, Span};

use super::status::decibels;

const FLOOR_DB: f32 = -60.0;
const FALL_DB_PER_SECOND: f32 = 20.0;
/// The most meters for one side. Beyond that, neighbouring channels share one.
const MOST_ROWS: usize = 8;
/// The top of a 16-bit converter's range, which only a clipped signal is likely to reach.
const FULL_SCALE: f32 = 32_767.0 / 32_768.0;

#[derive(Default)]
pub(super) struct Meters {
    input: Vec<Meter>,
    output: Vec<Meter>,
}

#[derive(Clone)]
struct Meter {
    db: f32,
    clipped: bool,
}

impl Meters {
    /// `step` is the seconds since the last update.
    pub(super) fn update(&mut self, peaks: &Peaks, step: f32) {
        let sides = [
            (&mut self.input, &peaks.input),
            (&mut self.output, &peaks.output),
        ];
        for (meters, peaks) in sides {
            meters.resize(
                peaks.len(),
                Meter {
                    db: f32::NEG_INFINITY,
                    clipped: false,
                },
            );
            for (meter, peak) in meters.iter_mut().zip(peaks) {
                let peak = peak.min(f32::MAX);
                meter.db = decibels(peak).max(meter.db.min(20.0) - FALL_DB_PER_SECOND * step);
                meter.clipped |= peak >= FULL_SCALE;
            }
        }
    }

    pub(super) fn clear_clips(&mut self) {
        let all = self.input.iter_mut().chain(&mut self.output);
        all.for_each(|meter| meter.clipped = false);
    }

    /// At most `rows` lines, but one for each side.
    pub(super) fn lines(&self, width: u16, rows: usize) -> Vec<Line<'static>> {
        let mut lines = Vec::new();
        let inputs = rows
            .saturating_sub(self.output.len().min(MOST_ROWS))
            .max(rows / 3);
        for (side, meters, rows) in [("in", &self.input, inputs), ("out", &self.output, rows)] {
            let share = meters
                .len()
                .div_ceil((rows - lines.len().min(rows)).clamp(1, MOST_ROWS))
                .max(1);
            for (row, group) in meters.chunks(share).enumerate() {
                let loudest = Meter {
                    db: group
                        .iter()
                        .map(|meter| meter.db)
                        .fold(f32::NEG_INFINITY, f32::max),
                    clipped: group.iter().any(|meter| meter.clipped),
                };
                let channels = match (row * share + 1, group.len()) {
                    (first, 1) => first.to_string(),
                    (first, count) => format!("{first}-{}", first + count - 1),
                };
                lines.push(loudest.line(format!("{side:3} {channels:<5} "), width));
            }
        }
        lines
    }
}

impl Meter {
    fn line(&self, title: String, width: u16) -> Line<'static> {
        let cells = usize::from(width).saturating_sub(title.len() + " -00.0 dB CLIP".len());
        let cell_at =
            |db: f32| (((1.0 - db / FLOOR_DB) * cells as f32).round() as usize).min(cells);
        let (lit, mut spans, mut start) = (cell_at(self.db), vec![Span::from(title)], 0);
        for (top_db, colour) in [
            (-12.0, Color::Green),
            (-3.0, Color::Yellow),
            (0.0, Color::Red),
        ] {
            let end = cell_at(top_db).min(lit);
            spans.push("■".repeat(end - start).fg(colour));
            start = end;
        }
        spans.push("·".repeat(cells - lit).dim());
        let db = if self.db < -99.0 {
            f32::NEG_INFINITY
        } else {
            self.db
        };
        spans.push(format!(" {db:5.1} dB ").into());
        spans.extend(self.clipped.then(|| "CLIP".red().reversed()));
        spans.into()
    }
}
