//! A stage's state machine, and how it is started and resumed.

use std::hint::cold_path;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::transfer::{Belongings, Successor, Ticket, lend};
use crate::{Block, Cause, Error, Port};

/// How a coroutine came to its end.
pub(crate) enum Ending {
    Finished(Block),
    /// The block, if the stage let go of it, has gone home.
    Failed(Cause),
}

/// An `async` block with the means to start it again in the same memory.
pub(crate) struct Coroutine {
    frame: Pin<Box<dyn Frame>>,
    ticket: Ticket,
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
                ending: None,
                state: PhantomData,
            }),
            ticket: Ticket::VOID,
        }
    }

    pub(crate) fn start(&mut self) {
        self.ticket = self.frame.as_mut().start();
    }

    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&*self.frame)
    }

    /// Runs the coroutine to its next hand-off. `None` means that it has [ended](Self::ending).
    #[inline(always)]
    pub(crate) fn resume(
        &mut self,
        block: &mut Option<Block>,
        belongings: &mut Belongings,
    ) -> Option<Successor> {
        lend(self.ticket, block, belongings, |context| {
            self.frame.as_mut().poll(context)
        })
    }

    /// Stops the coroutine, and says why it made no hand-off.
    #[cold]
    pub(crate) fn ending(&mut self) -> Ending {
        match catch_unwind(AssertUnwindSafe(|| self.frame.as_mut().stop())) {
            Ok(Some(ending)) => ending,
            Ok(None) => Ending::Failed(Cause::Error(Error::new("it suspended without a hand-off"))),
            Err(payload) => Ending::Failed(Cause::panic(payload)),
        }
    }
}

/// The ending waits in the frame, so that an ordinary hop returns only a flag.
trait Frame: Send {
    fn start(self: Pin<&mut Self>) -> Ticket;
    /// Says whether it suspended.
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> bool;
    /// Drops the future, which sends home any block that it still holds.
    fn stop(self: Pin<&mut Self>) -> Option<Ending>;
}

pin_project_lite::pin_project! {
    struct Restartable<S, B, F> {
        body: B,
        #[pin]
        future: Option<F>,
        ending: Option<Ending>,
        state: PhantomData<fn() -> S>,
    }
}

impl<S, B, F> Frame for Restartable<S, B, F>
where
    S: 'static,
    B: Fn(Port<S>) -> F + Send,
    F: Future<Output = Result<Block, Error>> + Send,
{
    fn start(self: Pin<&mut Self>) -> Ticket {
        let mut this = self.project();
        let (port, ticket) = Port::new();
        this.future.set(Some((this.body)(port)));
        ticket
    }

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> bool {
        let this = self.project();
        let Some(future) = this.future.as_pin_mut() else {
            cold_path();
            return false;
        };
        *this.ending = Some(
            match catch_unwind(AssertUnwindSafe(|| future.poll(context))) {
                Ok(Poll::Pending) => return true,
                Ok(Poll::Ready(Ok(block))) => Ending::Finished(block),
                Ok(Poll::Ready(Err(error))) => Ending::Failed(Cause::Error(error)),
                Err(payload) => Ending::Failed(Cause::panic(payload)),
            },
        );
        cold_path();
        false
    }

    fn stop(self: Pin<&mut Self>) -> Option<Ending> {
        let mut this = self.project();
        let ending = this.ending.take();
        this.future.set(None);
        ending
    }
}
