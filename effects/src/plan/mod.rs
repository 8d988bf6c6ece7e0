//! From a description of a rack to a checked, sized and fused one.

mod bank;
mod description;
mod hiding;
mod item;
mod options;
mod panel;
mod planner;
mod rehearsal;

pub use description::Description;
pub use item::Item;
pub use options::Options;
pub use planner::Report;
