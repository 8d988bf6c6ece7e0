//! WAV, which becomes RF64 past 4 GB.

use std::io::{Error, Result};

use super::Encoder;
use crate::destination::Destination;
use crate::metadata::{B_FORMAT_GUID, Chunk, MAX_METADATA_BYTES, Metadata, Speakers};
use crate::{SampleFormat, Spec, WriterSettings};

const UNKNOWN_SIZE: u32 = u32::MAX;
const PCM_GUID: &[u8] = b"\x00\x00\x10\x00\x80\x00\x00\xaa\x00\x38\x9b\x71";

/// Everything before the samples. Its length does not depend on theirs, so it can be rewritten.
pub(super) struct Header {
    spec: Spec,
    format: SampleFormat,
    speakers: Speakers,
    chunks: Vec<Chunk>,
    /// Whether there is a `JUNK` chunk that can become RF64's `ds64`.
    can_grow: bool,
}

impl Header {
    pub(super) fn new(
        spec: Spec,
        format: SampleFormat,
        speakers: Speakers,
        chunks: Vec<Chunk>,
    ) -> Self {
        Self {
            spec,
            format,
            speakers,
            chunks,
            can_grow: true,
        }
    }

    fn frame_bytes(&self) -> u64 {
        (self.spec.channels * self.format.bytes()) as u64
    }

    /// The plain form, which every program reads, unless there is more to say than it can hold.
    fn format_chunk(&self) -> Chunk {
        let Spec { rate, channels } = self.spec;
        let tag: u16 = if self.format.is_float() { 3 } else { 1 };
        let bits = (self.format.bits() as u16).to_le_bytes();
        let (mask, guid) = match self.speakers {
            Speakers::Mask(mask) => (mask, PCM_GUID),
            Speakers::BFormat => (0, B_FORMAT_GUID),
            _ => (0, PCM_GUID),
        };
        let is_plain = channels <= 2
            && guid == PCM_GUID
            && [0, Speakers::usual_mask(channels)].contains(&mask);
        let mut data = Vec::new();
        data.extend(if is_plain { tag } else { 0xfffe }.to_le_bytes());
        data.extend((channels as u16).to_le_bytes());
        data.extend(rate.to_le_bytes());
        data.extend((rate * self.frame_bytes() as u32).to_le_bytes());
        data.extend((self.frame_bytes() as u16).to_le_bytes());
        data.extend(bits);
        if !is_plain {
            data.extend([22, 0]);
            data.extend(bits);
            data.extend(mask.to_le_bytes());
            data.extend(u32::from(tag).to_le_bytes());
            data.extend(guid);
        } else if self.format.is_float() {
            data.extend([0, 0]);
        }
        Chunk::new(b"fmt ", data)
    }

    /// The header, chunk by chunk, for `data_bytes` of samples (if known) and `trailer_bytes` of
    /// chunks after them.
    pub(super) fn pieces(
        &self,
        data_bytes: Option<u64>,
        trailer_bytes: u64,
    ) -> Result<Vec<Vec<u8>>> {
        let narrow = |size: Option<u64>| {
            let size = size.and_then(|size| u32::try_from(size).ok());
            size.unwrap_or(UNKNOWN_SIZE).to_le_bytes()
        };
        let frames = data_bytes.map(|bytes| bytes / self.frame_bytes());
        let mut pieces = vec![[&b"RIFF"[..], &narrow(None), b"WAVE"].concat()];
        if self.can_grow {
            pieces.push(Chunk::new(b"JUNK", vec![0; 28]).to_bytes());
        }
        pieces.push(self.format_chunk().to_bytes());
        if self.format.is_float() {
            pieces.push(Chunk::new(b"fact", narrow(frames).into()).to_bytes());
        }
        pieces.extend(self.chunks.iter().map(Chunk::to_bytes));
        let mut data_size = narrow(None);
        if let (Some(data_bytes), Some(frames)) = (data_bytes, frames) {
            let before: u64 = pieces.iter().map(|piece| piece.len() as u64).sum();
            // The data chunk's own header is as long as the one that this size leaves out.
            let riff_bytes = before + data_bytes.next_multiple_of(2) + trailer_bytes;
            if riff_bytes < UNKNOWN_SIZE.into() {
                pieces[0][4..8].copy_from_slice(&narrow(Some(riff_bytes)));
                data_size = narrow(Some(data_bytes));
            } else {
                if !self.can_grow {
                    return Err(Error::other(
                        "the audio outgrew the WAV header that was written for it",
                    ));
                }
                let mut sizes = [riff_bytes, data_bytes, frames]
                    .map(u64::to_le_bytes)
                    .concat();
                sizes.extend([0; 4]);
                pieces[0][..4].copy_from_slice(b"RF64");
                pieces[1] = Chunk::new(b"ds64", sizes).to_bytes();
            }
        }
        pieces.push([*b"data", data_size].concat());
        Ok(pieces)
    }
}

pub(crate) struct Wav {
    header: Header,
    data_bytes: u64,
}

impl Wav {
    pub(crate) fn start(
        settings: &WriterSettings,
        metadata: &Metadata,
        out: &mut Destination,
    ) -> Result<Self> {
        let mut header = Header::new(
            settings.spec,
            settings.format,
            metadata.speakers,
            metadata.wav_chunks(),
        );
        let room = (u64::from(UNKNOWN_SIZE) - 4 * MAX_METADATA_BYTES as u64) / header.frame_bytes();
        header.can_grow =
            out.can_rewrite() && settings.max_frames.is_none_or(|frames| frames > room);
        out.write(&header.pieces(None, 0)?.concat())?;
        Ok(Self {
            header,
            data_bytes: 0,
        })
    }
}

impl Encoder for Wav {
    fn write(&mut self, pcm: &[u8], out: &mut Destination) -> Result<()> {
        self.data_bytes += pcm.len() as u64;
        out.write(pcm)
    }

    fn finish(&mut self, late_chunks: &mut Vec<Chunk>, out: &mut Destination) -> Result<()> {
        // In a stream of unknown length, anything after the samples would be taken for more.
        if out.can_rewrite() {
            let trailer: Vec<u8> = late_chunks
                .drain(..)
                .flat_map(|chunk| chunk.to_bytes())
                .collect();
            out.write(&[0][..self.data_bytes as usize % 2])?;
            out.write(&trailer)?;
            let header = self
                .header
                .pieces(Some(self.data_bytes), trailer.len() as u64)?;
            out.rewrite_start(&header.concat())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::process::Command;

    use super::*;
    use crate::Reader;

    /// The samples are a hole in the file, so the test takes no disk.
    #[test]
    fn past_four_gigabytes_the_header_becomes_rf64() {
        let spec = Spec::new(48_000, 2).unwrap();
        let header = Header::new(spec, SampleFormat::S16, Speakers::Unknown, Vec::new());
        for (frames, magic) in [
            (1_073_741_000, b"RIFF"),
            (1_073_741_820, b"RF64"),
            (3 << 30, b"RF64"),
        ] {
            let bytes = header.pieces(Some(4 * frames), 0).unwrap().concat();
            assert_eq!(bytes.len(), header.pieces(None, 0).unwrap().concat().len());
            assert!(bytes.starts_with(magic));
            let mut file = tempfile::NamedTempFile::new().unwrap();
            file.write_all(&bytes).unwrap();
            file.as_file()
                .set_len(bytes.len() as u64 + 4 * frames)
                .unwrap();

            let probe = Command::new("ffprobe")
                .args([
                    "-v",
                    "error",
                    "-show_entries",
                    "stream=duration_ts",
                    "-of",
                    "csv=p=0",
                ])
                .arg(file.path())
                .output()
                .expect("ffprobe is needed: scripts/test installs it");
            assert_eq!(
                String::from_utf8_lossy(&probe.stdout).trim(),
                frames.to_string()
            );
            assert_eq!(
                Reader::open(file.path()).unwrap().info().frames,
                Some(frames)
            );
        }
    }
}
