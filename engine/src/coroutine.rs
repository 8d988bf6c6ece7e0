//! A stage's state machine, and how it is started and resumed.

use std::hint::cold_path;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::transfer::{PortId, StageMemory, Successor, lend};
use crate::{Block, Cause, Error, Port};

/// How a coroutine came to its end.
pub(crate) enum Exit {
    Finished(Block),
    /// The block, if the stage let go of it, is back in its return slot.
    Failed(Cause),
}

/// An `async` block with the means to start it again in the same memory.
pub(crate) struct Coroutine {
    frame: Pin<Box<dyn Frame>>,
    id: PortId,
}

impl Coroutine {
    /// A coroutine that has yet to be [started](Self::start).
    pub(crate) fn new<S, B, F>(body: B) -> Self
    where
        S: 'static,
        B: Fn(Port<S>) -> F + Send + 'static,
        F: Future<Output = Result<Block, Error>> + Send + 'static,
    {
        Self {
            frame: Box::pin(Restartable {
                body,
                future: None,
                exit: None,
                state: PhantomData,
            }),
            id: PortId::NONE,
        }
    }

    pub(crate) fn start(&mut self) {
        self.id = self.frame.as_mut().start();
    }

    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&*self.frame)
    }

    /// Runs the coroutine to its next hand-off. `None` means that it has [ended](Self::exit).
    #[inline(always)]
    pub(crate) fn resume(
        &mut self,
        block: &mut Option<Block>,
        memory: &mut StageMemory,
    ) -> Option<Successor> {
        lend(self.id, block, memory, |context| {
            self.frame.as_mut().poll(context)
        })
    }

    /// Stops the coroutine, and says why it made no hand-off.
    #[cold]
    pub(crate) fn exit(&mut self) -> Exit {
        match catch_unwind(AssertUnwindSafe(|| self.frame.as_mut().stop())) {
            Ok(Some(exit)) => exit,
            Ok(None) => Exit::Failed(Cause::Error(Error::new("it suspended without a hand-off"))),
            Err(payload) => Exit::Failed(Cause::panic(payload)),
        }
    }
}

/// The exit waits in the frame, so that an ordinary hop returns only a flag.
trait Frame: Send {
    fn start(self: Pin<&mut Self>) -> PortId;
    /// Says whether it suspended.
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> bool;
    /// Drops the future, which returns any block that it still holds.
    fn stop(self: Pin<&mut Self>) -> Option<Exit>;
}

pin_project_lite::pin_project! {
    struct Restartable<S, B, F> {
        body: B,
        #[pin]
        future: Option<F>,
        exit: Option<Exit>,
        state: PhantomData<fn() -> S>,
    }
}

impl<S, B, F> Frame for Restartable<S, B, F>
where
    S: 'static,
    B: Fn(Port<S>) -> F + Send,
    F: Future<Output = Result<Block, Error>> + Send,
{
    fn start(self: Pin<&mut Self>) -> PortId {
        let mut this = self.project();
        let (port, id) = Port::new();
        this.future.set(Some((this.body)(port)));
        id
    }

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> bool {
        let this = self.project();
        let Some(future) = this.future.as_pin_mut() else {
            cold_path();
            return false;
        };
        *this.exit = Some(
            match catch_unwind(AssertUnwindSafe(|| future.poll(context))) {
                Ok(Poll::Pending) => return true,
                Ok(Poll::Ready(Ok(block))) => Exit::Finished(block),
                Ok(Poll::Ready(Err(error))) => Exit::Failed(Cause::Error(error)),
                Err(payload) => Exit::Failed(Cause::panic(payload)),
            },
        );
        cold_path();
        false
    }

    fn stop(self: Pin<&mut Self>) -> Option<Exit> {
        let mut this = self.project();
        let exit = this.exit.take();
        this.future.set(None);
        exit
    }
}
