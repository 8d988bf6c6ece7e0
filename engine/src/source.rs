//! Generators: coroutines that yield blocks to their caller.

use std::sync::Arc;

use crate::block::ReturnSlot;
use crate::coroutine::{Coroutine, Exit};
use crate::float_mode::FlushDenormals;
use crate::transfer::{StageMemory, Work};
use crate::{Block, Cause, Controls, Error, Format, Port, State};

/// A generator's connection to its caller. `S` is the generator's [`State`].
pub struct Outlet<S = ()>(Port<S>);

impl<S: 'static> Outlet<S> {
    /// Takes the first block to fill. It has the length that the caller wants, and stale samples.
    pub fn receive(&mut self) -> impl Future<Output = Block> {
        self.0.receive()
    }

    /// Yields a block to the caller, and resumes with the next one to fill.
    /// [`Block::set_span`] shortens the last block of a stream.
    pub fn emit(&mut self, block: Block) -> impl Future<Output = Block> {
        self.0.pass(block)
    }

    /// Borrows the generator's state. It does not suspend.
    pub fn with<R>(&mut self, work: impl FnOnce(&mut S) -> R) -> impl Future<Output = R> {
        self.0.with(|state, _| work(state))
    }
}

/// A stream of audio, written as an `async` block that yields it block by block.
///
/// The stream ends when the coroutine returns the block that it was last given, unfilled.
///
/// ```
/// use baton_engine::{Format, Outlet, Source};
///
/// let mut steps = Source::new(Format::new(48_000, 1), (), |mut outlet: Outlet| async move {
///     let mut block = outlet.receive().await;
///     for level in [0.25, 0.5] {
///         block.channel_mut(0).fill(level);
///         block = outlet.emit(block).await;
///     }
///     Ok(block)
/// });
/// assert_eq!(steps.pull(2)?.unwrap().channel(0), [0.25, 0.25]);
/// assert_eq!(steps.pull(1)?.unwrap().channel(0), [0.5]);
/// assert!(steps.pull(1)?.is_none());
/// # Ok::<(), baton_engine::Cause>(())
/// ```
pub struct Source {
    coroutine: Coroutine,
    memory: StageMemory,
    format: Format,
    position: u64,
    /// `None` once the stream has ended.
    block: Option<Block>,
    /// Takes the block in when the stream ends, so that nothing is freed then.
    _return_slot: Arc<ReturnSlot>,
}

impl Source {
    /// A generator of audio in this format. As with a [stage](crate::Stage::coroutine), anything
    /// on the heap belongs in `state`.
    pub fn new<S, B, F>(format: Format, state: S, body: B) -> Self
    where
        S: State,
        B: Fn(Outlet<S>) -> F + Send + 'static,
        F: Future<Output = Result<Block, Error>> + Send + 'static,
    {
        let mut coroutine = Coroutine::new(move |port| body(Outlet(port)));
        coroutine.start();
        let controls = Controls::new(std::iter::empty(), format, 0);
        let return_slot = ReturnSlot::new(format.channels, format.block);
        let memory = StageMemory {
            work: Work::State(Box::new(state)),
            controls,
        };
        Self {
            coroutine,
            memory,
            format,
            position: 0,
            block: return_slot.take(),
            _return_slot: return_slot,
        }
    }

    /// The format that it yields.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The next block, of 1 to `frames` frames, or `None` once the stream has ended. A failure also
    /// ends it. *Audio thread.*
    pub fn pull(&mut self, frames: usize) -> Result<Option<&Block>, Cause> {
        let Some(mut block) = self.block.take() else {
            return Ok(None);
        };
        block.set_span(self.position, frames.clamp(1, self.format.block));
        block.set_channel_count(self.format.channels);
        let _mode = FlushDenormals::new();
        let mut slot = Some(block);
        let yielded = self.coroutine.resume(&mut slot, &mut self.memory);
        if let Some((block, _)) = slot.zip(yielded) {
            self.position += block.frames() as u64;
            return Ok(Some(self.block.insert(block)));
        }
        match self.coroutine.exit() {
            Exit::Finished(_) => Ok(None),
            Exit::Failed(cause) => Err(cause),
        }
    }
}
