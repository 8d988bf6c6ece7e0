//! A rack as data.

use std::ops::Range;

use baton_engine::{Format, Rack, RackBuilder};

use super::{Item, Problem, limits, planner};
use crate::SimdLevel;
use crate::catalog::containers::crossfade::CROSSFADE;

/// A rack's stages in order, each container before its contents.
///
/// Item `n` becomes [panel](Rack::panels) `n` of the rack that [`build`](Self::build) makes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Description {
    items: Vec<Item>,
    /// For each item, the index after its last descendant. `None` while it is open.
    ends: Vec<Option<usize>>,
    open: Vec<usize>,
}

/// Choices about how a rack is built. None changes what it sounds like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// Whether adjacent filters share one vectorised coroutine. On by default.
    pub fuse: bool,
    /// Which instructions the kernels use. By default, the best that the CPU has.
    pub simd: SimdLevel,
    /// Whether every delay reserves room to be lengthened while it runs. A labelled one always does.
    pub live: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            fuse: true,
            simd: SimdLevel::best(),
            live: false,
        }
    }
}

/// What building a description found out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// Things that may not do what was meant.
    pub warnings: Vec<Problem>,
    /// The memory that the effects keep on the heap. [`Rack::engine_bytes`] is the rest.
    pub effect_bytes: u64,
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

    /// Builds a rack for input of this format.
    pub fn build(&self, format: Format, options: &Options) -> Result<(Rack, Report), Problem> {
        let Format {
            rate,
            channels,
            block,
            ..
        } = format;
        if !limits::RATES.contains(&rate) {
            return Err(Problem::new(format!(
                "a rack runs at 8000 to 768000 Hz, not {rate} Hz; resample the audio first"
            )));
        }
        if !(1..=limits::CHANNELS).contains(&channels) {
            return Err(Problem::new(format!(
                "a rack takes 1 to {} channels, not {channels}",
                limits::CHANNELS
            )));
        }
        if !(1..=limits::BLOCK).contains(&block) {
            return Err(Problem::new(format!(
                "a block holds 1 to {} frames, not {block}",
                limits::BLOCK
            )));
        }
        let mut builder = Rack::builder(format);
        let report = self.append_to(&mut builder, options)?;
        Ok((builder.build(), report))
    }

    /// Adds its stages to a rack that may also have stages of your own. After an error the builder
    /// is of no further use.
    pub fn append_to(
        &self,
        builder: &mut RackBuilder,
        options: &Options,
    ) -> Result<Report, Problem> {
        planner::plan(self, builder, options)
    }
}
