//! CLAP plug-ins.

mod description;
mod host;
mod instance;
mod scan;

pub(crate) use description::load;
pub use scan::probe;
pub(crate) use scan::{files, list};
