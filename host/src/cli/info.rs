//! `baton info`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use baton_files::destination::{self, Destination};
use baton_files::identity::refuse_overwriting_input;
use baton_files::metadata::Speakers;
use baton_files::track::{Track, TrackKind};
use baton_files::{Reader, SampleFormat, Spec, StreamInfo};
use clap::builder::RangedU64ValueParser as Count;
use clap::{Args, ValueHint};
use serde_json::json;

use super::progress::Bar;
use super::{UsageError, advice, terminal, values};
use crate::spectrogram::Spectrogram;
use baton_render::Progress;
use baton_render::meter::{Levels, Meter};

/// Measures audio files: format, tracks, peak, true peak, RMS, DC and loudness.
#[derive(Args)]
#[command(after_help = "\
Examples:
  baton info take.wav
  baton info --json album/*.flac
  baton info film.mkv --track 2
  baton info take.wav --spectrogram take.png")]
pub(super) struct Info {
    /// The files; `-` is stdin.
    #[arg(required = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    files: Vec<PathBuf>,
    /// Print one line of JSON for each file.
    #[arg(long)]
    json: bool,
    /// Draw the file's spectrogram.
    #[arg(long, value_name = "OUT.png", value_hint = ValueHint::FilePath)]
    spectrogram: Option<PathBuf>,
    /// Replace an existing picture.
    #[arg(long, requires = "spectrogram")]
    force: bool,
    /// Read headerless little-endian PCM, such as s16,48000,2.
    #[arg(long, value_name = "FORMAT,RATE,CHANNELS", value_parser = values::raw)]
    raw: Option<(SampleFormat, Spec)>,
    /// Measure this audio track of a file that has several, from 1.
    #[arg(long, value_name = "N", conflicts_with = "raw", value_parser = Count::<usize>::new().range(1..=65_535))]
    track: Option<usize>,
}

/// The sum of a channel's samples, and of their squares.
#[derive(Clone, Default)]
struct Sums {
    samples: f64,
    squares: f64,
}

impl Sums {
    fn add(&mut self, plane: &[f32]) {
        for sample in plane.iter().copied().map(f64::from) {
            self.samples += sample;
            self.squares += sample * sample;
        }
    }
}

struct Facts {
    name: String,
    info: StreamInfo,
    frames: u64,
    levels: Levels,
    sums: Vec<Sums>,
    warnings: Vec<String>,
}

impl Info {
    pub(super) fn run(self) -> Result<()> {
        destination::clean_up_on_interrupt();
        if let Some(picture) = &self.spectrogram {
            let is_png = picture
                .extension()
                .is_some_and(|extension| extension.eq_ignore_ascii_case("png"));
            ensure!(
                is_png,
                UsageError::new("a spectrogram is a PNG: end its name in .png")
            );
            ensure!(
                self.files.len() == 1,
                UsageError::new("--spectrogram takes one input")
            );
        }
        let mut failed = 0;
        for (index, file) in self.files.iter().enumerate() {
            match self.measure(file) {
                Ok(facts) => {
                    let gap = if index > 0 { "\n" } else { "" };
                    terminal::print(if self.json {
                        facts.json()
                    } else {
                        gap.to_owned() + &facts.text()
                    })?;
                    for warning in &facts.warnings {
                        terminal::warning(format_args!("{}: {warning}", facts.name));
                    }
                }
                Err(error) if self.files.len() == 1 => return Err(error),
                Err(error) => {
                    terminal::error(advice::message(&error));
                    failed += 1;
                }
            }
        }
        ensure!(
            failed == 0,
            "{failed} of {} files could not be read",
            self.files.len()
        );
        Ok(())
    }

    fn measure(&self, file: &Path) -> Result<Facts> {
        let mut reader = match (self.raw, self.track) {
            (Some((format, spec)), _) => Reader::open_raw(file, format, spec)?,
            (None, Some(track)) => Reader::open_track(file, track)?,
            (None, None) => Reader::open(file)?,
        };
        let mut info = reader.info().clone();
        let mut meter = Meter::new(info.spec, info.metadata.speakers, true);
        let mut picture = None;
        if let Some(path) = &self.spectrogram {
            refuse_overwriting_input(file, path)?;
            let spectrogram = Spectrogram::new(info.spec, info.frames);
            picture = Some((spectrogram, Destination::create(path, self.force)?));
        }
        let bar = Bar::new(false);
        bar.show(Progress::Pass {
            name: "measuring",
            frames: info.frames,
        });
        let mut buffer = vec![vec![0f32; 4096]; info.spec.channels];
        let mut sums = vec![Sums::default(); info.spec.channels];
        let mut frames = 0;
        while let count @ 1.. = reader.read(&mut buffer)? {
            let planes: Vec<_> = buffer.iter().map(|plane| &plane[..count]).collect();
            meter.add(&planes);
            (sums.iter_mut().zip(&planes)).for_each(|(sums, plane)| sums.add(plane));
            if let Some((spectrogram, _)) = &mut picture {
                spectrogram.add(&planes)?;
            }
            frames += count as u64;
            bar.show(Progress::Frames(count as u64));
        }
        if let Some((spectrogram, out)) = picture {
            out.save(&spectrogram.into_png()?)?;
        }
        let findings = reader.findings();
        info.metadata.adopt_chunks(findings.late_chunks);
        Ok(Facts {
            name: reader.name().into(),
            info,
            frames,
            levels: meter.levels(),
            sums,
            warnings: findings.warnings,
        })
    }
}

fn kind(track: &Track) -> &'static str {
    match track.kind {
        TrackKind::Audio => "audio",
        TrackKind::Video => "video",
        TrackKind::Subtitles => "subtitles",
    }
}

fn track_row((number, track): (Option<usize>, &Track)) -> (&'static str, String) {
    let mut parts = vec![track.codec.clone()];
    if let Some(Spec { rate, channels, .. }) = track.spec {
        let plural = if channels == 1 { "" } else { "s" };
        parts.push(format!("{rate} Hz, {channels} channel{plural}"));
    }
    parts.extend(track.language.clone());
    parts.extend(track.title.as_ref().map(|title| format!("\"{title}\"")));
    let (parts, mark) = (
        parts.join(", "),
        if track.is_read { " (measured)" } else { "" },
    );
    match number {
        Some(number) => ("track", format!("{number}: {parts}{mark}")),
        None => (kind(track), parts),
    }
}

impl Facts {
    /// Of all channels together.
    fn rms_db(&self) -> f64 {
        let squares: f64 = self.sums.iter().map(|sums| sums.squares).sum();
        10.0 * (squares / self.frames.max(1) as f64 / self.sums.len() as f64).log10()
    }

    /// The mean of the channel in which it is furthest from zero, to six places.
    fn dc_offset(&self) -> f64 {
        let sums = self.sums.iter().map(|sums| sums.samples);
        let furthest = sums.max_by(|a, b| a.abs().total_cmp(&b.abs()));
        // Adding zero takes the sign off −0.
        (furthest.unwrap_or(0.0) / self.frames.max(1) as f64 * 1e6).round() / 1e6 + 0.0
    }

    /// Each with the number that `--track` knows it by, if it is audio.
    fn tracks(&self) -> impl Iterator<Item = (Option<usize>, &Track)> {
        let mut numbers = 1..;
        self.info.tracks.iter().map(move |track| {
            let is_audio = track.kind == TrackKind::Audio;
            (is_audio.then(|| numbers.next()).flatten(), track)
        })
    }

    /// A track can name any codec of ffmpeg's.
    fn codec(&self) -> &str {
        let track = self.info.tracks.iter().find(|track| track.is_read);
        track.map_or(self.info.codec, |track| &track.codec)
    }

    fn sample_format(&self) -> Option<String> {
        (!self.info.lossy).then(|| self.info.format.to_string())
    }

    fn channel_mask(&self) -> Option<u32> {
        match self.info.metadata.speakers {
            Speakers::Mask(mask @ 1..) => Some(mask),
            _ => None,
        }
    }

    fn chunks(&self) -> Vec<String> {
        let chunks = self.info.metadata.chunks.iter();
        chunks
            .map(|chunk| chunk.id.trim_ascii().escape_ascii().to_string())
            .collect()
    }

    fn json(&self) -> String {
        let StreamInfo {
            spec,
            container,
            metadata,
            ..
        } = &self.info;
        let mut tags = serde_json::Map::new();
        for (name, value) in &metadata.tags {
            match tags.get_mut(name) {
                Some(serde_json::Value::String(earlier)) => earlier.extend(["; ", value]),
                _ => drop(tags.insert(name.clone(), value.as_str().into())),
            }
        }
        // −∞ becomes null.
        let rounded = |level: f64| (level * 1000.0).round() / 1000.0;
        let tracks = self.tracks().map(|(number, track)| {
            json!({
                "kind": kind(track),
                "number": number,
                "codec": track.codec,
                "rate": track.spec.map(|spec| spec.rate),
                "channels": track.spec.map(|spec| spec.channels),
                "language": track.language,
                "title": track.title,
                "measured": track.is_read,
            })
        });
        let object = json!({
            "file": self.name,
            "container": container,
            "codec": self.codec(),
            "format": self.sample_format(),
            "rate": spec.rate,
            "channels": spec.channels,
            "channel_mask": self.channel_mask(),
            "frames": self.frames,
            "seconds": self.frames as f64 / f64::from(spec.rate),
            "peak_dbfs": rounded(self.levels.peak_db),
            "true_peak_dbtp": rounded(self.levels.true_peak_db),
            "rms_dbfs": rounded(self.rms_db()),
            "dc_offset": self.dc_offset(),
            "loudness_lufs": rounded(self.levels.loudness_lufs),
            "loudness_range_lu": rounded(self.levels.range_lu),
            "time_reference": metadata.time_reference(),
            "chunks": self.chunks(),
            "tags": tags,
            "tracks": tracks.collect::<Vec<_>>(),
            "warnings": self.warnings,
        });
        format!("{object}\n")
    }

    fn text(&self) -> String {
        let StreamInfo {
            spec,
            container,
            metadata,
            ..
        } = &self.info;
        let mut format = vec![container.to_string(), self.codec().into()];
        format.dedup();
        format.extend(self.sample_format());
        let mask = self.channel_mask().map(|mask| format!(" (mask {mask:#x})"));
        let levels = self.levels;
        let mut rows = vec![
            ("file", self.name.clone()),
            ("format", format.join(", ")),
            ("rate", format!("{} Hz", spec.rate)),
            (
                "channels",
                format!("{}{}", spec.channels, mask.unwrap_or_default()),
            ),
            (
                "length",
                format!(
                    "{} ({} frames)",
                    values::clock(self.frames, spec.rate),
                    self.frames
                ),
            ),
            ("peak", format!("{:.2} dBFS", levels.peak_db)),
            ("true peak", format!("{:.2} dBTP", levels.true_peak_db)),
            ("rms", format!("{:.2} dBFS", self.rms_db())),
            ("dc offset", format!("{:.6}", self.dc_offset())),
            (
                "loudness",
                format!(
                    "{:.1} LUFS, range {:.1} LU",
                    levels.loudness_lufs, levels.range_lu
                ),
            ),
        ];
        rows.extend(
            metadata
                .time_reference()
                .map(|frames| ("starts at", values::clock(frames, spec.rate))),
        );
        if self.info.tracks.len() > 1 {
            rows.extend(self.tracks().map(track_row));
        }
        if !metadata.chunks.is_empty() {
            rows.push(("chunks", self.chunks().join(", ")));
        }
        rows.extend(
            metadata
                .tags
                .iter()
                .map(|(name, value)| ("tag", format!("{name}={value}"))),
        );
        let line = |(label, value): &(&str, String)| {
            format!(
                "{label:<10} {}\n",
                baton_language::printable(value).replace('\n', "\\n")
            )
        };
        rows.iter().map(line).collect()
    }
}
