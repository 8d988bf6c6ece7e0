//! What comes out of a rack for an impulse.

use std::f64::consts::TAU;

use anyhow::{Result, bail};
use baton_engine::Rack;
use realfft::RealFftPlanner;
use realfft::num_complex::Complex64;

/// The transform's length. Its bins are at every tenth of a hertz, whatever the rate.
const TRANSFORM_SECONDS: usize = 10;
const LOWEST_HZ: f64 = 10.0;
const POINTS_A_DECADE: f64 = 320.0;
/// The most of an impulse response that is kept: in time, and in samples over all channels.
const LONGEST_SECONDS: usize = 60;
const MOST_SAMPLES: usize = 1 << 25;
/// The share of its energy under which a quarter second of a response counts as silence.
const SILENCE: f64 = 1e-14;
/// The level that stands for silence.
pub(super) const FLOOR_DB: f64 = -300.0;

/// The impulse that a rack is measured with.
#[derive(Clone, Copy)]
pub struct Probe {
    pub level_db: f64,
    /// The one input channel that gets it, from 0. By default they all do.
    pub channel: Option<usize>,
}

/// One output channel's response, or that of their sum.
pub struct Trace {
    pub impulse: Vec<f32>,
    /// The gain at each of the response's frequencies, with the rack's latency taken out.
    pub spectrum: Vec<Complex64>,
}

impl Trace {
    pub(super) fn levels_db(&self) -> impl Iterator<Item = f64> {
        let db = |gain: &Complex64| (20.0 * gain.norm().log10()).max(FLOOR_DB);
        self.spectrum.iter().map(db)
    }

    pub(super) fn phases_degrees(&self) -> impl Iterator<Item = f64> {
        self.spectrum.iter().map(|gain| gain.arg().to_degrees())
    }
}

pub struct Response {
    pub rate: u32,
    /// The index in an impulse response of time zero.
    pub latency: usize,
    pub freqs: Vec<f64>,
    pub channels: Vec<Trace>,
    pub(super) sum: Trace,
    /// Whether it was still sounding when the measurement had to stop.
    pub is_cut_short: bool,
    /// Whether an impulse at another level and time comes out the same.
    pub is_linear: bool,
}

impl Response {
    /// `go_on` is asked now and then, and may end the measurement with its error.
    pub fn measure(rack: &mut Rack, probe: Probe, go_on: &dyn Fn() -> Result<()>) -> Result<Self> {
        let (rate, latency) = (rack.input_format().rate, rack.latency());
        let (impulses, is_cut_short) = record(rack, probe, go_on)?;
        let is_linear = repeats_itself(rack, probe, &impulses)?;
        let length = rate as usize * TRANSFORM_SECONDS;
        let bins = bins(length);
        let mut channels: Vec<Trace> = Vec::new();
        let mut planner = RealFftPlanner::new();
        for impulse in impulses {
            let spectrum = match channels.iter().find(|trace| trace.impulse == impulse) {
                Some(same) => same.spectrum.clone(),
                None => transform(&mut planner, length, &impulse, &bins, latency)?,
            };
            channels.push(Trace { impulse, spectrum });
        }
        let sum = Trace {
            impulse: (0..channels[0].impulse.len())
                .map(|frame| channels.iter().map(|trace| trace.impulse[frame]).sum())
                .collect(),
            spectrum: (0..bins.len())
                .map(|point| channels.iter().map(|trace| trace.spectrum[point]).sum())
                .collect(),
        };
        let hertz = |&bin: &usize| bin as f64 / TRANSFORM_SECONDS as f64;
        Ok(Self {
            rate,
            latency,
            freqs: bins.iter().map(hertz).collect(),
            channels,
            sum,
            is_cut_short,
            is_linear,
        })
    }

    /// The channels, and then their sum if there are several.
    pub(super) fn traces(&self) -> impl Iterator<Item = &Trace> {
        let sum = (self.channels.len() > 1).then_some(&self.sum);
        self.channels.iter().chain(sum)
    }

    /// The time of a frame of an impulse response.
    pub(super) fn seconds(&self, frame: usize) -> f64 {
        (frame as f64 - self.latency as f64) / f64::from(self.rate)
    }
}

/// Runs `frames` frames, the first with the probe if one is given, and appends what comes out.
fn run(rack: &mut Rack, probe: Option<Probe>, frames: usize, out: &mut [Vec<f32>]) -> Result<()> {
    let mut input = vec![vec![0.0; frames]; rack.input_format().channels];
    if let Some(probe) = probe {
        for (channel, samples) in input.iter_mut().enumerate() {
            if probe.channel.is_none_or(|chosen| chosen == channel) {
                samples[0] = probe.height();
            }
        }
    }
    let start = out[0].len();
    let mut ends: Vec<&mut [f32]> = Vec::new();
    for channel in out {
        channel.resize(start + frames, 0.0);
        ends.push(&mut channel[start..]);
    }
    rack.process(&input, &mut ends);
    if let Some(fault) = rack.take_fault() {
        bail!("{fault}");
    }
    Ok(())
}

impl Probe {
    fn height(self) -> f32 {
        10_f64.powf(self.level_db / 20.0) as f32
    }
}

fn energy(samples: &[f32]) -> f64 {
    samples.iter().map(|&x| f64::from(x).powi(2)).sum()
}

/// Each channel's response to a unit impulse, and whether it had to be cut short.
fn record(
    rack: &mut Rack,
    probe: Probe,
    go_on: &dyn Fn() -> Result<()>,
) -> Result<(Vec<Vec<f32>>, bool)> {
    let (rate, channels) = (
        rack.input_format().rate as usize,
        rack.output_format().channels,
    );
    let longest = (rack.latency() + LONGEST_SECONDS * rate).min(MOST_SAMPLES / channels);
    // After a silence this long, no echo can still be on its way.
    let gap = rack.tail().map_or(0, |tail| tail.gap as usize);
    let (piece, enough) = (rate / 4, gap.saturating_add(rack.latency()));
    let mut output = vec![Vec::new(); channels];
    let (mut total, mut silent) = (0.0, 0);
    while silent <= enough && output[0].len() < longest {
        go_on()?;
        let start = output[0].len();
        run(rack, (start == 0).then_some(probe), piece, &mut output)?;
        let latest: f64 = output.iter().map(|channel| energy(&channel[start..])).sum();
        total += latest;
        silent = if latest <= total * SILENCE {
            silent + piece
        } else {
            0
        };
    }
    let height = probe.height();
    output
        .iter_mut()
        .flatten()
        .for_each(|sample| *sample /= height);
    let declared = rack.tail().map_or(Some(0), |tail| tail.length);
    let has_rung_out = declared.is_some_and(|length| {
        length.saturating_add(rack.latency() as u64) < output[0].len() as u64
    });
    Ok((output, silent == 0 || (silent <= enough && !has_rung_out)))
}

/// Whether a later impulse, far louder or quieter, gives the start of the same response.
fn repeats_itself(rack: &mut Rack, probe: Probe, expected: &[Vec<f32>]) -> Result<bool> {
    let rate = rack.input_format().rate as usize;
    let level_db = if probe.level_db < -20.0 { 0.0 } else { -60.0 };
    let probe = Probe { level_db, ..probe };
    let (wait, frames) = (rate / 3, expected[0].len().min(rack.latency() + rate));
    let mut output = vec![Vec::new(); expected.len()];
    rack.reset();
    run(rack, None, wait, &mut output)?;
    run(rack, Some(probe), frames, &mut output)?;
    let (mut error, mut signal, height) = (0.0, 0.0, probe.height());
    for (got, expected) in output.iter().zip(expected) {
        let pairs = got[wait..].iter().zip(expected);
        error += pairs
            .map(|(a, b)| f64::from(a / height - b).powi(2))
            .sum::<f64>();
        signal += energy(&expected[..frames]);
    }
    Ok(error <= signal * 1e-6)
}

/// The bins that are nearest to equal steps of log frequency, below half the rate.
fn bins(length: usize) -> Vec<usize> {
    let lowest = LOWEST_HZ * TRANSFORM_SECONDS as f64;
    let bin = |step| (lowest * 10_f64.powf(f64::from(step) / POINTS_A_DECADE)).round() as usize;
    let mut bins: Vec<_> = (0..).map(bin).take_while(|&bin| bin < length / 2).collect();
    bins.dedup();
    bins
}

fn transform(
    planner: &mut RealFftPlanner<f64>,
    length: usize,
    impulse: &[f32],
    bins: &[usize],
    latency: usize,
) -> Result<Vec<Complex64>> {
    let fft = planner.plan_fft_forward(length);
    let (mut input, mut output) = (fft.make_input_vec(), fft.make_output_vec());
    // Wrapping a longer response around leaves its spectrum exact at the bins.
    for piece in impulse.chunks(length) {
        for (sum, &sample) in input.iter_mut().zip(piece) {
            *sum += f64::from(sample);
        }
    }
    fft.process(&mut input, &mut output)?;
    let advanced = |&bin: &usize| {
        let turns = bin as f64 * latency as f64 / length as f64;
        output[bin] * Complex64::cis(TAU * turns.fract())
    };
    Ok(bins.iter().map(advanced).collect())
}
