//! Reads what baton does not decode, through an installed ffmpeg.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, anyhow};
use serde_json::Value;
use symphonia::core::io::ReadOnlySource;
use tempfile::{NamedTempFile, TempPath};

use crate::decode::{self, Stream, unsupported};
use crate::ffmpeg::{self, Probe, Process};
use crate::input::Input;
use crate::metadata::{MAX_METADATA_BYTES, Picture};
use crate::replay::Replay;
use crate::stream::{Decoder, Findings};
use crate::track;

/// So much of a pipe tells whether the rest, which may never end, is worth keeping.
const HEAD_BYTES: u64 = 1 << 20;

/// `path` names the input if it is a file. `refusal` is ours, and stands unless ffmpeg knows better.
pub(crate) fn open(
    path: Option<&Path>,
    replay: Replay,
    wanted: Option<usize>,
    refusal: Error,
) -> Result<Stream> {
    let opened = match path {
        Some(path) => open_file(path, None, wanted),
        None => open_pipe(replay, wanted),
    };
    match opened {
        Ok(stream) => stream.ok_or(refusal),
        Err(error) if error.is::<Missing>() => Err(unsupported(format_args!(
            "{refusal}; install ffmpeg, and baton reads whatever that does"
        ))),
        Err(error) => Err(error),
    }
}

#[derive(Debug, thiserror::Error)]
#[error("ffmpeg is not installed")]
struct Missing;

fn unless_missing<T>(started: io::Result<T>) -> Result<T> {
    started.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Missing.into(),
        _ => anyhow!("cannot run ffmpeg: {error}"),
    })
}

/// ffmpeg has to seek in many formats, so a pipe waits in a temporary file.
fn open_pipe(replay: Replay, wanted: Option<usize>) -> Result<Option<Stream>> {
    let (mut head, mut rest) = replay.rewind()?;
    let mut spool = NamedTempFile::with_prefix("baton-")?;
    io::copy(&mut head, &mut spool)?;
    io::copy(&mut (&mut rest).take(HEAD_BYTES), &mut spool)?;
    if unless_missing(Probe::of(spool.path()))?.is_none() {
        return Ok(None);
    }
    io::copy(&mut rest, &mut spool)?;
    let spool = spool.into_temp_path();
    let path = PathBuf::from(&spool);
    open_file(&path, Some(spool), wanted)
}

fn open_file(
    path: &Path,
    spool: Option<TempPath>,
    wanted: Option<usize>,
) -> Result<Option<Stream>> {
    let Some(probe) = unless_missing(Probe::of(path))? else {
        return Ok(None);
    };
    let (mut tracks, numbers) = probe.tracks();
    let chosen = track::choose(&mut tracks, wanted)?;
    let stream = &probe.streams()[numbers[chosen]];
    let cover = probe.streams().iter().position(ffmpeg::is_cover);
    let cover = cover.and_then(|number| read_cover(path, number));
    let (encoder, lossy) = delivery(stream);

    let mut command = ffmpeg::command();
    command.args(ffmpeg::input(path));
    // It passes over damage unless timestamps have to be kept. As in our own readers, a gap after
    // the first packet is a late start.
    command.args(["-af", "asetpts='if(N,PTS,NAN)',aresample=async=1"]);
    command.args(["-map", &format!("0:{}", numbers[chosen]), "-c:a", encoder]);
    command.args([
        "-map_metadata",
        "-1",
        "-fflags",
        "+bitexact",
        "-f",
        "wav",
        "pipe:1",
    ]);
    let mut process = unless_missing(Process::start(command))?;
    let output = process
        .child
        .stdout
        .take()
        .context("ffmpeg has no output")?;
    let mut input = Input::new(ReadOnlySource::new(output), None);
    if input.peek(1)?.is_empty() {
        process.finish().map_err(|error| anyhow!("{error}"))?;
        return Ok(None);
    }
    let (mut info, pcm) = decode::open(input, None)?;

    let seconds = ffmpeg::number(&stream["duration"]);
    info.frames = (seconds.or(ffmpeg::number(&probe.format()["duration"])))
        .map(|seconds| (seconds * f64::from(info.spec.rate)).round() as u64);
    // The track has the codec's name in any case.
    info.codec = track::known_name(&tracks[chosen].codec).unwrap_or("other");
    (info.container, info.lossy, info.bounded, info.tracks) = ("ffmpeg", lossy, false, tracks);
    let tags = ffmpeg::tags(probe.format())
        .chain(ffmpeg::tags(stream).filter(|_| probe.format()["format_name"] == "ogg"));
    info.metadata.add_named(tags);
    info.metadata.pictures.extend(cover);
    let decoder = Foreign {
        pcm,
        process: Some(process),
        // Only these formats count their frames. For others it is a guess from the bitrate.
        declared: info.frames.filter(|_| !lossy && seconds.is_some()),
        frame_bytes: info.format.bytes() * info.spec.channels,
        bytes: 0,
        warnings: Vec::new(),
        // It has the file open by now, so even a signal leaves nothing behind.
        _spool: spool.filter(|_| cfg!(not(unix))),
    };
    Ok(Some((info, Box::new(decoder))))
}

/// The PCM that loses nothing of `stream`, and whether its codec is a perceptual one.
fn delivery(stream: &Value) -> (&'static str, bool) {
    let bits = ffmpeg::number(&stream["bits_per_raw_sample"]).unwrap_or(0.0);
    let codec = stream["codec_name"].as_str().unwrap_or_default();
    let keeps_floats = codec.starts_with("pcm_") || codec == "wavpack";
    match stream["sample_fmt"]
        .as_str()
        .unwrap_or_default()
        .trim_end_matches('p')
    {
        "u8" => ("pcm_u8", false),
        "s16" => ("pcm_s16le", false),
        "s32" if (1.0..=24.0).contains(&bits) => ("pcm_s24le", false),
        "s32" => ("pcm_s32le", false),
        "dbl" => ("pcm_f64le", !keeps_floats),
        _ => ("pcm_f32le", !keeps_floats),
    }
}

fn read_cover(path: &Path, stream: usize) -> Option<Picture> {
    let mut command = ffmpeg::command();
    command
        .args(ffmpeg::input(path))
        .args(["-map", &format!("0:{stream}")]);
    command.args(["-c", "copy", "-frames:v", "1", "-f", "rawvideo", "pipe:1"]);
    let (mut process, mut data) = (Process::start(command).ok()?, Vec::new());
    let output = process.child.stdout.take()?;
    output
        .take(MAX_METADATA_BYTES as u64)
        .read_to_end(&mut data)
        .ok()?;
    process.finish().ok()?;
    Picture::front_cover(data)
}

struct Foreign {
    pcm: Box<dyn Decoder>,
    /// Until its output has ended.
    process: Option<Process>,
    declared: Option<u64>,
    frame_bytes: usize,
    bytes: u64,
    warnings: Vec<String>,
    _spool: Option<TempPath>,
}

impl Decoder for Foreign {
    fn read(&mut self, out: &mut [u8]) -> Result<usize> {
        let count = self.pcm.read(out)?;
        self.bytes += count as u64;
        if let Some(mut process) = self.process.take_if(|_| count < out.len()) {
            let said = process.finish().map_err(|error| anyhow!("{error}"))?;
            if !said.is_empty() {
                self.warnings.push(format!(
                    "ffmpeg found damage, and may have skipped it: {said}"
                ));
            }
            let found = self.bytes / self.frame_bytes as u64;
            // The length is rounded to packets, or to the container's ticks.
            if let Some(declared) = self
                .declared
                .filter(|&declared| declared - declared / 100 > found + 8192)
            {
                self.warnings.push(format!(
                    "it is cut short: {found} of {declared} frames are there"
                ));
            }
        }
        Ok(count)
    }

    fn findings(&mut self) -> Findings {
        Findings {
            warnings: std::mem::take(&mut self.warnings),
            ..Findings::default()
        }
    }
}
