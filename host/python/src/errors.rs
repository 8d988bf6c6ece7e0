//! A render's errors as Python's exceptions.

use std::io;

use baton_files::Error as FileError;
use baton_render::Error;
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

pyo3::create_exception!(
    baton_audio,
    RackError,
    PyValueError,
    "A rack, or a value for one, that is refused. The message shows the place and the fix."
);

pub(crate) fn exception(error: Error) -> PyErr {
    let system = |kind| move |text: String| PyErr::from(io::Error::new(kind, text));
    let raise: &dyn Fn(String) -> PyErr = match &error {
        Error::Rack(_) => &RackError::new_err,
        Error::Audio(FileError::Read { source, .. } | FileError::Write { source, .. })
        | Error::TemporaryFile { source, .. } => &system(source.kind()),
        Error::Audio(FileError::Exists(_)) => &system(io::ErrorKind::AlreadyExists),
        Error::Audio(FileError::Folder { .. }) => &system(io::ErrorKind::IsADirectory),
        Error::OutOfMemory => &PyMemoryError::new_err,
        Error::Fault(_) | Error::Thread(_) | Error::Internal(_) | Error::Stopped => {
            &PyRuntimeError::new_err
        }
        _ => &PyValueError::new_err,
    };
    raise(format!("{:#}", anyhow::Error::new(error)))
}
