//! MP4, QuickTime, Matroska and WebM, by an installed ffmpeg. It takes our audio as WAV on its
//! stdin, and copies everything else from the source video.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::{Command, Stdio};

use super::Encoder;
use super::lossy::{check_layout, wrong_bitrate};
use super::wav::Wav;
use crate::destination::Destination;
use crate::error::Result;
use crate::ffmpeg::{self, Probe, Process};
use crate::metadata::{Chunk, Metadata, Speakers, Video};
use crate::{Container, SampleFormat, WriterSettings};

/// Subtitles that can be converted to a container's own kind.
const TEXT_SUBTITLES: [&str; 6] = ["ass", "ssa", "subrip", "text", "webvtt", "mov_text"];

pub(super) struct Muxer {
    process: Process,
    wav: Wav,
    /// ffmpeg's stdin, until the end.
    pipe: Option<Destination>,
    is_empty: bool,
}

impl Muxer {
    pub(super) fn start(
        settings: &WriterSettings,
        metadata: &Metadata,
        out: &Destination,
    ) -> Result<Self> {
        let codec = codec_options(settings, metadata.speakers)?;
        let started = Self::run(settings, metadata, &codec, out);
        started.map_err(|error| {
            out.failure(match error.kind() {
                ErrorKind::NotFound => io::Error::other(format!(
                    "baton writes .{} through ffmpeg, which is not installed: install it, or write WAV, FLAC, MP3, Opus or Vorbis",
                    settings.container.extension()
                )),
                _ => error,
            })
        })
    }

    fn run(
        settings: &WriterSettings,
        metadata: &Metadata,
        codec: &[(&str, String)],
        out: &Destination,
    ) -> io::Result<Self> {
        let container = settings.container;
        let video = metadata.video.as_ref().filter(|_| container.takes_video());
        let source = video.map(Source::of).transpose()?;
        let takes_cover = matches!(container, Container::M4a | Container::Mp4);
        let has_cover = !metadata.pictures.is_empty();
        if has_cover && !takes_cover && metadata.edited.iter().any(|name| name == "COVER") {
            let why = format!("baton puts no cover in a .{} file", container.extension());
            return Err(io::Error::other(why));
        }

        let mut command = ffmpeg::command();
        if let Some(source) = &source {
            command.args(["-itsoffset", &format!("{:.6}", source.offset)]);
        }
        command.args([
            "-protocol_whitelist",
            "pipe",
            "-ignore_length",
            "1",
            "-f",
            "wav",
            "-i",
            "pipe:0",
        ]);
        let (place, streams) = match &source {
            Some(source) => source.add_to(&mut command, container, &metadata.edited),
            None => {
                command.args(["-map", "0:a"]);
                (0, 1)
            }
        };
        for (option, value) in codec {
            command.args([&format!("{option}:{place}"), value]);
        }
        if has_cover && takes_cover {
            command.args(["-map", "0:v:0?", &format!("-c:{streams}"), "copy"]);
            command.args([&format!("-disposition:{streams}"), "attached_pic"]);
        }
        add_output(&mut command, container, out)?;
        if let Some(source) = &source {
            // In a transport stream, ffmpeg counts time from the first track that it uses.
            command.args([
                "-map",
                &format!("1:{}", source.stream),
                "-c",
                "copy",
                "-f",
                "null",
                "-",
            ]);
        }
        command.stdin(Stdio::piped());
        let mut process = Process::start(command)?;
        let stdin = process.child.stdin.take().ok_or(ErrorKind::NotConnected)?;
        let mut pipe = Destination::of_pipe(crate::stdout::duplicate(stdin)?);
        let carried = carried(settings, metadata, source.is_some());
        let wav = Wav::start(settings, &carried, &mut pipe).map_err(|_| failure(&mut process))?;
        Ok(Self {
            process,
            wav,
            pipe: Some(pipe),
            is_empty: true,
        })
    }
}

/// The video that the audio came from.
struct Source<'a> {
    path: &'a Path,
    probe: Probe,
    /// The stream that ours replaces.
    stream: usize,
    /// When that one's audio starts, in seconds.
    offset: f64,
}

impl<'a> Source<'a> {
    fn of(video: &'a Video) -> io::Result<Self> {
        let piped = "the picture cannot be copied from a pipe: name the video's file";
        let path = video
            .path
            .as_deref()
            .ok_or_else(|| io::Error::other(piped))?;
        let unreadable = || io::Error::other(format!("ffmpeg cannot read {}", path.display()));
        let probe = Probe::of(path)?.ok_or_else(unreadable)?;
        let mut audio =
            (0..probe.streams().len()).filter(|&at| probe.streams()[at]["codec_type"] == "audio");
        let stream = audio.nth(video.track).ok_or_else(unreadable)?;
        let offset = probe.first_sample(path, stream)?;
        Ok(Self {
            path,
            probe,
            stream,
            offset,
        })
    }

    /// Opens it as the second input, and maps its streams in their order. Returns the place of ours
    /// among them, and their count.
    fn add_to(
        &self,
        command: &mut Command,
        container: Container,
        edited: &[String],
    ) -> (usize, usize) {
        // AVI and MPEG program streams leave some pictures without a time.
        command
            .args(["-fflags", "+genpts"])
            .args(ffmpeg::input(self.path))
            .args(["-c", "copy"]);
        let (mut ours, mut place) = (0, 0);
        for (number, stream) in self.probe.streams().iter().enumerate() {
            let codec = stream["codec_name"].as_str().unwrap_or_default();
            match stream["codec_type"].as_str().unwrap_or_default() {
                _ if number == self.stream => {
                    let tags = ffmpeg::tags(stream);
                    for (name, value) in
                        tags.filter(|tag| matches!(&*tag.0, "language" | "title" | "handler_name"))
                    {
                        command.args([format!("-metadata:s:{place}"), format!("{name}={value}")]);
                    }
                    ours = place;
                }
                "subtitle" if TEXT_SUBTITLES.contains(&codec) => {
                    let kind = match container {
                        Container::Mkv if codec != "mov_text" => codec,
                        Container::Mkv => "subrip",
                        Container::Webm => "webvtt",
                        _ => "mov_text",
                    };
                    command.args([
                        &*format!("-c:{place}"),
                        if kind == codec { "copy" } else { kind },
                    ]);
                }
                "video" | "audio" | "subtitle" if !ffmpeg::is_cover(stream) => {}
                "attachment" if container == Container::Mkv => {}
                // The muxer makes the tracks of chapters and timecode anew, and can copy no others.
                _ => continue,
            }
            let flags = stream["disposition"].as_object().into_iter().flatten();
            let flags: Vec<_> = flags
                .filter(|flag| *flag.1 == 1)
                .map(|flag| &**flag.0)
                .collect();
            let flags = if flags.is_empty() {
                "0".into()
            } else {
                flags.join("+")
            };
            let from = if number == self.stream {
                "0:a".into()
            } else {
                format!("1:{number}")
            };
            command.args(["-map", &from, &format!("-disposition:{place}"), &flags]);
            place += 1;
        }
        command.args(["-map_chapters", "1", "-map_metadata", "0"]);
        for (name, value) in ffmpeg::tags(self.probe.format()) {
            if !edited
                .iter()
                .any(|edited| edited.eq_ignore_ascii_case(crate::metadata::usual_name(&name)))
            {
                command.args(["-metadata", &format!("{name}={value}")]);
            }
        }
        (ours, place)
    }
}

/// The options of our stream, without its number.
fn codec_options(
    settings: &WriterSettings,
    speakers: Speakers,
) -> Result<Vec<(&'static str, String)>> {
    let (container, spec) = (settings.container, settings.spec);
    let (encoder, usual, least, most) = match container {
        Container::Mkv => return Ok(vec![("-c", "flac".into())]),
        Container::Mov => {
            let encoder = match settings.format {
                SampleFormat::U8 => "pcm_u8".into(),
                format => format!("pcm_{format}le"),
            };
            return Ok(vec![("-c", encoder)]);
        }
        Container::Webm => ("libopus", 64, 6, 256),
        // A packet holds up to six bits a sample.
        _ => (
            "aac",
            128.min(3 * spec.rate / 1000),
            8,
            6 * spec.rate / 1000,
        ),
    };
    check_layout(container.codec(), spec.channels, speakers)?;
    let [usual, least, most] = [usual, least, most].map(|it| it * spec.channels as u32);
    let bitrate = settings.bitrate.unwrap_or(1000 * usual);
    if !(1000 * least..=1000 * most).contains(&bitrate) {
        return Err(wrong_bitrate(
            container.codec(),
            settings,
            &format!("{least} to {most}"),
        ));
    }
    Ok(vec![("-c", encoder.into()), ("-b", bitrate.to_string())])
}

/// What goes to ffmpeg beside the samples. A source video gives its own tags.
fn carried(settings: &WriterSettings, metadata: &Metadata, has_source: bool) -> Metadata {
    let mut carried = Metadata::default();
    carried.pictures.extend(metadata.pictures.first().cloned());
    let tags = metadata
        .tags
        .iter()
        .filter(|tag| !has_source || metadata.edited.contains(&tag.0));
    carried.tags.extend(tags.cloned());
    carried
        .chunks
        .extend(carried.id3().map(|tag| Chunk::new(b"id3 ", tag)));
    // Left to itself, it takes a third channel for the LFE. Its lossy encoders want surrounds at the back.
    carried.speakers = match metadata.speakers {
        Speakers::Mask(mask @ 1..) if !settings.container.is_lossy() => Speakers::Mask(mask),
        _ => Speakers::Mask(Speakers::usual_mask(settings.spec.channels)),
    };
    carried
}

fn add_output(command: &mut Command, container: Container, out: &Destination) -> io::Result<()> {
    let (file, path) = out.lend()?;
    let (muxer, needs_file) = match container {
        Container::Mkv => ("matroska", false),
        Container::Webm => ("webm", false),
        Container::M4a => ("ipod", true),
        _ => (container.extension(), true),
    };
    if needs_file {
        // The index goes first, so that a download can play as it arrives.
        command.args(["-movflags", "+faststart"]);
    }
    command
        .stdout(file)
        .args(["-fflags", "+bitexact", "-y", "-f", muxer]);
    match path {
        Some(path) => command.arg(ffmpeg::local(&path)),
        None if !needs_file => command.arg("pipe:1"),
        None => {
            let why = format!(
                "a .{} file cannot go to a pipe: name a file",
                container.extension()
            );
            return Err(io::Error::other(why));
        }
    };
    Ok(())
}

/// Waits for ffmpeg. Before version 6.1 it exits with 0 if it fails to write the end of a file.
fn outcome(process: &mut Process) -> io::Result<()> {
    match process.finish() {
        Ok(said)
            if ["Error writing", "Error closing"]
                .iter()
                .any(|it| said.contains(it)) =>
        {
            Err(io::Error::other(format!("ffmpeg failed: {said}")))
        }
        Err(error) if error.to_string().contains("Broken pipe") => {
            Err(ErrorKind::BrokenPipe.into())
        }
        other => other.map(drop),
    }
}

/// Why ffmpeg stopped reading. Our own broken pipe would pass for a listener who has heard enough.
fn failure(process: &mut Process) -> io::Error {
    (outcome(process).err()).unwrap_or_else(|| io::Error::other("ffmpeg ended early"))
}

impl Encoder for Muxer {
    fn write(&mut self, pcm: &[u8], _: &mut Destination) -> io::Result<()> {
        self.is_empty &= pcm.is_empty();
        let pipe = self.pipe.as_mut().ok_or(ErrorKind::NotConnected)?;
        self.wav.write(pcm, pipe).map_err(|_| {
            self.pipe = None;
            failure(&mut self.process)
        })
    }

    fn finish(&mut self, late_chunks: &mut Vec<Chunk>, _: &mut Destination) -> io::Result<()> {
        late_chunks.retain(Chunk::holds_tags);
        if self.is_empty {
            return Err(io::Error::other(
                "there is no audio, and a track needs some",
            ));
        }
        self.pipe = None;
        outcome(&mut self.process)
    }
}
