//! The thread that opens, holds and closes streams. A call into a sound system can block for as
//! long as its server hangs, and nothing else may wait for that.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use super::driver::{Driver, Health, Stream};
use super::finder::{self, Offers};
use super::offer::Choice;
use super::priority::RealTime;
use super::request::DeviceRequest;
use crate::callback::Callback;
use crate::clocks::Capture;
use crate::error::{Error, Result};
use crate::realtime::Gauges;

/// Streams to open on the devices that were last found.
pub(crate) struct Streams {
    pub(crate) output: (Choice, Callback),
    pub(crate) input: Option<(Choice, Capture)>,
    pub(crate) gauges: Arc<Gauges>,
}

/// Streams that have started.
pub(crate) struct Running {
    pub(crate) health: Health,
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
    let (mut driver, mut open) = (None, Vec::new());
    for request in requests {
        match request {
            Request::Find(wanted, with_input) => {
                let offers = finder::find(&wanted, with_input).map(|(found, offers)| {
                    driver = Some(found);
                    Box::new(offers)
                });
                answer(Answer::Found(offers));
            }
            Request::Start(streams) => {
                let driver = driver.as_deref().expect("devices are found first");
                let host = streams.output.0.device.host;
                let running = start(*streams, driver, &mut open);
                answer(Answer::Started(
                    running.map_err(|error| Error::Device(format!("{host}: {error}"))),
                ));
            }
            Request::Close(closed) => {
                open.clear();
                driver = None;
                let _ = closed.send(());
            }
        }
    }
}

fn start(streams: Streams, driver: &dyn Driver, open: &mut Vec<Stream>) -> Result<Running> {
    let (output, mut callback) = streams.output;
    let health = Health {
        gauges: streams.gauges.clone(),
        ending: Arc::default(),
    };
    let input = streams.input.as_ref().map(|(choice, _)| &choice.device);
    open.push(driver.watch(&output.device, input, health.clone())?);

    // JACK gives its clients whatever priority its server has.
    let priority = (!output.device.host.is("jack")).then(RealTime::ask);
    if let Some((choice, mut capture)) = streams.input {
        let take = move |samples: &[f32]| {
            capture.run(samples, Instant::now());
            streams.gauges.input_callbacks.add(1);
        };
        open.push(driver.record(&choice, Box::new(take), health.clone())?);
    }
    let fill = move |samples: &mut [f32]| {
        let now = Instant::now();
        callback.run(samples, now, || now.elapsed());
    };
    open.push(driver.play(&output, Box::new(fill), health.clone())?);
    Ok(Running {
        health,
        priority_refused: matches!(priority, Some(None)),
    })
}
