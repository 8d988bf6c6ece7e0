//! A spectrogram of a stream of any length, as a PNG.

use std::f32::consts::PI;
use std::sync::Arc;

use anyhow::Result;
use realfft::num_complex::Complex32;
use realfft::{RealFftPlanner, RealToComplex};

use baton_files::Spec;

const WINDOW: usize = 1024;
const WIDTH: usize = 1200;
const HEIGHT: usize = WINDOW / 2;
const RANGE_DB: f32 = 120.0;
const LEFT: usize = 76;
const RIGHT: usize = 100;
const TOP: usize = 16;
const BOTTOM: usize = 36;

/// Power against time and linear frequency, averaged over the channels.
pub(crate) struct Spectrogram {
    rate: u32,
    fft: Arc<dyn RealToComplex<f32>>,
    window: Vec<f32>,
    hop: usize,
    frames: u64,
    pending: Vec<Vec<f32>>,
    /// Sums of spectra. When there are too many, neighbours merge.
    columns: Vec<[f32; HEIGHT]>,
    spectra_per_column: usize,
    spectra: usize,
}

impl Spectrogram {
    /// `expected_frames` only sets how finely a short stream is analysed.
    pub(crate) fn new(spec: Spec, expected_frames: Option<u64>) -> Self {
        // The sidelobes of sin⁴ fall fast enough to show the whole range beside a loud tone.
        let shape: Vec<f32> = (0..WINDOW)
            .map(|n| (PI * n as f32 / WINDOW as f32).sin().powi(4))
            .collect();
        // A full-scale sine in every channel comes to 0 dB.
        let scale = 2.0 / shape.iter().sum::<f32>() / (spec.channels as f32).sqrt();
        let hop = expected_frames.unwrap_or(u64::MAX) / WIDTH as u64;
        Self {
            rate: spec.rate,
            fft: RealFftPlanner::new().plan_fft_forward(WINDOW),
            window: shape.iter().map(|weight| weight * scale).collect(),
            hop: hop.clamp(16, WINDOW as u64 / 4) as usize,
            frames: 0,
            // Centres the first window on the first frame.
            pending: vec![vec![0.0; WINDOW / 2]; spec.channels],
            columns: Vec::new(),
            spectra_per_column: 1,
            spectra: 0,
        }
    }

    pub(crate) fn add(&mut self, planes: &[&[f32]]) -> Result<()> {
        self.frames += planes[0].len() as u64;
        for (pending, plane) in self.pending.iter_mut().zip(planes) {
            pending.extend_from_slice(plane);
        }
        self.analyse()
    }

    fn analyse(&mut self) -> Result<()> {
        let (mut input, mut scratch) = (self.fft.make_input_vec(), self.fft.make_scratch_vec());
        let mut bins = vec![Complex32::ZERO; HEIGHT + 1];
        let mut start = 0;
        while start + WINDOW <= self.pending[0].len() {
            if self.spectra == 2 * WIDTH * self.spectra_per_column {
                let merge =
                    |[a, b]: &[[f32; HEIGHT]; 2]| std::array::from_fn(|bin| a[bin] + b[bin]);
                self.columns = self.columns.as_chunks().0.iter().map(merge).collect();
                self.spectra_per_column *= 2;
            }
            let index = self.spectra / self.spectra_per_column;
            self.columns.resize(index + 1, [0.0; HEIGHT]);
            for pending in &self.pending {
                for ((input, sample), weight) in
                    input.iter_mut().zip(&pending[start..]).zip(&self.window)
                {
                    *input = sample * weight;
                }
                self.fft
                    .process_with_scratch(&mut input, &mut bins, &mut scratch)?;
                for (power, bin) in self.columns[index].iter_mut().zip(&bins) {
                    *power += bin.norm_sqr();
                }
            }
            self.spectra += 1;
            start += self.hop;
        }
        self.pending
            .iter_mut()
            .for_each(|pending| drop(pending.drain(..start)));
        Ok(())
    }

    pub(crate) fn into_png(mut self) -> Result<Vec<u8>> {
        self.pending
            .iter_mut()
            .for_each(|pending| pending.extend([0.0; WINDOW / 2]));
        self.analyse()?;
        let mut canvas = Canvas(vec![[0; 3]; Canvas::WIDTH * Canvas::HEIGHT]);
        for x in 0..WIDTH {
            let first = x * self.columns.len() / WIDTH;
            let end = ((x + 1) * self.columns.len() / WIDTH).max(first + 1);
            let spectra =
                self.spectra.min(end * self.spectra_per_column) - first * self.spectra_per_column;
            for bin in 0..HEIGHT {
                let power: f32 = self.columns[first..end]
                    .iter()
                    .map(|column| column[bin])
                    .sum();
                let level = 1.0 + 10.0 * (power / spectra as f32).log10() / RANGE_DB;
                canvas.fill(LEFT + x, TOP + HEIGHT - 1 - bin, 1, 1, colour(level));
            }
        }
        canvas.draw_axes(
            self.frames as f64 / f64::from(self.rate),
            f64::from(self.rate) / 2000.0,
        );
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, Canvas::WIDTH as u32, Canvas::HEIGHT as u32);
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(canvas.0.as_flattened())?;
        writer.finish()?;
        Ok(file)
    }
}

/// From black at 0 through purple and orange to near white at 1, ever lighter.
fn colour(level: f32) -> [u8; 3] {
    const STOPS: [[f32; 3]; 6] = [
        [0.0, 0.0, 0.0],
        [35.0, 10.0, 90.0],
        [135.0, 30.0, 110.0],
        [220.0, 75.0, 55.0],
        [250.0, 170.0, 20.0],
        [255.0, 255.0, 220.0],
    ];
    let place = level.clamp(0.0, 1.0) * 5.0;
    let stop = (place as usize).min(4);
    let (low, high) = (STOPS[stop], STOPS[stop + 1]);
    std::array::from_fn(|c| (low[c] + (high[c] - low[c]) * (place - stop as f32)) as u8)
}

struct Canvas(Vec<[u8; 3]>);

impl Canvas {
    const WIDTH: usize = LEFT + WIDTH + RIGHT;
    const HEIGHT: usize = TOP + HEIGHT + BOTTOM;
    const INK: [u8; 3] = [200; 3];
    const LETTER_WIDTH: usize = 8;

    fn fill(&mut self, x: usize, y: usize, width: usize, height: usize, colour: [u8; 3]) {
        for row in self.0.chunks_exact_mut(Self::WIDTH).skip(y).take(height) {
            row.iter_mut()
                .skip(x)
                .take(width)
                .for_each(|pixel| *pixel = colour);
        }
    }

    fn draw_axes(&mut self, seconds: f64, kilohertz: f64) {
        self.fill(LEFT - 1, TOP, 1, HEIGHT + 1, Self::INK);
        self.fill(LEFT, TOP + HEIGHT, WIDTH, 1, Self::INK);
        for (share, label) in ticks(seconds, "s") {
            let x = LEFT + (share * WIDTH as f64) as usize;
            self.fill(x, TOP + HEIGHT, 1, 6, Self::INK);
            self.write(
                x - label.len() * Self::LETTER_WIDTH / 2,
                TOP + HEIGHT + 12,
                &label,
            );
        }
        for (share, label) in ticks(kilohertz, "kHz") {
            let y = TOP + HEIGHT - (share * HEIGHT as f64) as usize;
            self.fill(LEFT - 6, y, 6, 1, Self::INK);
            self.write(LEFT - 10 - label.len() * Self::LETTER_WIDTH, y - 5, &label);
        }
        let key = LEFT + WIDTH + 14;
        for y in 0..HEIGHT {
            self.fill(key, TOP + y, 14, 1, colour(1.0 - y as f32 / HEIGHT as f32));
        }
        for step in 0..=6 {
            let label = format!("{}dB", step * -RANGE_DB as i32 / 6);
            self.write(key + 22, TOP + step as usize * HEIGHT / 6 - 5, &label);
        }
    }

    fn write(&mut self, x: usize, y: usize, text: &str) {
        const LETTERS: &str = "0123456789.-skHzdB";
        /// Three dots by five: an octal digit for each row.
        const DOTS: [u16; 18] = [
            0o75557, 0o26227, 0o71747, 0o71717, 0o55711, 0o74717, 0o74757, 0o71122, 0o75757,
            0o75717, 0o00002, 0o00700, 0o34216, 0o45655, 0o55755, 0o07367, 0o11757, 0o65656,
        ];
        for (index, letter) in text.chars().enumerate() {
            let dots = LETTERS.find(letter).map_or(0, |at| DOTS[at]);
            for dot in (0..15).filter(|dot| dots >> (14 - dot) & 1 == 1) {
                self.fill(
                    x + index * Self::LETTER_WIDTH + dot % 3 * 2,
                    y + dot / 3 * 2,
                    2,
                    2,
                    Self::INK,
                );
            }
        }
    }
}

/// Round values from 0 to `end`, each with its share of the axis.
fn ticks(end: f64, unit: &str) -> Vec<(f64, String)> {
    let end = end.max(1e-4);
    let exponent = (end / 12.0).log10().floor();
    let mut steps = [1.0, 2.0, 5.0]
        .into_iter()
        .map(|digit| digit * 10f64.powf(exponent));
    let step = steps
        .find(|step| end / step <= 12.0)
        .unwrap_or(10f64.powf(exponent + 1.0));
    let decimals = (-step.log10() - 1e-9).ceil().max(0.0) as usize;
    let values = (0..=(end / step) as usize).map(|index| index as f64 * step);
    values
        .map(|value| (value / end, format!("{value:.decimals$}{unit}")))
        .collect()
}
