//! Opens the devices, and opens them again whenever they are lost.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use baton_files::Spec;
use ringbuf::HeapProd;

use super::watchdog::Watchdog;
use super::{OpenInput, Session};
use crate::callback::{Callback, Feed, Setup};
use crate::connection::{self, Layout};
use crate::devices::{Health, Offers, Streams};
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
                    self.fail(error)?;
                }
                return Ok(());
            }
            Link::Down(retry) if now >= *retry => {
                let request = self.layout.as_ref().map(|layout| &layout.request);
                let request = request.unwrap_or(&self.settings.devices).clone();
                self.last_attempt = now;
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
        if self.has_run || !self.trouble.is_empty() {
            self.earlier += step.as_secs_f64();
            let rate = self
                .layout
                .as_ref()
                .map_or(48_000, |layout| layout.choice.rate);
            if self.frames_left(rate) == Some(0) {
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

    /// Gives up on this connection. Only a failure before any has run ends the run, and a sink
    /// waits even for its first device.
    fn fail(&mut self, error: Error) -> Result<()> {
        if !self.has_run && !matches!(error, Error::NoOutput(_)) {
            return Err(error);
        }
        self.worker.close();
        self.gauges.is_dozing.store(false, Relaxed);
        self.controller.abandon_processor();
        self.link = Link::Down(self.last_attempt + RETRY);
        let trouble = error.with_causes();
        if trouble != self.trouble {
            self.frontend
                .warn(&format_args!("{trouble}; trying again every second"));
            self.trouble = trouble;
        }
        Ok(())
    }

    pub(super) fn found(&mut self, offers: Result<Box<Offers>>, now: Instant) -> Result<()> {
        if let Some(offers) = offers.as_ref().ok().filter(|_| !self.has_run) {
            self.check_midi(offers.midi.as_deref())?;
        }
        match offers.and_then(|offers| self.streams(&offers)) {
            Ok(streams) => {
                self.worker.start(streams);
                self.link = Link::Starting(now);
                Ok(())
            }
            Err(error) => self.fail(error),
        }
    }

    pub(super) fn started(&mut self, health: Result<Health>) -> Result<()> {
        let health = match health {
            Ok(health) => health,
            Err(error) => return self.fail(error),
        };
        let layout = self.layout.as_ref().expect("streams have a layout");
        if !std::mem::replace(&mut self.has_run, true) {
            self.frontend.open(self.events.waker());
            if health.lacks_priority.load(Relaxed) {
                self.frontend
                    .note(&"running without real-time priority, which the system refused");
            }
        }
        for warning in &layout.warnings {
            self.frontend.warn(warning);
        }
        self.frontend.connected(&layout.route);
        let has_input = matches!(self.input, OpenInput::Device(_));
        self.link = Link::Up(Watchdog::new(health, layout.choice.rate, has_input));
        self.trouble.clear();
        Ok(())
    }

    /// Builds everything that the callbacks need, to suit these devices.
    fn streams(&mut self, offers: &Offers) -> Result<Streams> {
        let request = &self.settings.devices;
        let mut warning = None;
        let (format, feed, input) = match (&self.input, &offers.input) {
            (OpenInput::File(file), _) => {
                let track = self.track().unwrap_or_default();
                let format =
                    connection::file_format(&offers.output, request, file, track.cue.seconds)?;
                self.gauges.file_frames.set(0);
                (format, Feed::File(file.feed(format.rate, track)?), None)
            }
            (OpenInput::Device(buffering), Some(input)) => {
                let source = connection::capture(input, &offers.output, request, *buffering)?;
                warning = source.warning;
                (
                    source.format,
                    Feed::Capture(source.feed),
                    Some((source.choice, source.capture)),
                )
            }
            (OpenInput::Device(_), None) => return Err(Error::Device("there is no input".into())),
        };
        let processor = connection::start(&mut self.controller, format, &offers.output, request)?;
        let mut layout = Layout::new(offers, request, &processor, &mut self.controller)?;
        layout.warnings.extend(warning);
        if self
            .layout
            .as_ref()
            .is_none_or(|last| last.choice.rate != format.rate)
        {
            self.show_warnings();
        }
        let setup = Setup {
            device_channels: layout.routing.width,
            routing: layout.routing.channels.clone(),
            stop: self.stopping.clone(),
            duration: self.frames_left(format.rate),
            tape: self.tape(Spec::new(format.rate, layout.routing.channels.len())?)?,
            scope: self.frontend.scope(format.rate),
            gauges: self.gauges.clone(),
        };
        self.gauges.frames.set(0);
        let callback = Callback::new(processor, feed, setup);
        Ok(Streams {
            output: (self.layout.insert(layout).choice.clone(), callback),
            input,
            midi: self.midi.tap(),
            // A recording and a duration count frames, silent ones too.
            may_doze: self.recorder.is_none() && self.settings.duration.is_none(),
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
