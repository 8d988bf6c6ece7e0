//! FLAC, MP3, Vorbis, AAC and ALAC, decoded by symphonia, with gaps and damage dealt with here.

use std::io::ErrorKind;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Context, Result, anyhow, ensure};
use symphonia::core::audio::{Channels, GenericAudioBufferRef};
use symphonia::core::codecs::audio::well_known as codecs;
use symphonia::core::codecs::audio::{AudioDecoder, AudioDecoderOptions};
use symphonia::core::errors::Error;
use symphonia::core::formats::{FormatReader, Track, TrackType};
use symphonia::core::io::MediaSourceStream;

use super::mp4_edits::Edit;
use super::surround_vorbis::SurroundVorbis;
use super::{Opened, unsupported};
use crate::input::Input;
use crate::metadata::{Metadata, Speakers};
use crate::spec::rescale;
use crate::stream::{Decoder, Findings, StreamInfo};
use crate::{SampleFormat, Spec};

/// The longest run of lost FLAC frames that is taken for real and filled with silence.
const MAX_GAP_SECONDS: u64 = 60;
const CHANGES_SHAPE: &str = "its rate or channel count changes part-way";

pub(super) fn open(input: Input, container: &'static str, edits: Vec<Edit>) -> Result<Opened> {
    contained(|| open_uncontained(input, container, &edits))
}

/// symphonia can panic on a damaged file.
fn contained<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|_| Err(anyhow!("it is damaged")))
}

fn open_uncontained(input: Input, container: &'static str, edits: &[Edit]) -> Result<Opened> {
    let stream = MediaSourceStream::new(Box::new(input), Default::default());
    let mut demuxer = symphonia::default::get_probe()
        .probe(
            &Default::default(),
            stream,
            Default::default(),
            Default::default(),
        )
        .map_err(|error| {
            unsupported(format_args!(
                "its {container} header is unreadable ({error})"
            ))
        })?;
    let (track, decoder) = open_track(&*demuxer)?;
    let mut log = demuxer.metadata();
    let mut revisions: Vec<_> = std::iter::from_fn(|| log.pop()).collect();
    revisions.extend(log.current().cloned());
    let mut metadata = Metadata::default();
    // ID3v1 repeats the other tags, cut to 30 letters.
    for revision in &revisions {
        if revision.info.short_name != "id3v1" || revisions.len() == 1 {
            metadata.add_revision(revision);
        }
    }

    let params = decoder.codec_params();
    let (codec, lossy) = match params.codec {
        codecs::CODEC_ID_FLAC => ("FLAC", false),
        codecs::CODEC_ID_ALAC => ("ALAC", false),
        codecs::CODEC_ID_MP3 => ("MP3", true),
        codecs::CODEC_ID_VORBIS => ("Vorbis", true),
        codecs::CODEC_ID_AAC => ("AAC", true),
        _ => return Err(unsupported("baton does not decode its codec")),
    };
    let bits = match (codec, &params.extra_data) {
        ("ALAC", Some(cookie)) => cookie.get(5).map(|&bits| bits.into()),
        _ => params.bits_per_sample,
    };
    let format = match bits.and_then(|bits| SampleFormat::integer(bits as usize)) {
        _ if lossy => SampleFormat::F32,
        format => format.unwrap_or(SampleFormat::S32),
    };
    // A decoder knows better than the container, but MP3's has no shape before its first packet.
    let empty = decoder.last_decoded();
    let (rate, channels) = match (empty.num_planes(), params.sample_rate, &params.channels) {
        (0, Some(rate), Some(channels)) => (rate, channels),
        _ => (empty.spec().rate(), empty.spec().channels()),
    };
    let spec = Spec::new(rate, channels.count())?;
    let tagged_mask = metadata.take_channel_mask();
    metadata.speakers = match (tagged_mask, channels) {
        (Some(mask), _) => Speakers::Mask(mask),
        (None, Channels::Positioned(at)) if spec.channels > 2 => Speakers::Mask(at.bits() as u32),
        _ => Speakers::Unknown,
    };

    let mut frames = track.num_frames;
    // Only these are exact: an MP3 without a LAME header has an estimate.
    let mut declared = frames.filter(|_| !lossy || track.padding.is_some());
    let (mut priming, mut padding) = (0, 0..0);
    let edit = edits
        .iter()
        .find(|edit| edit.track == track.id)
        .map(|edit| {
            let frames = |ticks| rescale(ticks, edit.timescale, spec.rate);
            (frames(edit.start), edit.length.map(frames))
        });
    let itunes = metadata.take_itunes_gapless().filter(|_| codec == "AAC");
    if let Some((start, length)) = itunes.or(edit) {
        (priming, frames, declared) = (start, length, length);
        padding = length.map_or(0..0, |length| start.saturating_add(length)..u64::MAX);
    } else if codec == "MP3" {
        priming = track.delay.unwrap_or(0).into();
        // More may follow the padding, if files were joined end to end.
        if let (Some(length @ 1..), Some(extra)) = (declared, track.padding) {
            padding = priming + length..priming + length + u64::from(extra);
        }
    }

    let info = StreamInfo {
        spec,
        format,
        container,
        codec,
        lossy,
        frames,
        bounded: false,
        metadata,
    };
    let decoder = Compressed {
        demuxer,
        decoder,
        track: track.id,
        spec,
        format,
        follows_timestamps: container == "FLAC",
        first_timestamp: None,
        unwanted: [0..priming, padding],
        declared,
        decoded: 0,
        delivered: 0,
        damaged: 0,
        failures: 0,
        silence: 0,
        pcm: Vec::new(),
        cursor: 0,
        ended: false,
        integers: Vec::new(),
        warnings: Vec::new(),
    };
    Ok((info, Box::new(decoder)))
}

fn open_track(demuxer: &dyn FormatReader) -> Result<(Track, Box<dyn AudioDecoder>)> {
    let track = demuxer.default_track(TrackType::Audio);
    let track = track.ok_or_else(|| unsupported("it has no audio track that baton knows"))?;
    let params = track
        .codec_params
        .as_ref()
        .and_then(|params| params.audio());
    let params = params.context("its audio track has no format")?;
    if let (Some(rate), Some(channels)) = (params.sample_rate, &params.channels) {
        Spec::new(rate, channels.count())?;
    }
    // symphonia cuts an MP3 at its estimated length, which loses the end of a variable-rate file.
    let options = AudioDecoderOptions::default().gapless(params.codec != codecs::CODEC_ID_MP3);
    let decoder = symphonia::default::get_codecs().make_audio_decoder(params, &options);
    let decoder = decoder.map_err(|error| match params.codec {
        codecs::CODEC_ID_OPUS => unsupported("baton does not decode Opus"),
        codecs::CODEC_ID_AAC => unsupported("baton decodes only mono and stereo AAC-LC"),
        _ => unsupported(format_args!("baton does not decode its codec ({error})")),
    })?;
    if params.codec == codecs::CODEC_ID_VORBIS && decoder.last_decoded().num_planes() > 2 {
        return Ok((track.clone(), Box::new(SurroundVorbis::replace(decoder)?)));
    }
    Ok((track.clone(), decoder))
}

struct Compressed {
    demuxer: Box<dyn FormatReader>,
    decoder: Box<dyn AudioDecoder>,
    track: u32,
    spec: Spec,
    format: SampleFormat,
    /// Whether a jump in the timestamps means that the demuxer dropped damaged frames.
    follows_timestamps: bool,
    first_timestamp: Option<i64>,
    /// The encoder's priming and padding, in decoded frames.
    unwanted: [Range<u64>; 2],
    declared: Option<u64>,
    decoded: u64,
    delivered: u64,
    damaged: u64,
    /// Packets in a row that could not be decoded.
    failures: u32,
    /// Frames of silence to deliver before `pcm`, in place of damaged ones.
    silence: u64,
    pcm: Vec<u8>,
    cursor: usize,
    ended: bool,
    integers: Vec<i32>,
    warnings: Vec<String>,
}

impl Compressed {
    fn frame_bytes(&self) -> usize {
        self.format.bytes() * self.spec.channels
    }

    fn decode_packet(&mut self) -> Result<()> {
        self.pcm.clear();
        self.cursor = 0;
        let packet = match self.demuxer.next_packet() {
            Ok(Some(packet)) if packet.track_id == self.track => packet,
            Ok(Some(_)) => return Ok(()),
            Ok(None) => return self.end(false),
            // The next link of a chained Ogg stream.
            Err(Error::ResetRequired) => {
                let (track, decoder) = open_track(&*self.demuxer)?;
                (self.track, self.decoder, self.declared) = (track.id, decoder, None);
                return Ok(());
            }
            Err(Error::IoError(error)) if error.kind() != ErrorKind::UnexpectedEof => {
                return Err(error.into());
            }
            Err(_) => return self.end(true),
        };
        if self.follows_timestamps {
            let first = *self.first_timestamp.get_or_insert(packet.pts.get());
            let due = u64::try_from(packet.pts.get().saturating_sub(first)).unwrap_or(0);
            self.lose(due.saturating_sub(self.decoded));
        }
        let same_shape = |audio: &GenericAudioBufferRef| {
            (audio.spec().rate(), audio.num_planes()) == (self.spec.rate, self.spec.channels)
        };
        let audio = match self.decoder.decode(&packet) {
            Ok(audio) if same_shape(&audio) => audio,
            Ok(_) => return Err(unsupported(CHANGES_SHAPE)),
            // One such MP3 frame is damage. A run of them is another stream.
            Err(Error::DecodeError(why)) if why.contains("signal spec") && self.failures >= 8 => {
                return Err(unsupported(CHANGES_SHAPE));
            }
            Err(_) => {
                self.failures += 1;
                self.lose(packet.block_dur().get());
                return Ok(());
            }
        };
        self.failures = 0;
        match self.format {
            SampleFormat::F32 => audio.copy_bytes_to_vec_interleaved_as::<f32>(&mut self.pcm),
            SampleFormat::F64 => audio.copy_bytes_to_vec_interleaved_as::<f64>(&mut self.pcm),
            SampleFormat::U8 => audio.copy_bytes_to_vec_interleaved_as::<u8>(&mut self.pcm),
            SampleFormat::S16 => audio.copy_bytes_to_vec_interleaved_as::<i16>(&mut self.pcm),
            SampleFormat::S32 => audio.copy_bytes_to_vec_interleaved_as::<i32>(&mut self.pcm),
            SampleFormat::S24 => {
                audio.copy_to_vec_interleaved(&mut self.integers);
                self.pcm.resize(3 * self.integers.len(), 0);
                for (out, sample) in self.pcm.as_chunks_mut().0.iter_mut().zip(&self.integers) {
                    let [_, high @ ..] = sample.to_le_bytes();
                    *out = high;
                }
            }
        }
        if cfg!(target_endian = "big") && self.format != SampleFormat::S24 {
            self.pcm
                .chunks_exact_mut(self.format.bytes())
                .for_each(<[u8]>::reverse);
        }
        let frame_bytes = self.frame_bytes();
        let span = self.decoded..self.decoded + (self.pcm.len() / frame_bytes) as u64;
        let offset =
            |frame: u64| (frame.clamp(span.start, span.end) - span.start) as usize * frame_bytes;
        for unwanted in self.unwanted.iter().rev() {
            self.pcm.drain(offset(unwanted.start)..offset(unwanted.end));
        }
        self.decoded = span.end;
        Ok(())
    }

    /// Puts silence in place of `frames` frames, so that what follows stays in time.
    fn lose(&mut self, frames: u64) {
        let frames = frames.min(MAX_GAP_SECONDS * u64::from(self.spec.rate));
        let span = self.decoded..self.decoded + frames;
        let inside = |frame: u64| frame.clamp(span.start, span.end);
        let unwanted: u64 = self
            .unwanted
            .iter()
            .map(|r| inside(r.end) - inside(r.start))
            .sum();
        self.decoded = span.end;
        self.damaged += frames - unwanted;
        self.silence += frames - unwanted;
    }

    fn end(&mut self, abruptly: bool) -> Result<()> {
        self.ended = true;
        let found = self.delivered;
        ensure!(
            found == 0 || self.damaged < found,
            "none of its audio can be decoded"
        );
        match self.declared {
            Some(declared) if found < declared => self.warnings.push(format!(
                "it is cut short: {found} of {declared} frames are there"
            )),
            None if abruptly && !self.follows_timestamps => self
                .warnings
                .push(format!("it is cut short or damaged after {found} frames")),
            _ => {}
        }
        Ok(())
    }

    fn fill(&mut self, out: &mut [u8]) -> Result<usize> {
        let frame_bytes = self.frame_bytes();
        let mut filled = 0;
        while filled < out.len() && !self.ended {
            let room = &mut out[filled..];
            let count = if self.silence > 0 {
                let frames = self.silence.min((room.len() / frame_bytes) as u64);
                self.silence -= frames;
                let count = frames as usize * frame_bytes;
                room[..count].fill(if self.format == SampleFormat::U8 {
                    0x80
                } else {
                    0
                });
                count
            } else {
                let count = room.len().min(self.pcm.len() - self.cursor);
                room[..count].copy_from_slice(&self.pcm[self.cursor..][..count]);
                self.cursor += count;
                count
            };
            filled += count;
            self.delivered += (count / frame_bytes) as u64;
            if count == 0 {
                self.decode_packet()?;
            }
        }
        Ok(filled)
    }
}

impl Decoder for Compressed {
    fn read(&mut self, out: &mut [u8]) -> Result<usize> {
        contained(|| self.fill(out))
    }

    fn findings(&mut self) -> Findings {
        let mut warnings = std::mem::take(&mut self.warnings);
        if let frames @ 1.. = std::mem::take(&mut self.damaged) {
            warnings.push(format!(
                "{frames} damaged frames were replaced with silence"
            ));
        }
        Findings {
            warnings,
            ..Findings::default()
        }
    }
}
