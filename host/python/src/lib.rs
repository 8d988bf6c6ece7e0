//! The native half of the `baton_audio` package. The Python half checks what users pass, and this
//! half trusts none of it with memory.

mod array;
mod catalog;
mod curve;
mod errors;
mod interrupt;
mod options;
mod output;
mod plugins;
mod rack;
mod stream;
mod supply;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("RackError", module.py().get_type::<errors::RackError>())?;
    module.add_class::<rack::RackFile>()?;
    module.add_class::<stream::Stream>()?;
    module.add_function(wrap_pyfunction!(plugins::probe, module)?)?;
    module.add_function(wrap_pyfunction!(plugins::use_prober, module)?)?;
    module.add_function(wrap_pyfunction!(catalog::catalog, module)?)
}
