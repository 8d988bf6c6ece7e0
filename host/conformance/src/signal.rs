//! Test signals, a way through a rack for them, and measurements.

use baton_engine::{Fault, Rack};

use crate::noise::Noise;

/// Planar samples.
pub type Audio = Vec<Vec<f32>>;

/// White noise that peaks at 0.5, different in each channel.
pub fn noise(channels: usize, frames: usize) -> Audio {
    (0..channels)
        .map(|channel| Noise::new(channel as u64).samples(frames, 0.5))
        .collect()
}

/// Dull noise that swells and fades, so that dynamics have work to do.
pub fn music(channels: usize, frames: usize) -> Audio {
    let mut audio = noise(channels, frames);
    for channel in &mut audio {
        let mut low = 0.0;
        for (frame, sample) in channel.iter_mut().enumerate() {
            low += 0.05 * (*sample - low);
            *sample = (2.0 * low + 0.2 * *sample) * (0.55 + 0.45 * (frame as f32 / 700.0).sin());
        }
    }
    audio
}

/// The greatest magnitude.
pub fn peak(samples: &[f32]) -> f32 {
    samples
        .iter()
        .fold(0.0, |most, sample| most.max(sample.abs()))
}

/// The RMS of the difference, in dB relative to that of `want`. Equal signals give −∞.
pub fn error_db<T: Copy + Into<f64>>(got: &Audio, want: &[Vec<T>]) -> f64 {
    assert!(
        got.iter().map(Vec::len).eq(want.iter().map(Vec::len)),
        "the shapes differ"
    );
    let (mut error, mut power) = (0.0, f64::MIN_POSITIVE);
    for (&got, &want) in got.iter().flatten().zip(want.iter().flatten()) {
        error += (f64::from(got) - want.into()).powi(2);
        power += want.into().powi(2);
    }
    10.0 * (error / power).log10()
}

/// The rack's output, in calls whose lengths cycle through `pieces`.
pub fn run_in_pieces(rack: &mut Rack, input: &Audio, pieces: &[usize]) -> Result<Audio, Fault> {
    let frames = input[0].len();
    let mut output = vec![vec![0.0; frames]; rack.output_format().channels];
    let mut start = 0;
    for piece in pieces.iter().cycle() {
        let end = frames.min(piece.saturating_add(start));
        let from: Vec<_> = input.iter().map(|channel| &channel[start..end]).collect();
        let mut to: Vec<_> = output
            .iter_mut()
            .map(|channel| &mut channel[start..end])
            .collect();
        rack.process(&from, &mut to);
        start = end;
        if end == frames {
            break;
        }
    }
    rack.take_fault().map_or(Ok(output), Err)
}
