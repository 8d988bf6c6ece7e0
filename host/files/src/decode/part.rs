//! Reads files that were joined end to end as one stream, if they are of one shape.

use anyhow::{Result, ensure};

use super::Stream;
use super::channel_order::ChannelOrder;
use super::search::Format;
use crate::input::Input;
use crate::metadata::Speakers;
use crate::stream::{Decoder, Findings, StreamInfo};
use crate::track::Track;

/// A long broadcast can have any number of parts, each with its own.
const MAX_WARNINGS: usize = 100;

/// The decoder of one file in an input: a [`Decoder`] that only borrows it.
pub(super) trait Part: Send {
    /// When it fills less than `out`, `input` is left at its end or at the next file.
    fn read(&mut self, input: &mut Input, out: &mut [u8]) -> Result<usize>;

    fn skip(&mut self, _input: &mut Input, _frames: u64) -> Result<u64> {
        Ok(0)
    }

    fn findings(&mut self, input: &mut Input) -> Findings;
}

pub(super) struct Opened {
    pub(super) info: StreamInfo,
    part: Box<dyn Part>,
    order: Option<ChannelOrder>,
}

impl Opened {
    pub(super) fn new(info: StreamInfo, part: impl Part + 'static) -> Self {
        Self {
            info,
            part: Box::new(part),
            order: None,
        }
    }

    /// For a part that is one of `tracks`.
    pub(super) fn among(mut self, tracks: Vec<Track>) -> Self {
        self.info.tracks = tracks;
        self
    }

    /// For a part whose channels are stored in `order`.
    pub(super) fn in_order(mut self, order: Option<ChannelOrder>) -> Self {
        if let Some(order) = &order {
            self.info.metadata.speakers = order.speakers;
        }
        Self { order, ..self }
    }
}

type Open = Box<dyn Fn(&mut Input, Format) -> Result<Opened> + Send>;

pub(super) struct Joined {
    input: Input,
    current: Opened,
    open: Open,
    /// Those of the first part that names any.
    speakers: Speakers,
    is_first: bool,
    findings: Findings,
}

impl Joined {
    /// The stream has the description and the metadata of its `first` part.
    pub(super) fn start(input: Input, mut first: Opened, open: Open) -> Stream {
        let mut metadata = std::mem::take(&mut first.info.metadata);
        let findings = Findings {
            warnings: std::mem::take(&mut metadata.warnings),
            ..Findings::default()
        };
        let speakers = metadata.speakers;
        let info = StreamInfo {
            metadata,
            ..first.info.clone()
        };
        let joined = Self {
            input,
            current: first,
            open,
            speakers,
            is_first: true,
            findings,
        };
        (info, Box::new(joined))
    }

    fn collect_findings(&mut self) {
        let found = self.current.part.findings(&mut self.input);
        self.findings.warnings.extend(found.warnings);
        self.findings.warnings.truncate(MAX_WARNINGS);
        if self.is_first {
            self.findings.late_chunks.extend(found.late_chunks);
        }
    }

    fn open_next(&mut self, format: Format) -> Result<()> {
        self.collect_findings();
        let next = (self.open)(&mut self.input, format)?;
        let (old, new) = (&self.current.info, &next.info);
        ensure!(
            (old.spec, old.format) == (new.spec, new.format),
            "its format changes part-way, from {} to {}: render each part by itself",
            describe(old),
            describe(new)
        );
        match (self.speakers, new.metadata.speakers) {
            (_, Speakers::Unknown | Speakers::Mask(0)) => {}
            (Speakers::Unknown | Speakers::Mask(0), named) => self.speakers = named,
            (old, new) => ensure!(
                old == new,
                "its channel layout changes part-way: render each part by itself"
            ),
        }
        (self.current, self.is_first) = (next, false);
        Ok(())
    }
}

fn describe(info: &StreamInfo) -> String {
    let coding = if info.lossy {
        info.codec.into()
    } else {
        info.format.to_string()
    };
    format!(
        "{}-channel {coding} at {} Hz",
        info.spec.channels, info.spec.rate
    )
}

impl Decoder for Joined {
    fn read(&mut self, out: &mut [u8]) -> Result<usize> {
        let mut filled = 0;
        while filled < out.len() {
            let Opened { info, part, order } = &mut self.current;
            let count = part.read(&mut self.input, &mut out[filled..])?;
            if let Some(order) = order {
                order.sort(&mut out[filled..][..count], info.format);
            }
            filled += count;
            if filled < out.len() {
                match Format::at(&mut self.input, 0)? {
                    Some(format) => self.open_next(format)?,
                    None => break,
                }
            }
        }
        Ok(filled)
    }

    fn skip(&mut self, frames: u64) -> Result<u64> {
        self.current.part.skip(&mut self.input, frames)
    }

    fn findings(&mut self) -> Findings {
        self.collect_findings();
        std::mem::take(&mut self.findings)
    }
}
