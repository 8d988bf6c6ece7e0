//! The figures of a run, in words.

use std::fmt::Write;
use std::sync::atomic::Ordering::Relaxed;

use baton_control::Peaks;

use baton_live::Gauges;
use baton_live::Scene;

#[derive(Default)]
pub(super) struct Status {
    /// The gauges as they stood at the last update.
    busy: u64,
    sounded: u64,
    /// The mean and the worst share of a period that a callback took, between the last two updates.
    load: f32,
    peak_load: f32,
    worst_load: f32,
    latency: f32,
}

impl Status {
    pub(super) fn update(&mut self, gauges: &Gauges) {
        let (busy, sounded) = (gauges.busy.get(), gauges.sounded.get());
        self.load = (busy - self.busy) as f32 / (sounded - self.sounded).max(1) as f32;
        (self.busy, self.sounded, self.peak_load) = (busy, sounded, gauges.peak_load.take());
        self.worst_load = self.worst_load.max(self.peak_load);
        let devices = gauges.input_latency.get() + gauges.output_latency.get();
        self.latency = devices + gauges.buffer_latency.get() + gauges.rack_latency.get();
    }

    pub(super) fn figures(&self, scene: &Scene<'_>) -> String {
        let gauges = scene.gauges;
        let mut text = format!(
            "{}, latency {:.1} ms",
            health(self.load, self.peak_load, scene),
            self.latency * 1e3
        );
        if gauges.is_asleep.load(Relaxed) {
            text += ", asleep";
        }
        if gauges.resampling.load(Relaxed) {
            let _ = write!(text, ", resampling {:+.0} ppm", gauges.drift.get());
        }
        text
    }

    /// One line for a log.
    pub(super) fn line(&self, scene: &Scene<'_>, peaks: &Peaks) -> String {
        let [input, output] = [&peaks.input, &peaks.output]
            .map(|peaks| decibels(peaks.iter().copied().fold(0.0, f32::max)));
        let figures = self.figures(scene);
        format!(
            "{}  in {input:.1} dB, out {output:.1} dB, {figures}",
            clock(scene)
        )
    }

    pub(super) fn summary(&mut self, scene: &Scene<'_>) -> String {
        self.update(scene.gauges);
        let load = self.busy as f32 / self.sounded.max(1) as f32;
        format!("stopped: {}", health(load, self.worst_load, scene))
    }
}

fn health(load: f32, peak_load: f32, scene: &Scene<'_>) -> String {
    let gauges = scene.gauges;
    let xruns = match gauges.xruns.get() {
        0 if !scene.reports_xruns => "unknown".into(),
        count => count.to_string(),
    };
    let (load, peak_load, underruns) = (load * 100.0, peak_load * 100.0, gauges.underruns.get());
    format!("DSP {load:.1}% (peak {peak_load:.0}%), xruns {xruns}, underruns {underruns}")
}

pub(super) fn decibels(amplitude: f32) -> f32 {
    20.0 * amplitude.log10()
}

/// The time played, and of a file its length.
pub(super) fn clock(scene: &Scene<'_>) -> String {
    let written = |seconds: f64| match (seconds as u64 / 60, seconds as u64 % 60) {
        (minutes @ ..60, seconds) => format!("{minutes}:{seconds:02}"),
        (minutes, seconds) => format!("{}:{:02}:{seconds:02}", minutes / 60, minutes % 60),
    };
    let mut text = written(scene.position);
    if let Some(length) = scene.track.as_ref().and_then(|track| track.length) {
        text += &format!(" / {}", written(length));
    }
    if let Some(track) = scene.track.as_ref().filter(|track| track.count > 1) {
        text += &format!(
            ", file {} of {}",
            (track.cue.index + 1).min(track.count),
            track.count
        );
    }
    text
}
