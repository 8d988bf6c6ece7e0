//! Effects from outside the crate, described through its public items alone.

mod building;
mod echo;
mod memory;
mod registry;
