//! The thread that opens, holds and closes streams. A call into a sound system can block for as
//! long as its server hangs, and nothing else may wait for that.

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use cpal::traits::{DeviceTrait, StreamTrait};
use cpal::{ErrorKind, Stream};

use super::finder::{self, Found};
use super::offer::refusal;
use super::priority::RealTime;
use super::{Choice, DeviceRequest, Direction, Offer, System, hush_alsa};
use crate::callback::Callback;
use crate::clocks::Capture;
use crate::error::{Error, Result};
use crate::realtime::Gauges;

/// What the devices that were found can do.
pub(crate) struct Offers {
    pub(crate) output: Offer,
    pub(crate) input: Option<Offer>,
}

/// Streams to open on the devices that were last found.
pub(crate) struct Streams {
    pub(crate) output: (Choice, Callback),
    pub(crate) input: Option<(Choice, Capture)>,
    pub(crate) gauges: Arc<Gauges>,
}

/// Streams that have started.
pub(crate) struct Running {
    /// The first error that ends either.
    pub(crate) failure: Arc<OnceLock<cpal::Error>>,
    pub(crate) priority_refused: bool,
}

pub(crate) enum Answer {
    Found(Result<Box<Offers>>),
    Started(Result<Running>),
}

enum Request {
    Find(DeviceRequest, bool),
    Start(Box<Streams>),
    Close(Sender<()>),
}

pub(crate) struct Worker(Sender<Request>);

impl Worker {
    pub(crate) fn spawn(answer: impl Fn(Answer) + Send + 'static) -> Result<Self> {
        let (sender, requests) = mpsc::channel();
        let thread = std::thread::Builder::new().name("devices".into());
        thread
            .spawn(move || serve(&requests, answer))
            .map_err(Error::Thread)?;
        Ok(Self(sender))
    }

    /// Answers with [`Answer::Found`].
    pub(crate) fn find(&self, request: DeviceRequest, with_input: bool) {
        let _ = self.0.send(Request::Find(request, with_input));
    }

    /// Answers with [`Answer::Started`].
    pub(crate) fn start(&self, streams: Streams) {
        let _ = self.0.send(Request::Start(Box::new(streams)));
    }

    /// Closes the streams, and waits up to `patience` for that.
    pub(crate) fn close(&self, patience: Duration) {
        let (sender, closed) = mpsc::channel();
        let _ = self.0.send(Request::Close(sender));
        let _ = closed.recv_timeout(patience);
    }
}

fn serve(requests: &Receiver<Request>, answer: impl Fn(Answer)) {
    let (mut found, mut open) = (None, Vec::new());
    for request in requests {
        hush_alsa();
        match request {
            Request::Find(wanted, with_input) => {
                // PulseAudio's callbacks run on a thread that starts with the connection.
                let _priority = RealTime::ask();
                let offers = finder::find(&wanted, with_input).map(|devices| {
                    let (output, input) = found.insert(devices);
                    Box::new(Offers {
                        output: output.offer.clone(),
                        input: input.as_ref().map(|input| input.offer.clone()),
                    })
                });
                answer(Answer::Found(offers));
            }
            Request::Start(streams) => {
                let (output, input) = found.as_ref().expect("devices are found first");
                let running = start(*streams, output, input.as_ref(), &mut open);
                answer(Answer::Started(running.map_err(|error| {
                    Error::Device(format!("{}: {error}", output.offer.host))
                })));
            }
            Request::Close(closed) => {
                open.clear();
                found = None;
                let _ = closed.send(());
            }
        }
    }
}

fn start(
    streams: Streams,
    output: &Found,
    input: Option<&Found>,
    open: &mut Vec<Stream>,
) -> Result<Running> {
    // JACK gives its clients whatever priority its server has.
    let is_jack = System::of(output.offer.host) == System::Jack;
    let priority = (!is_jack).then(RealTime::ask);
    let failure = Arc::new(OnceLock::new());
    let on_error = |counts_xruns: bool| {
        let (gauges, failure) = (streams.gauges.clone(), failure.clone());
        move |error: cpal::Error| match error.kind() {
            ErrorKind::Xrun => gauges.xruns.add(u64::from(counts_xruns)),
            ErrorKind::DeviceChanged | ErrorKind::RealtimeDenied => {}
            _ => drop(failure.set(error)),
        }
    };

    if let (Some((choice, mut capture)), Some(input)) = (streams.input, input) {
        let gauges = streams.gauges.clone();
        let stream = input.device.build_input_stream_raw(
            choice.config,
            choice.format,
            move |data, info| {
                capture.run(data.bytes(), Instant::now());
                let times = info.timestamp();
                let latency = times.callback.saturating_duration_since(times.capture);
                gauges.input_latency.set(latency.as_secs_f32());
                gauges.input_callbacks.add(1);
            },
            // JACK tells each client of the same xrun.
            on_error(!is_jack),
            None,
        );
        let stream = stream.and_then(playing);
        open.push(stream.map_err(|error| refusal(&input.offer.id, Direction::Input, &error))?);
    }

    let ((choice, mut callback), gauges) = (streams.output, streams.gauges.clone());
    let stream = output.device.build_output_stream_raw(
        choice.config,
        choice.format,
        move |data, info| {
            let now = Instant::now();
            callback.run(data.bytes_mut(), now, || now.elapsed());
            let times = info.timestamp();
            let latency = times.playback.saturating_duration_since(times.callback);
            gauges.output_latency.set(latency.as_secs_f32());
        },
        on_error(true),
        None,
    );
    let stream = stream.and_then(playing);
    open.push(stream.map_err(|error| refusal(&output.offer.id, Direction::Output, &error))?);
    Ok(Running {
        failure,
        priority_refused: matches!(priority, Some(None)),
    })
}

fn playing(stream: Stream) -> Result<Stream, cpal::Error> {
    stream.play().map(|()| stream)
}
