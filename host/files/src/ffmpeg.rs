//! Runs an installed ffmpeg: without a shell, and on one local file that can lead to no other.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::Spec;
use crate::track::{Track, TrackKind};

/// The formats that ffmpeg may take a file for. Each holds all its own data and is known by its
/// content. Playlists and scripts, which name other files, are not among them.
const FORMATS: &str = "aa,aac,ac3,adx,aiff,amr,ape,asf,au,avi,avr,bink,caf,dsf,dss,dts,dtshd,dv,\
    eac3,flac,flv,iff,ircam,loas,matroska,mlp,mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,nistsphere,nut,ogg,\
    oma,pvf,qcp,rm,shn,smk,sox,spdif,swf,tak,truehd,tta,voc,vqf,w64,wav,wtv,wv,xwma";
/// How much of the end of its messages is passed on.
const MESSAGE_BYTES: u64 = 600;

fn program(name: &str) -> Command {
    let mut command = Command::new(name);
    // These would have it write a log file, and colour its messages.
    command
        .env_remove("FFREPORT")
        .env_remove("AV_LOG_FORCE_COLOR");
    command.args(["-v", "error"]).stdin(Stdio::null());
    command
}

pub(crate) fn command() -> Command {
    let mut command = program("ffmpeg");
    command.arg("-nostdin").stdout(Stdio::piped());
    command
}

pub(crate) fn is_installed() -> bool {
    program("ffprobe").arg("-version").output().is_ok()
}

/// A path that cannot be taken for an option or a URL.
pub(crate) fn local(path: &Path) -> OsString {
    let mut name = OsString::from("file:");
    name.push(path);
    name
}

/// The arguments that open `path`.
pub(crate) fn input(path: &Path) -> impl Iterator<Item = OsString> {
    let options = [
        "-protocol_whitelist",
        "file",
        "-format_whitelist",
        FORMATS,
        "-i",
    ];
    options.into_iter().map(OsString::from).chain([local(path)])
}

/// A running program, which is killed and reaped if it is dropped.
pub(crate) struct Process {
    pub(crate) child: Child,
    /// A pipe could fill while we wait on another.
    messages: File,
}

impl Process {
    /// Fails with [`io::ErrorKind::NotFound`] if it is not installed.
    pub(crate) fn start(mut command: Command) -> io::Result<Self> {
        let messages = tempfile::tempfile().map_err(io::Error::other)?;
        let child = command.stderr(messages.try_clone()?).spawn()?;
        Ok(Self { child, messages })
    }

    /// Waits for it, and returns its last complaints: as an error if it failed.
    pub(crate) fn finish(&mut self) -> io::Result<String> {
        let status = self.child.wait()?;
        let start = self
            .messages
            .metadata()?
            .len()
            .saturating_sub(MESSAGE_BYTES);
        let mut bytes = Vec::new();
        self.messages.seek(SeekFrom::Start(start))?;
        self.messages.read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        // A line may start with the address of the part that speaks.
        let mut lines: Vec<_> = (text.lines().skip(usize::from(start > 0)))
            .map(|line| {
                line.split_once(" @ ")
                    .and_then(|it| it.1.split_once("] "))
                    .map_or(line, |it| it.1)
            })
            .map(|line| line.trim().trim_end_matches('.'))
            .filter(|line| !line.is_empty())
            .collect();
        lines.dedup();
        let said = baton_language::printable(lines.join("; "));
        match (status.success(), said.is_empty()) {
            (true, _) => Ok(said),
            (false, true) => Err(io::Error::other(format!("ffmpeg failed ({status})"))),
            (false, false) => Err(io::Error::other(format!("ffmpeg failed: {said}"))),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// What ffprobe says of a file.
pub(crate) struct Probe(Value);

impl Probe {
    fn ask(path: &Path, questions: &[&str]) -> io::Result<Option<Value>> {
        let mut command = program("ffprobe");
        let output = command
            .args(["-of", "json"])
            .args(questions)
            .args(input(path))
            .output()?;
        let answer = serde_json::from_str(&String::from_utf8_lossy(&output.stdout));
        Ok(answer.ok().filter(|_| output.status.success()))
    }

    /// None, unless it is sure of the format. Fails with [`io::ErrorKind::NotFound`] if it is not
    /// installed.
    pub(crate) fn of(path: &Path) -> io::Result<Option<Self>> {
        let probe = Self::ask(path, &["-show_format", "-show_streams"])?.map(Self);
        Ok(probe.filter(|probe| {
            // Left to guess, it finds some format in any data, and decodes that as noise.
            let is_mpeg = matches!(
                probe.format()["format_name"].as_str(),
                Some("mpeg" | "mpegts")
            );
            probe.format()["probe_score"].as_u64() >= Some(if is_mpeg { 25 } else { 50 })
        }))
    }

    pub(crate) fn format(&self) -> &Value {
        &self.0["format"]
    }

    /// In the order of their numbers.
    pub(crate) fn streams(&self) -> &[Value] {
        self.0["streams"].as_array().map_or(&[], |streams| streams)
    }

    /// The tracks of a kind that we list, each with its stream's number.
    pub(crate) fn tracks(&self) -> (Vec<Track>, Vec<usize>) {
        let streams = self.streams().iter().enumerate();
        streams
            .filter_map(|(at, stream)| Some((track(stream)?, at)))
            .unzip()
    }

    /// The time of a stream's first sample, in seconds from the start of the file.
    pub(crate) fn first_sample(&self, path: &Path, stream: usize) -> io::Result<f64> {
        // An edit list can discard many packets, and a codec's delay part of one.
        let (entries, name) = (
            "frame=best_effort_timestamp_time,nb_samples",
            stream.to_string(),
        );
        let questions = [
            "-select_streams",
            &name,
            "-read_intervals",
            "%+#1000",
            "-show_entries",
            entries,
        ];
        let answer = Self::ask(path, &questions)?.unwrap_or_default();
        let (stream, mut before) = (&self.streams()[stream], 0.0);
        let frames = answer["frames"].as_array().into_iter().flatten().take(16);
        let starts = frames.filter_map(|frame| {
            let start = number(&frame["best_effort_timestamp_time"]).map(|time| time - before);
            before += number(&frame["nb_samples"])? / number(&stream["sample_rate"])?;
            start
        });
        // Timestamps jitter, and a muxer may have moved the first to zero.
        let mut starts: Vec<_> = starts.collect();
        starts.sort_by(f64::total_cmp);
        let first = (starts.get(starts.len() / 2).copied()).or(number(&stream["start_time"]));
        let start = number(&self.format()["start_time"]).unwrap_or(0.0);
        Ok(first.map_or(0.0, |first| first - start))
    }
}

/// ffprobe writes most numbers as text.
pub(crate) fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

pub(crate) fn is_cover(stream: &Value) -> bool {
    stream["disposition"]["attached_pic"] == 1
}

/// The tags of a file or a stream.
pub(crate) fn tags(part: &Value) -> impl Iterator<Item = (String, String)> {
    let tags = part["tags"].as_object().into_iter().flatten();
    tags.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.into())))
}

fn track(stream: &Value) -> Option<Track> {
    let kind = match stream["codec_type"].as_str()? {
        "audio" => TrackKind::Audio,
        "video" if !is_cover(stream) => TrackKind::Video,
        "subtitle" => TrackKind::Subtitles,
        _ => return None,
    };
    let tag = |name| {
        tags(stream)
            .find(|tag| tag.0.eq_ignore_ascii_case(name))
            .map(|tag| tag.1)
    };
    let shape = number(&stream["sample_rate"]).zip(number(&stream["channels"]));
    let track = Track {
        spec: shape.and_then(|(rate, channels)| Spec::new(rate as u32, channels as usize).ok()),
        title: tag("title"),
        is_default: stream["disposition"]["default"] == 1,
        ..Track::new(kind, stream["codec_name"].as_str().unwrap_or("unknown"))
    };
    Some(track.with_language(tag("language")))
}
