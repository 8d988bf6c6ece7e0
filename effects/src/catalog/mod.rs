//! Every effect, declared once. Parsing, errors, the reference and the all-effects tests read this.

mod colour;
mod containers;
mod dynamics;
mod filters;
mod list;
mod registry;
mod routing;
mod space;
mod time;

pub(crate) use containers::crossfade::{CROSSFADE, FADE_OUT};
pub use dynamics::side_chain;
pub(crate) use dynamics::side_chains;
pub use list::{catalog, find_effect};
pub use registry::Registry;
pub use routing::named;
