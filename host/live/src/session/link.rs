//! Opens the devices, and opens them again whenever they are lost.

use std::time::{Duration, Instant};

use baton_files::Spec;
use ringbuf::HeapProd;

use super::{OpenInput, Session};
use crate::callback::{Callback, Feed, Setup};
use crate::connection::{self, Layout, Watchdog};
use crate::devices::{Offers, Running, Streams};
use crate::error::{Error, Result};

const RETRY: Duration = Duration::from_secs(1);
/// How long the first attempt may take.
const FIRST_PATIENCE: Duration = Duration::from_secs(15);

pub(super) enum Link {
    /// Closed until this time.
    Down(Instant),
    /// The worker has been finding the devices, or starting them, since this time.
    Finding(Instant),
    Starting(Instant),
    Up(Watchdog),
}

impl Session {
    /// `step` is the time since the last call.
    pub(super) fn tend_link(&mut self, now: Instant, step: Duration) -> Result<()> {
        match &mut self.link {
            Link::Up(watchdog) => {
                if let Err(error) = watchdog.check(step) {
                    self.earlier += self.seconds(self.gauges.frames.get());
                    self.earlier_in_file += self.seconds(self.gauges.file_frames.get());
                    self.fail(Error::Device(format!("the device was lost: {error}")), now)?;
                }
                return Ok(());
            }
            Link::Down(retry) if now >= *retry => {
                let mut request = self.settings.devices.clone();
                // When a server dies, another host's default may be a loudspeaker in another room.
                request.host = self
                    .layout
                    .as_ref()
                    .map(|layout| layout.host)
                    .or(request.host);
                self.worker
                    .find(request, matches!(self.input, OpenInput::Device(_)));
                self.link = Link::Finding(now);
            }
            Link::Finding(since) | Link::Starting(since)
                if !self.has_run && now > *since + FIRST_PATIENCE =>
            {
                return Err(Error::NoAnswer);
            }
            _ => {}
        }
        if let Some(layout) = self.layout.as_ref().filter(|_| self.has_run) {
            self.earlier += step.as_secs_f64();
            if self.frames_left(layout.rate) == Some(0) {
                return Err(Error::Device(format!(
                    "the time ran out without a device: {}",
                    self.trouble
                )));
            }
        }
        Ok(())
    }

    fn frames_left(&self, rate: u32) -> Option<u64> {
        let spent = (self.earlier * f64::from(rate)) as u64;
        Some(self.settings.duration?.frames(rate).saturating_sub(spent))
    }

    /// Gives up on this connection. Only the first attempt's failure ends the run.
    fn fail(&mut self, error: Error, now: Instant) -> Result<()> {
        if !self.has_run {
            return Err(error);
        }
        self.worker.close(Duration::ZERO);
        self.controller.abandon_processor();
        self.link = Link::Down(now + RETRY);
        let trouble = error.with_causes();
        if trouble != self.trouble {
            self.frontend
                .warn(&format_args!("{trouble}; trying again every second"));
            self.trouble = trouble;
        }
        Ok(())
    }

    pub(super) fn found(&mut self, offers: Result<Box<Offers>>, now: Instant) -> Result<()> {
        match offers.and_then(|offers| self.streams(&offers)) {
            Ok(streams) => {
                self.worker.start(streams);
                self.link = Link::Starting(now);
                Ok(())
            }
            Err(error) => self.fail(error, now),
        }
    }

    pub(super) fn started(&mut self, running: Result<Running>, now: Instant) -> Result<()> {
        let running = match running {
            Ok(running) => running,
            Err(error) => return self.fail(error, now),
        };
        let layout = self.layout.as_ref().expect("streams have a layout");
        if !std::mem::replace(&mut self.has_run, true) {
            self.frontend.open(self.events.waker());
            if running.priority_refused {
                self.frontend
                    .note(&"running without real-time priority, which the system refused");
            }
        }
        self.frontend.connected(&layout.route);
        let has_input = matches!(self.input, OpenInput::Device(_));
        self.link = Link::Up(Watchdog::new(
            running,
            self.gauges.clone(),
            layout.rate,
            has_input,
        ));
        self.trouble.clear();
        Ok(())
    }

    /// Builds everything that the callbacks need, to suit these devices.
    fn streams(&mut self, offers: &Offers) -> Result<Streams> {
        let request = &self.settings.devices;
        let (format, feed, input) = match (&self.input, &offers.input) {
            (OpenInput::File(file), _) => {
                let format = connection::file_format(offers, request, file.rate, file.channels)?;
                let start = baton_language::Time::Seconds(file.track.start + self.earlier_in_file);
                (
                    format.with_start(start.frames(format.rate)),
                    Feed::File(file.feed(format.rate, self.earlier_in_file)?),
                    None,
                )
            }
            (OpenInput::Device(buffering), Some(input)) => {
                let (format, choice, capture, feed) =
                    connection::capture(input, &offers.output, request, *buffering)?;
                (format, Feed::Capture(feed), Some((choice, capture)))
            }
            (OpenInput::Device(_), None) => return Err(Error::Device("there is no input".into())),
        };
        let processor = connection::start(&mut self.controller, format, &offers.output, request)?;
        let layout = Layout::new(offers, request, &processor)?;
        if self
            .layout
            .as_ref()
            .is_none_or(|last| last.rate != layout.rate)
        {
            self.show_warnings();
        }
        let setup = Setup {
            format: layout.choice.format,
            device_channels: layout.choice.config.channels.into(),
            routing: layout.routing.clone(),
            stop: self.stopping.clone(),
            duration: self.frames_left(layout.rate),
            tape: self.tape(Spec::new(layout.rate, layout.routing.len())?)?,
            scope: self.frontend.scope(layout.rate),
            gauges: self.gauges.clone(),
        };
        self.gauges.frames.set(0);
        self.gauges.file_frames.set(0);
        let callback = Callback::new(processor, feed, setup);
        Ok(Streams {
            output: (self.layout.insert(layout).choice, callback),
            input,
            gauges: self.gauges.clone(),
        })
    }

    fn tape(&mut self, spec: Spec) -> Result<Option<HeapProd<f32>>> {
        if self
            .recorder
            .as_ref()
            .is_some_and(|recorder| recorder.conflicts_with(spec))
        {
            self.finish_take();
        }
        match self
            .recorder
            .as_mut()
            .map(|recorder| recorder.tape(spec))
            .transpose()
        {
            Err(error) if self.has_run => {
                self.abandon_recording(error);
                Ok(None)
            }
            tape => tape,
        }
    }
}
