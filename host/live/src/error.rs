//! Why a run fails.

use std::io;
use std::net::SocketAddr;

/// The most latency that may be asked for between two devices.
pub(crate) const MOST_LATENCY_SECONDS: f64 = 10.0;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Rack(baton_control::Error),
    /// The file that plays, or the recording.
    #[error(transparent)]
    File(#[from] baton_files::Error),
    /// `device` is absent if the output's channels were chosen.
    #[error(
        "the rack gives {channels} channels, and {}: mix down in the rack",
        match device {
            Some(device) => format!("output `{device}` has {outputs}"),
            None => format!("the list of output channels names {outputs}"),
        }
    )]
    TooFewOutputs {
        channels: usize,
        outputs: usize,
        device: Option<String>,
    },
    #[error(
        "the rack gives the channels {wanted}, and the speakers of output `{device}` are {present}: \
         mix down in the rack"
    )]
    MissingSpeakers {
        wanted: String,
        device: String,
        present: String,
    },
    #[error("input `{input}` hears output `{output}`, so the two would howl")]
    Loop { input: String, output: String },
    #[error(
        "the input runs at {input_rate} Hz and the output at {output_rate} Hz, so they cannot share a clock"
    )]
    NoSharedClock { input_rate: u32, output_rate: u32 },
    #[error("the latency between input and output is at most {MOST_LATENCY_SECONDS}s")]
    LatencyTooLong,
    #[error("the sound system does not answer")]
    NoAnswer,
    /// A sound system or a device is missing, refuses or stops. The text says what there is instead.
    #[error("{0}")]
    Device(String),
    /// A sink has no device to play on, as yet.
    #[error("{0}")]
    NoOutput(String),
    #[error("cannot make the sink: {0}")]
    Sink(String),
    #[error("JACK has a client named `{0}` already")]
    NameTaken(String),
    #[error("cannot read {name}: {why}")]
    List { name: String, why: String },
    #[error("{name} has other channels than the first file, which the rack was built for")]
    OtherChannels { name: String },
    #[error("{0} of the files could not be played")]
    Skipped(usize),
    #[error("there is no MIDI input")]
    NoMidi,
    /// Has the names of the inputs that there are.
    #[error("no such MIDI input opens; the inputs are `{}`", .0.join("`, `"))]
    NoSuchMidi(Vec<String>),
    #[error("cannot listen for OSC on {address}")]
    Osc {
        address: SocketAddr,
        source: io::Error,
    },
    #[error("{name} ends at {seconds:.3} s, before the start")]
    StartPastEnd { name: String, seconds: f64 },
    #[error("{0} is a pipe, so it cannot loop, seek or be one of several")]
    Pipe(String),
    #[error("the recording lacks {0} frames, which could not be written in time")]
    RecordingLacks(u64),
    #[error("the guard failed, and silenced the output")]
    GuardFailed,
    #[error("the recorder panicked")]
    RecorderPanicked,
    #[error("cannot start a thread")]
    Thread(#[source] io::Error),
}

impl Error {
    /// The message, and then each of its causes.
    pub(crate) fn with_causes(&self) -> String {
        let first: &dyn std::error::Error = self;
        let chain = std::iter::successors(Some(first), |error| error.source());
        Vec::from_iter(chain.map(ToString::to_string)).join(": ")
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;
