//! The output's spectrum, on a logarithmic axis.

use std::f32::consts::TAU;
use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};
use realfft::{RealFftPlanner, RealToComplex};
use ringbuf::traits::{Consumer, Split};
use ringbuf::{HeapCons, HeapProd, HeapRb};

use super::status::decibels;

const LOWEST_HZ: f32 = 20.0;
const HIGHEST_HZ: f32 = 20_000.0;
const FLOOR_DB: f32 = -90.0;
const FALL_DB_PER_SECOND: f32 = 60.0;

pub(super) struct Spectrum {
    scope: HeapCons<f32>,
    pub(super) rate: f32,
    fft: Arc<dyn RealToComplex<f32>>,
    window: Vec<f32>,
    pub(super) recent: Vec<f32>,
    /// Each bin's level, at which a full-scale sine is 0 dB.
    bins_db: Vec<f32>,
}

impl Spectrum {
    pub(super) fn new(rate: u32) -> (Self, HeapProd<f32>) {
        let length = (rate as usize / 12).next_power_of_two();
        let (producer, scope) = HeapRb::new(rate as usize / 2).split();
        let hann = |index| (1.0 - (TAU * index as f32 / length as f32).cos()) * 2.0 / length as f32;
        let spectrum = Self {
            scope,
            rate: rate as f32,
            fft: RealFftPlanner::new().plan_fft_forward(length),
            window: (0..length).map(hann).collect(),
            recent: vec![0.0; length],
            bins_db: vec![FLOOR_DB; length / 2 + 1],
        };
        (spectrum, producer)
    }

    /// `step` is the seconds since the last update.
    pub(super) fn update(&mut self, step: f32) {
        self.recent.extend(self.scope.pop_iter());
        self.recent.drain(..self.recent.len() - self.window.len());
        let windowed = self
            .recent
            .iter()
            .zip(&self.window)
            .map(|(sample, weight)| sample * weight);
        let mut bins = self.fft.make_output_vec();
        let transformed = self
            .fft
            .process(&mut windowed.collect::<Vec<_>>(), &mut bins);
        transformed.expect("the lengths are the plan's");
        for (db, bin) in self.bins_db.iter_mut().zip(bins) {
            let fallen = (*db - FALL_DB_PER_SECOND * step).max(FLOOR_DB);
            *db = decibels(bin.norm()).max(fallen).min(0.0);
        }
    }

    fn octaves(&self) -> f32 {
        (HIGHEST_HZ.min(self.rate / 2.0) / LOWEST_HZ).log2()
    }

    /// The loudest bin in one of `columns` bands.
    fn band_db(&self, column: u16, columns: u16) -> f32 {
        let bin = |column: u16| {
            let hertz =
                LOWEST_HZ * (self.octaves() * f32::from(column) / f32::from(columns)).exp2();
            ((hertz / self.rate * self.window.len() as f32).round() as usize)
                .min(self.bins_db.len() - 1)
        };
        let (first, end) = (bin(column), bin(column + 1));
        self.bins_db[first..end.max(first + 1)]
            .iter()
            .copied()
            .fold(FLOOR_DB, f32::max)
    }

    /// Draws bars, with the axis on the last row.
    pub(super) fn draw(&self, area: Rect, buffer: &mut Buffer) {
        const EIGHTHS: [&str; 9] = [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];
        let Some(rows) = area.height.checked_sub(1) else {
            return;
        };
        for column in 0..area.width {
            let height = (1.0 - self.band_db(column, area.width) / FLOOR_DB) * f32::from(8 * rows);
            for row in 0..rows {
                let eighths = (height as u16).saturating_sub(8 * row).min(8);
                let cell = &mut buffer[(area.x + column, area.y + rows - 1 - row)];
                cell.set_symbol(EIGHTHS[usize::from(eighths)])
                    .set_fg(Color::Cyan);
            }
        }
        let marks = [
            (30.0, "30"),
            (100.0, "100"),
            (300.0, "300"),
            (1e3, "1k"),
            (3e3, "3k"),
            (1e4, "10k"),
        ];
        for (hertz, name) in marks {
            let column =
                ((hertz / LOWEST_HZ).log2() / self.octaves() * f32::from(area.width)) as u16;
            if column + 4 <= area.width {
                buffer.set_string(
                    area.x + column,
                    area.y + rows,
                    format!("╵{name}"),
                    Style::new().dim(),
                );
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ringbuf::traits::Producer;

    use super::*;

    #[test]
    fn a_sine_shows_at_its_frequency_and_level() {
        let (mut spectrum, mut scope) = Spectrum::new(48_000);
        scope.push_iter((0..6000).map(|frame| 0.1 * (TAU * frame as f32 / 32.0).sin()));
        spectrum.update(0.04);
        // 1.5 kHz is 62.5% of the way from 20 Hz to 20 kHz.
        assert!((spectrum.band_db(62, 100) + 20.0).abs() < 0.1);
        assert!(spectrum.band_db(60, 100).max(spectrum.band_db(64, 100)) < -80.0);
    }
}
