//! A sink of baton's own, which is the default while baton runs, and the real device behind it.

use std::ffi::CString;

use pulseaudio::protocol::{Command, LoadModuleParams};

use super::connection::{Connection, Outcome, explain};
use super::survey::{MAKER, Survey};
use crate::devices::host::Host;
use crate::devices::request::DeviceRequest;
use crate::devices::request::Direction::Output;
use crate::error::{Error, Result};

#[derive(Default)]
pub(crate) struct Sink {
    /// Set once it has been made.
    name: Option<String>,
    /// The real device that was the default last.
    chosen: Option<String>,
}

impl Sink {
    /// Has `find` look for the devices of a request. If that is for a sink, it makes the sink
    /// first, and names them.
    pub(crate) fn find<T>(
        &mut self,
        request: &DeviceRequest,
        find: impl Fn(&DeviceRequest) -> Result<T>,
    ) -> Result<T> {
        let Some(name) = &request.sink else {
            return find(request);
        };
        let failure = |error| Error::Sink(explain(error));
        let server = Connection::open(request.client_name()).map_err(failure)?;
        let mut server = server
            .ok_or_else(|| Error::Sink("neither PipeWire nor PulseAudio is running".into()))?;
        let survey = self.make(name, request, &mut server).map_err(failure)?;
        let output = request.output.clone().filter(|output| output != "default");
        let output =
            output.or_else(|| Some(survey.behind(name, self.chosen.as_deref())?.id.clone()));
        let found = find(&DeviceRequest {
            host: Some(Host::PulseAudio),
            input: Some(format!("{name}.monitor")),
            output: Some(output.ok_or_else(|| Error::NoOutput("there is no output".into()))?),
            ..request.clone()
        });
        found.map_err(|error| match error {
            Error::Device(why) => Error::NoOutput(why),
            error => error,
        })
    }

    /// Sees to it that the sink is there, and is the default.
    fn make(
        &mut self,
        name: &str,
        request: &DeviceRequest,
        server: &mut Connection,
    ) -> Outcome<Survey> {
        let survey = Survey::take(server)?;
        if let Some(default) = survey
            .default(Output)
            .filter(|default| survey.is_behind(name, default))
        {
            self.chosen = Some(default.id.clone());
        }
        let mut ours = survey.find(Output, name);
        if let Some(other) = ours.filter(|sink| sink.maker != Some(std::process::id())) {
            // A baton that was killed cannot have removed its sink.
            let is_stale = other
                .maker
                .is_some_and(|maker| !survey.batons.contains(&maker));
            let module = other.module.filter(|_| is_stale);
            let module = module.ok_or_else(|| {
                std::io::Error::other(format!("there is a sink named `{name}` already"))
            })?;
            server.order(&Command::UnloadModule(module))?;
            ours = None;
        }
        let is_new = ours.is_none();
        if is_new {
            let device = request
                .output
                .as_deref()
                .and_then(|id| survey.find(Output, id));
            let device = device.or(survey.behind(name, self.chosen.as_deref()));
            let rate = request
                .rate
                .or(device.map(|device| device.rate))
                .unwrap_or(48_000);
            let channels = request
                .input_channels
                .iter()
                .flatten()
                .max()
                .map_or(2, |last| last + 1);
            let properties = format!(
                "device.description={name} {}={}",
                MAKER.to_string_lossy(),
                std::process::id()
            );
            server.order(&Command::LoadModule(LoadModuleParams {
                name: c"module-null-sink".into(),
                arguments: Some(text(&format!(
                    "sink_name={name} format=float32le rate={rate} channels={channels} norewinds=1 \
                     sink_properties=\"{properties}\""
                ))),
            }))?;
        }
        self.name = Some(name.into());
        let survey = wait_for(server, |survey| survey.find(Output, name).is_some())?;
        // While a named device is away, the user must be able to listen on another.
        if !is_new && request.output.is_some() {
            return Ok(survey);
        }
        server.order(&Command::SetDefaultSink(text(name)))?;
        wait_for(server, |survey| {
            survey
                .default(Output)
                .is_some_and(|default| default.id == name)
        })
    }

    fn remove(&self, name: &str) -> Outcome<()> {
        let mut server = Connection::reopen("baton")?;
        let survey = Survey::take(&mut server)?;
        let ours = survey
            .find(Output, name)
            .filter(|sink| sink.maker == Some(std::process::id()));
        let device = survey.behind(name, self.chosen.as_deref());
        if let Some(device) = device.filter(|_| ours.is_some_and(|sink| sink.is_default)) {
            server.order(&Command::SetDefaultSink(text(&device.id)))?;
        }
        let module = ours.and_then(|sink| sink.module);
        module.map_or(Ok(()), |module| {
            server.order(&Command::UnloadModule(module)).map(drop)
        })
    }
}

impl Drop for Sink {
    fn drop(&mut self) {
        // If the server has gone, so has the sink.
        let _ = self.name.as_deref().map(|name| self.remove(name));
    }
}

/// PipeWire answers before its session manager has acted.
fn wait_for(server: &mut Connection, is_so: impl Fn(&Survey) -> bool) -> Outcome<Survey> {
    for _ in 0..200 {
        match Survey::take(server)? {
            survey if is_so(&survey) => return Ok(survey),
            _ => std::thread::sleep(std::time::Duration::from_millis(10)),
        }
    }
    Err(std::io::Error::other("the server does not make it the default").into())
}

fn text(text: &str) -> CString {
    CString::new(text).unwrap_or_default()
}
