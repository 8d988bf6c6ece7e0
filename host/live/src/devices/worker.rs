//! The thread that opens, holds and closes streams. A call into a sound system can block for as
//! long as its server hangs, and nothing else may wait for that.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use super::MidiTap;
use super::driver::{Driver, Job, Stream, Take};
use super::finder::{self, Offers};
use super::health::Health;
use super::jack::Patch;
use super::offer::Choice;
#[cfg(target_os = "linux")]
use super::pulse::Sink;
use super::request::DeviceRequest;
use crate::callback::Callback;
use crate::clocks::Capture;
use crate::error::{Error, Result};
use crate::realtime::Gauges;

/// Streams to open on the devices that were last found.
pub(crate) struct Streams {
    pub(crate) output: (Choice, Callback),
    pub(crate) input: Option<(Choice, Capture)>,
    pub(crate) midi: MidiTap,
    pub(crate) may_doze: bool,
    pub(crate) gauges: Arc<Gauges>,
}

pub(crate) enum Answer {
    Found(Result<Box<Offers>>),
    Started(Result<Health>),
}

enum Request {
    Find(DeviceRequest, bool),
    Start(Box<Streams>),
    Close,
    Finish(Sender<()>),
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

    pub(crate) fn close(&self) {
        let _ = self.0.send(Request::Close);
    }

    /// Closes the streams, removes any sink, and waits up to `patience` for that.
    pub(crate) fn finish(&self, patience: Duration) {
        let (sender, finished) = mpsc::channel();
        let _ = self.0.send(Request::Finish(sender));
        let _ = finished.recv_timeout(patience);
    }
}

/// What the thread holds. The streams come first, so that they are dropped first.
#[derive(Default)]
struct Holdings {
    open: Vec<Stream>,
    found: Option<(Box<dyn Driver>, DeviceRequest)>,
    patch: Patch,
    #[cfg(target_os = "linux")]
    sink: Sink,
}

fn serve(requests: &Receiver<Request>, answer: impl Fn(Answer)) {
    let mut held = Holdings::default();
    for request in requests {
        match request {
            Request::Find(wanted, with_input) => {
                answer(Answer::Found(held.find(wanted, with_input)))
            }
            Request::Start(streams) => {
                let host = streams.output.0.device.host;
                answer(Answer::Started(held.start(*streams).map_err(
                    |error| match error {
                        Error::NameTaken(_) => error,
                        error => Error::Device(format!("{host}: {error}")),
                    },
                )));
            }
            Request::Close => held.open.clear(),
            Request::Finish(finished) => {
                held = Holdings::default();
                let _ = finished.send(());
            }
        }
    }
}

impl Holdings {
    fn find(&mut self, wanted: DeviceRequest, with_input: bool) -> Result<Box<Offers>> {
        #[cfg(target_os = "linux")]
        let (driver, offers) = self
            .sink
            .find(&wanted, |request| finder::find(request, with_input))?;
        #[cfg(not(target_os = "linux"))]
        let (driver, offers) = finder::find(&wanted, with_input)?;
        self.found = Some((driver, wanted));
        Ok(Box::new(offers))
    }

    fn start(&mut self, streams: Streams) -> Result<Health> {
        let (driver, request) = self.found.take().expect("devices are found first");
        let (output, mut callback) = streams.output;
        let health = Health {
            gauges: streams.gauges,
            ..Health::default()
        };
        let input = streams.input.map(|(choice, mut capture)| {
            let health = health.clone();
            let take = move |samples: &[f32]| {
                health.gauges.input_callbacks.add(1);
                if health.gauges.is_dozing.load(Relaxed) {
                    // Nothing empties the ring meanwhile.
                    if samples.iter().all(|&sample| sample == 0.0) {
                        return;
                    }
                    health.rouse();
                }
                capture.run(samples, Instant::now());
            };
            (choice, Box::new(take) as Take)
        });
        let fill = move |samples: &mut [f32]| {
            let now = Instant::now();
            callback.run(samples, now, || now.elapsed());
        };
        let job = Job {
            request: &request,
            output: (output, Box::new(fill)),
            input,
            midi: streams.midi,
            may_doze: streams.may_doze,
            patch: &self.patch,
            health: health.clone(),
        };
        driver.start(job, &mut self.open).map(|()| health)
    }
}
