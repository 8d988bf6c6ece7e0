//! Follows the server's changes, and ends the streams once theirs are not the devices to use.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use pulseaudio::protocol::{Command, SubscriptionMask};

use super::connection::{Connection, Outcome, explain};
use super::failure;
use super::survey::Survey;
use crate::devices::driver::{Job, Stream};
use crate::devices::health::Health;
use crate::devices::offer::Offer;
use crate::devices::pump::Pump;
use crate::devices::request::DeviceRequest;
use crate::devices::request::Direction::Output;
use crate::error::{Error, Result};

/// `is_unused` is kept to whether no program plays into the job's sink.
pub(super) fn start(job: &Job<'_>, is_unused: Arc<AtomicBool>) -> Result<Stream> {
    let (request, output) = (job.request.clone(), job.output.0.device.clone());
    let input = job.input.as_ref().map(|(choice, _)| choice.device.clone());
    let subscribe = || -> Outcome<_> {
        let mut server = Connection::reopen(request.client_name())?;
        let streams = SubscriptionMask::SINK_INPUT | SubscriptionMask::SOURCE_OUTPUT;
        let devices = SubscriptionMask::SINK | SubscriptionMask::SOURCE;
        server.order(&Command::Subscribe(
            SubscriptionMask::SERVER | devices | streams,
        ))?;
        Ok((server.listen(0)?, server))
    };
    // PipeWire keeps a picture for each connection, so another might not yet show what this has heard.
    let (wake, mut server) = subscribe().map_err(failure)?;
    let mut step = move |health: &Health| -> Outcome<()> {
        if !server.has_more() {
            let survey = Survey::take(&mut server)?;
            if survey.find(Output, &output.id).is_none() {
                health.lose(format_args!("`{}` has gone", output.id));
            }
            if let Some(reason) = objection(&survey, &request, &output, input.as_ref()) {
                health.end(reason);
            }
            if health.is_over() {
                return Ok(());
            }
            let sink = request
                .sink
                .as_ref()
                .and_then(|name| survey.find(Output, name));
            let is_used = sink.is_none_or(|sink| survey.in_use.contains(&sink.index));
            if is_unused.swap(!is_used, Relaxed) && is_used {
                health.rouse();
            }
        }
        server.await_event()
    };
    Pump::start("watcher", job.health.clone(), wake, move |health| {
        step(health).map_err(explain)
    })
}

/// Why these devices should no longer be used.
fn objection(
    survey: &Survey,
    request: &DeviceRequest,
    output: &Offer,
    input: Option<&Offer>,
) -> Option<String> {
    let wanted = |device: &Offer| match survey.default(device.direction) {
        Some(default) if device.is_default => default.id.clone(),
        _ => device.id.clone(),
    };
    if let Some(input) = input {
        if survey.feeds(&output.id, &input.id) {
            let (input, output) = (input.id.clone(), output.id.clone());
            return Some(Error::Loop { input, output }.to_string());
        }
        // Making our input's sink the default is how other programs are sent through the rack.
        if survey.feeds(&wanted(output), &wanted(input)) {
            return None;
        }
    }
    // With a sink of ours and no output named, the user picks the device by making it the default.
    if let Some(sink) = request.sink.as_ref().filter(|_| request.output.is_none()) {
        let default = survey
            .default(Output)
            .filter(|default| survey.is_behind(sink, default))?;
        return Some(format!("the default output is now `{}`", default.id));
    }
    let changed = [output]
        .into_iter()
        .chain(input)
        .find(|device| wanted(device) != device.id)?;
    Some(format!(
        "the default {} is now `{}`",
        changed.direction,
        wanted(changed)
    ))
}
