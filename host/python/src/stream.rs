//! A rack that keeps its state from one block to the next.

use std::sync::{Mutex, MutexGuard, TryLockError};

use baton_effects::{Description, Options, Value};
use baton_engine::{Fault, Format, Rack};
use baton_render::{Error, Memory, flags};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use crate::array::Array;
use crate::errors::RackError;
use crate::interrupt::detached;
use crate::output::{Output, Samples};
use crate::rack::{RackFile, texts};

const PIECE: usize = 4096;

#[pyclass(frozen, module = "baton_audio._native")]
pub(crate) struct Stream {
    #[pyo3(get)]
    latency: usize,
    #[pyo3(get)]
    output_channels: usize,
    #[pyo3(get)]
    warnings: Vec<String>,
    channels_last: bool,
    running: Mutex<Running>,
}

struct Running {
    rack: Rack,
    /// Holds its present values.
    description: Description,
    /// A stage that has failed stays silent, so every later block is refused too.
    fault: Option<Fault>,
    input: Vec<Vec<f32>>,
    output: Vec<Vec<f32>>,
}

#[pymethods]
impl Stream {
    #[new]
    fn new(
        py: Python<'_>,
        rack: &RackFile,
        sample_rate: u32,
        channels: usize,
        channels_last: bool,
    ) -> PyResult<Self> {
        let format = Format::new(sample_rate, channels).with_block(1024);
        let built = detached(py, None, |_| Ok(rack.file.build(format, &options())?))?;
        let output_channels = built.rack.output_format().channels;
        Ok(Self {
            latency: built.rack.latency(),
            output_channels,
            warnings: texts(&built.warnings),
            channels_last,
            running: Mutex::new(Running {
                rack: built.rack,
                description: rack.file.description().clone(),
                fault: None,
                input: vec![Vec::new(); channels],
                output: vec![Vec::new(); output_channels],
            }),
        })
    }

    fn process<'py>(&self, py: Python<'py>, block: Array) -> PyResult<(Samples<'py>, Vec<String>)> {
        let (running, mut output) = (&mut *self.lock()?, Output::new(self.channels_last));
        let warnings = detached(py, None, |stop| {
            let mut reader = block.reader(running.rack.input_format().rate)?;
            output.prepare(self.output_channels, block.frames)?;
            for start in (0..block.frames).step_by(PIECE) {
                let planes = running.input.iter_mut().chain(&mut running.output);
                planes.for_each(|plane| plane.resize(PIECE.min(block.frames - start), 0.0));
                reader.read(&mut running.input)?;
                running.rack.process(&running.input, &mut running.output);
                running.check()?;
                output.write(&Vec::from_iter(running.output.iter().map(Vec::as_slice)))?;
                stop.check()?;
            }
            Ok(reader.findings().warnings)
        })?;
        Ok((output.into_array(py), warnings))
    }

    /// Gives the rest, and starts afresh whatever happens.
    fn flush<'py>(&self, py: Python<'py>, tail: &str) -> PyResult<(Samples<'py>, Vec<String>)> {
        let tail = flags::tail(tail).map_err(PyValueError::new_err)?;
        let (running, mut output) = (&mut *self.lock()?, Output::new(self.channels_last));
        let warning = detached(py, None, |stop| {
            running.check()?;
            baton_render::flush(&mut running.rack, tail, &mut output, &stop)
        });
        running.rack.reset();
        running.fault = None;
        // Not every plug-in can be made to forget.
        if running.description.has_foreign_code() {
            let built = (running.description).build(running.rack.input_format(), &options());
            running.rack = built
                .map_err(|problem| RackError::new_err(problem.to_string()))?
                .0;
        }
        Ok((output.into_array(py), texts(warning?.as_slice())))
    }

    /// Glides to the values of another version of the same rack, if it can reach them all.
    fn follow(&self, version: &RackFile) -> PyResult<()> {
        let running = &mut *self.lock()?;
        let (old, new) = (&running.description, version.file.description());
        let fixed = |what: &str| {
            let fix = "give it when the stream is made";
            Err(RackError::new_err(format!(
                "{what} while the stream runs: {fix}"
            )))
        };
        let pairs = || old.items().iter().zip(new.items()).enumerate();
        if old.items().len() != new.items().len()
            || pairs().any(|(_, (a, b))| a.effect() != b.effect())
        {
            return fixed("stages cannot come or go");
        }
        let mut changes = Vec::new();
        for (stage, (before, after)) in pairs() {
            let panel = &running.rack.panels()[stage];
            let values = before.values().iter().zip(after.values());
            for (spec, (_, value)) in
                (after.effect().params.iter().zip(values)).filter(|(_, (a, b))| a != b)
            {
                let range = |param: usize| panel.params[param].min..=panel.params[param].max;
                match (panel.find(spec.name), value) {
                    (Some(param), &Value::Number(value)) if range(param).contains(&value) => {
                        changes.push((stage, param, value));
                    }
                    _ => return fixed(&format!("`{}` cannot take that value", spec.name)),
                }
            }
        }
        for (stage, param, value) in changes {
            running.rack.set(stage, param, value);
        }
        for (stage, (_, after)) in pairs().filter(|(_, (a, b))| a.bypassed != b.bypassed) {
            running.rack.bypass(stage, after.bypassed);
        }
        running.description = new.clone();
        Ok(())
    }
}

impl Stream {
    /// Never waits: blocks from two threads would have no order.
    fn lock(&self) -> PyResult<MutexGuard<'_, Running>> {
        match self.running.try_lock() {
            Ok(running) => Ok(running),
            Err(TryLockError::Poisoned(poisoned)) => Ok(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => Err(PyRuntimeError::new_err(
                "another thread is using this stream: give each thread its own",
            )),
        }
    }
}

impl Running {
    fn check(&mut self) -> Result<(), Error> {
        self.fault = self.fault.take().or_else(|| self.rack.take_fault());
        self.fault.clone().map_or(Ok(()), |fault| Err(fault.into()))
    }
}

fn options() -> Options {
    let mut options = Options::default();
    options.live = true;
    options
}
