//! A stage's state machine, and how it is started and resumed.

use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::transfer::{Belongings, Exchange, Successor, Ticket};
use crate::{Block, Cause, Error, Port};

/// How one resumption ended.
pub(crate) enum Step {
    Transferred(Block, Successor),
    Finished(Block),
    /// The block, if the stage let go of it, has gone home.
    Failed(Cause),
}

/// An `async` block with the means to start it again in the same memory.
pub(crate) struct Coroutine {
    frame: Pin<Box<dyn Frame>>,
    ticket: Option<Ticket>,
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
                state: PhantomData,
            }),
            ticket: None,
        }
    }

    pub(crate) fn start(&mut self) {
        self.ticket = Some(self.frame.as_mut().start());
    }

    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&*self.frame)
    }

    #[inline]
    pub(crate) fn resume(&mut self, block: Block, belongings: &mut Belongings) -> Step {
        let mut exchange = Exchange::new(block, belongings);
        let frame = self.frame.as_mut();
        let polled = exchange.lend(self.ticket, |context| {
            catch_unwind(AssertUnwindSafe(|| frame.poll(context)))
        });
        match (polled, exchange.block, exchange.successor) {
            (Ok(Poll::Pending), Some(block), Some(successor)) => {
                Step::Transferred(block, successor)
            }
            (polled, ..) => self.end(polled),
        }
    }

    #[cold]
    fn end(&mut self, polled: std::thread::Result<Poll<Result<Block, Error>>>) -> Step {
        // A coroutine that is stuck elsewhere may hold the block; dropping it sends the block home.
        let stopped = catch_unwind(AssertUnwindSafe(|| self.frame.as_mut().stop()));
        match stopped.and(polled) {
            Ok(Poll::Ready(Ok(block))) => Step::Finished(block),
            Ok(Poll::Ready(Err(error))) => Step::Failed(Cause::Error(error)),
            Ok(Poll::Pending) => {
                Step::Failed(Cause::Error(Error::new("it suspended without a hand-off")))
            }
            Err(payload) => Step::Failed(Cause::panic(payload)),
        }
    }
}

trait Frame: Send {
    fn start(self: Pin<&mut Self>) -> Ticket;
    fn stop(self: Pin<&mut Self>);
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<Block, Error>>;
}

pin_project_lite::pin_project! {
    struct Restartable<S, B, F> {
        body: B,
        #[pin]
        future: Option<F>,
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

    fn stop(self: Pin<&mut Self>) {
        self.project().future.set(None);
    }

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<Block, Error>> {
        self.project()
            .future
            .as_pin_mut()
            .map_or(Poll::Pending, |future| future.poll(context))
    }
}
