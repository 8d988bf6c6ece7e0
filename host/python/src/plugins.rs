//! Lets racks name plug-ins.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::OnceLock;

use baton_foreign::Finder;
use pyo3::prelude::*;

static FINDER: OnceLock<Finder> = OnceLock::new();

/// Takes the command that prints what [`probe`] gives.
#[pyfunction]
pub(crate) fn use_prober(command: Vec<OsString>) {
    FINDER.get_or_init(|| Finder::new(command));
}

#[pyfunction]
pub(crate) fn probe(file: PathBuf) -> String {
    baton_foreign::probe(&file)
}

pub(crate) fn finder() -> Finder {
    (FINDER.get().cloned()).expect("the package gives the command as it is imported")
}
