//! A rack as data.

use std::ops::Range;

use super::item::Item;
use crate::catalog::{CROSSFADE, FADE_OUT};
use crate::spec::limits;

/// A rack's stages in order, each container before its contents.
///
/// Item `n` becomes [panel](baton_engine::Rack::panels) `n` of the rack that [`build`](Self::build) makes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Description {
    items: Vec<Item>,
    /// For each item, the index after its last descendant. `None` while it is open.
    ends: Vec<Option<usize>>,
    open: Vec<usize>,
}

impl Description {
    /// An empty rack.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends a stage to the innermost open container, and gives its index.
    pub fn push(&mut self, item: Item) -> usize {
        self.items.push(item);
        self.ends.push(Some(self.items.len()));
        self.items.len() - 1
    }

    /// Appends a container that holds every stage until [`close`](Self::close), and gives its index.
    pub fn open(&mut self, container: Item) -> usize {
        let index = self.push(container);
        self.ends[index] = None;
        self.open.push(index);
        index
    }

    /// Appends a copy of one of `source`'s items, with all that it holds. Panics if there is none.
    pub fn push_copy(&mut self, source: &Self, index: usize) {
        let (first, copied) = (self.items.len(), index..source.contents(index).end);
        self.items.extend_from_slice(&source.items[copied.clone()]);
        self.ends
            .extend(copied.map(|item| Some(first + source.contents(item).end - index)));
    }

    /// Opens a container that fades, without a click, from its first stage to its second as soon as
    /// it runs. From then on only the second is heard, on as many channels as either gives. This is
    /// how a rack is replaced in part while it sounds; the fade takes under 100 ms, plus the second
    /// stage's latency.
    pub fn open_crossfade(&mut self) -> usize {
        self.open(Item::new(&CROSSFADE))
    }

    /// The same for a second stage that takes `wait` seconds to be ready. Setting the container's
    /// first parameter to 1 meanwhile calls the fade off.
    ///
    /// With a `ring`, the first stage must hold a [fade-out](Self::open_fade_out), and is heard for
    /// that many seconds more. Setting the second parameter to 1 cuts that short.
    #[doc(hidden)]
    pub fn open_crossfade_after(&mut self, wait: f64, ring: f64) -> usize {
        let item = Item::new(&CROSSFADE)
            .with("wait", wait)
            .and_then(|item| item.with("ring", ring));
        self.open(item.expect("a time is finite and not negative"))
    }

    /// Opens a container whose stages fade to silence in step with such a crossfade, and that is
    /// called off in the same way.
    #[doc(hidden)]
    pub fn open_fade_out(&mut self, wait: f64) -> usize {
        let item = Item::new(&FADE_OUT).with("wait", wait);
        self.open(item.expect("a wait is finite and not negative"))
    }

    /// Ends the innermost open container, if there is one.
    pub fn close(&mut self) {
        if let Some(index) = self.open.pop() {
            self.ends[index] = Some(self.items.len());
        }
    }

    /// Every stage.
    pub fn items(&self) -> &[Item] {
        &self.items
    }

    /// Whether any stage runs other people's code.
    #[doc(hidden)]
    pub fn has_foreign_code(&self) -> bool {
        self.items.iter().any(|item| item.effect().is_foreign)
    }

    /// One stage, to give it other values. Panics if there is none.
    #[doc(hidden)]
    pub fn item_mut(&mut self, index: usize) -> &mut Item {
        &mut self.items[index]
    }

    /// The indices of everything inside an item, at any depth. Panics if there is no such item.
    pub fn contents(&self, index: usize) -> Range<usize> {
        index + 1..self.ends[index].unwrap_or(self.items.len())
    }

    /// The indices of the items directly inside a container, or with `None` at the top level.
    pub fn children(&self, container: Option<usize>) -> impl Iterator<Item = usize> {
        let Range { start, end } =
            container.map_or(0..self.items.len(), |index| self.contents(index));
        std::iter::successors((start < end).then_some(start), move |&index| {
            Some(self.contents(index).end).filter(|&next| next < end)
        })
    }

    /// The most stages that it may hold, and the deepest that they may nest. One that crossfades
    /// holds the old rack and the new, with a crossfade, two chains and a fade-out for each run that differs.
    pub(super) fn allowance(&self) -> (usize, usize) {
        if self.items.iter().any(|item| *item.effect() == CROSSFADE) {
            (4 * limits::STAGES, limits::NESTING + 3)
        } else {
            (limits::STAGES, limits::NESTING)
        }
    }
}
