//! A rack that has been read, and all that can be done with it.

use std::path::PathBuf;
use std::sync::Arc;

use baton_engine::Format;
use baton_files::{Decoders, Reader};
use baton_language::{Part, RackParser};
use baton_plot::{Probe, Response};
use baton_render::{Error, Job, Summary, Warning, flags};
use numpy::{Complex64, IntoPyArray, PyArray1, PyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::array::Array;
use crate::interrupt::detached;
use crate::options::Request;
use crate::output::{Output, Samples};
use crate::plugins;
use crate::supply::{Arrays, Values};

#[pyclass(frozen, module = "baton_audio._native")]
pub(crate) struct RackFile {
    pub(crate) file: baton_language::RackFile,
    /// As [`Values::shortest_curve`].
    shortest_curve: usize,
}

#[derive(FromPyObject)]
enum Input {
    Memory(Array, u32),
    File(PathBuf),
}

/// The frequencies, the gains, the impulse responses, the picture and the warnings.
type Measured<'py> = (
    Bound<'py, PyArray1<f64>>,
    Bound<'py, PyArray2<Complex64>>,
    Samples<'py>,
    String,
    Vec<String>,
);

#[pymethods]
impl RackFile {
    /// Reads `text` as if it were the file at `path`, or with no text that file.
    #[new]
    fn new(
        py: Python<'_>,
        path: PathBuf,
        text: Option<String>,
        settings: Vec<String>,
        arrays: Arrays,
        sample_rate: u32,
    ) -> PyResult<Self> {
        let values = Arc::new(Values::new(arrays, sample_rate));
        let part = match text {
            Some(text) => Part::Held(path, text),
            None => Part::File(path),
        };
        let file = detached(py, None, |_| Ok(parser(settings, &values).read(&[part])?))?;
        Ok(Self {
            file,
            shortest_curve: values.shortest_curve(),
        })
    }

    /// The same rack with these settings, unless that takes reading it again.
    fn revise(&self, settings: Vec<String>, arrays: Arrays, sample_rate: u32) -> Option<Self> {
        let values = Arc::new(Values::new(arrays, sample_rate));
        Some(Self {
            file: parser(settings, &values).revise(&self.file)?,
            shortest_curve: self.shortest_curve.min(values.shortest_curve()),
        })
    }

    fn text(&self) -> &str {
        self.file.text()
    }

    /// Renders to an array, and gives it with its rate and the warnings.
    fn render<'py>(
        &self,
        py: Python<'py>,
        input: Input,
        keywords: Vec<(String, String)>,
        channels_last: bool,
        check: Option<Py<PyAny>>,
    ) -> PyResult<(Samples<'py>, u32, Vec<String>)> {
        let (mut request, mut output) = (Request::new(&keywords)?, Output::new(channels_last));
        let summary = detached(py, check, |stop| {
            request.options.stop = stop;
            self.run(&input, &request, |job, rack| {
                job.into_memory(rack, &mut output)
            })
        })?;
        Ok((
            output.into_array(py),
            summary.spec.rate,
            texts(&summary.warnings),
        ))
    }

    /// Renders to a file, and gives the warnings.
    fn write(
        &self,
        py: Python<'_>,
        input: Input,
        output: PathBuf,
        keywords: Vec<(String, String)>,
    ) -> PyResult<Vec<String>> {
        let mut request = Request::new(&keywords)?;
        let mut summary = detached(py, None, |stop| {
            request.options = request.options.for_output(&output);
            request.options.stop = stop;
            self.run(&input, &request, |job, rack| job.into_file(rack, &output))
        })?;
        if matches!(input, Input::Memory(..)) {
            // An array's floats were nobody's choice of format.
            summary
                .warnings
                .retain(|warning| !matches!(warning, Warning::Narrowed(_)));
        }
        Ok(texts(&summary.warnings))
    }

    fn response<'py>(
        &self,
        py: Python<'py>,
        sample_rate: u32,
        channels: usize,
        level_db: f64,
        title: &str,
    ) -> PyResult<Measured<'py>> {
        if !(-200.0..=0.0).contains(&level_db) {
            return Err(PyValueError::new_err("give a level from -200 to 0 dB"));
        }
        let (response, picture, mut warnings) = detached(py, None, |stop| {
            let mut built = self
                .file
                .build(Format::new(sample_rate, channels), &Default::default())?;
            let probe = Probe {
                level_db,
                channel: None,
            };
            let response = Response::measure(&mut built.rack, probe, &|| Ok(stop.check()?));
            let response = response.map_err(|error| Error::Internal(error.into()))?;
            let picture = baton_plot::svg(&response, title);
            Ok((response, picture, texts(&built.warnings)))
        })?;
        if !response.is_linear {
            warnings.push(
                "the rack's response changes with level or time, so this is one impulse's".into(),
            );
        }
        if response.is_cut_short {
            warnings.push("the rack was still sounding when the measurement had to stop".into());
        }
        let (gains, impulses): (Vec<_>, Vec<_>) = (response.channels.into_iter())
            .map(|mut trace| {
                trace
                    .impulse
                    .drain(..response.latency.min(trace.impulse.len()));
                (trace.spectrum, trace.impulse)
            })
            .unzip();
        Ok((
            response.freqs.into_pyarray(py),
            PyArray2::from_vec2(py, &gains)?,
            PyArray2::from_vec2(py, &impulses)?,
            picture,
            warnings,
        ))
    }
}

impl RackFile {
    fn run(
        &self,
        input: &Input,
        request: &Request,
        finish: impl FnOnce(Job, baton_engine::Rack) -> Result<Summary, Error>,
    ) -> Result<Summary, Error> {
        let reader = match (input, request.track) {
            (Input::Memory(array, _), _) if array.frames > self.shortest_curve => {
                return Err(Error::Invalid(format!(
                    "a parameter's array has {} values for {} frames: give one for each frame, \
                     or say how many make a second, as in (values, 100)",
                    self.shortest_curve, array.frames
                )));
            }
            (Input::Memory(array, rate), _) => array.reader(*rate),
            (Input::File(path), Some(track)) => Reader::open_track(path, track),
            (Input::File(path), None) => Reader::open(path),
        };
        let mut job = Job::new(reader?, &request.options)?;
        let (rack, warnings) = job.build(&self.file, &Default::default())?;
        Ok(finish(job, rack)?.with_rack(&self.file, warnings))
    }
}

fn parser(settings: Vec<String>, values: &Arc<Values>) -> RackParser {
    let parser = RackParser::new().loader(Decoders).answering(flags::ANSWERS);
    let parser = parser.plugins(plugins::finder());
    (settings.into_iter()).fold(parser.supply(values.clone()), RackParser::set)
}

pub(crate) fn texts(warnings: &[impl ToString]) -> Vec<String> {
    warnings.iter().map(ToString::to_string).collect()
}
