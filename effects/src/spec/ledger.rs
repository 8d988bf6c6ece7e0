//! What the stages of one rack have in common while it is built.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use super::clip::Clip;
use super::problem::Problem;

#[derive(Default)]
pub(crate) struct Ledger {
    pub(crate) warnings: Vec<Problem>,
    /// Whether one stage listens to another, so that the rack cannot be split between threads.
    pub(crate) keep_whole: bool,
    /// One value of each type that the effects have asked for.
    pub(super) shared: HashMap<TypeId, Box<dyn Any>>,
    /// Audio by its address and the rate that it is wanted at, since copies of a stage share it.
    pub(super) clips: HashMap<(usize, u32), Arc<Clip>>,
    /// The bounds of each list of breakpoints, by its address, for the same reason.
    pub(super) bounds: RefCell<HashMap<usize, (f64, f64)>>,
}
