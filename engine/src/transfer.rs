//! The hand-off: how a coroutine and the trampoline trade the block.
//!
//! The trampoline lends an [`Exchange`] to one poll through the data pointer of the poll's `Waker`,
//! which wakes nothing. All the `unsafe` that this takes is in this file.

use std::any::Any;
use std::cell::UnsafeCell;
use std::future::poll_fn;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Poll, RawWaker, RawWakerVTable, Waker};

use crate::{Block, Controls, Effect, Error, State};

/// Who runs next.
#[derive(Clone, Copy)]
pub(crate) enum Successor {
    /// The next stage of the chain, or whoever the chain returns to.
    Next,
    /// The first stage of one of the container's branches.
    Branch(u32),
}

/// What the rack owns on a coroutine's behalf.
pub(crate) struct Belongings {
    pub(crate) work: Work,
    pub(crate) controls: Controls,
}

pub(crate) enum Work {
    Effect(Box<dyn Effect>),
    State(Box<dyn State>),
}

/// Tells one port from every other in the process.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Ticket(NonZeroU64);

/// What a coroutine may touch during one poll.
struct Exchange<'a> {
    block: Option<Block>,
    successor: Option<Successor>,
    belongings: &'a mut Belongings,
}

/// An exchange, and the port that it is meant for.
struct Loan<'a> {
    ticket: Option<Ticket>,
    exchange: UnsafeCell<Exchange<'a>>,
}

/// A clone has a null pointer and another table, so the exchange cannot outlive its poll.
static LENDING: RawWakerVTable = RawWakerVTable::new(
    |_| RawWaker::new(std::ptr::null(), Waker::noop().vtable()),
    |_| {},
    |_| {},
    |_| {},
);

/// Calls `poll` with a context through which the ticket's port reaches the block and belongings.
/// Gives the hand-off that the port made, if `poll` says that the coroutine then suspended.
#[inline(always)]
pub(crate) fn lend(
    ticket: Option<Ticket>,
    block: Block,
    belongings: &mut Belongings,
    poll: impl FnOnce(&mut Context<'_>) -> bool,
) -> Option<(Block, Successor)> {
    let loan = Loan {
        ticket,
        exchange: UnsafeCell::new(Exchange {
            block: Some(block),
            successor: None,
            belongings,
        }),
    };
    // SAFETY: none of the table's functions touches the pointer.
    let waker = ManuallyDrop::new(unsafe { Waker::new((&raw const loan).cast(), &LENDING) });
    let suspended = poll(&mut Context::from_waker(&waker));
    let Exchange {
        block, successor, ..
    } = loan.exchange.into_inner();
    block.zip(successor).filter(|_| suspended)
}

/// A port, borrowed for as long as one of its futures lives.
struct Claim<'a>(Ticket, PhantomData<&'a mut ()>);

impl Claim<'_> {
    /// Shows `work` the exchange, if this poll's is meant for this port.
    #[inline(always)]
    fn visit<R>(
        &mut self,
        context: &Context<'_>,
        work: impl FnOnce(&mut Exchange<'_>) -> Poll<R>,
    ) -> Poll<R> {
        let waker = context.waker();
        if !std::ptr::eq(waker.vtable(), &LENDING) {
            return Poll::Pending;
        }
        // SAFETY: only `lend` makes a waker with this table, and its loan outlives the poll.
        let loan = unsafe { &*waker.data().cast::<Loan<'_>>() };
        if loan.ticket != Some(self.0) {
            return Poll::Pending;
        }
        // SAFETY: one port holds this ticket and it is borrowed mutably, so this access is unique.
        work(unsafe { &mut *loan.exchange.get() })
    }
}

/// A coroutine's connection to its rack. `S` is the stage's [`State`].
///
/// A coroutine awaits nothing but its port. The block is gone after a hand-off:
///
/// ```compile_fail,E0382
/// # use baton_engine::{Port, Stage};
/// Stage::coroutine((), |mut port: Port| async move {
///     let block = port.receive().await;
///     let next = port.pass(block).await;
///     let _ = block.frames(); // error: the block has moved on
///     Ok(next)
/// });
/// ```
pub struct Port<S = ()> {
    ticket: Ticket,
    state: PhantomData<fn() -> S>,
}

impl<S: 'static> Port<S> {
    pub(crate) fn new() -> (Self, Ticket) {
        static ISSUED: AtomicU64 = AtomicU64::new(0);
        let ticket = Ticket(NonZeroU64::MIN.saturating_add(ISSUED.fetch_add(1, Ordering::Relaxed)));
        (
            Self {
                ticket,
                state: PhantomData,
            },
            ticket,
        )
    }

    /// Takes the first block. Later blocks come from [`pass`](Self::pass).
    pub fn receive(&mut self) -> impl Future<Output = Block> {
        self.transfer(None, Successor::Next)
    }

    /// Hands block and control to the next stage, and resumes with the stream's next block.
    #[inline]
    pub fn pass(&mut self, block: Block) -> impl Future<Output = Block> {
        self.transfer(Some(block), Successor::Next)
    }

    /// Hands block and control to one of this container's branches, and resumes when the branch's
    /// last stage hands them back.
    #[inline]
    pub fn branch(&mut self, index: usize, block: Block) -> impl Future<Output = Block> {
        self.transfer(
            Some(block),
            Successor::Branch(index.try_into().unwrap_or(u32::MAX)),
        )
    }

    /// Borrows the stage's state and parameters. It does not suspend.
    #[inline]
    pub fn with<R>(
        &mut self,
        work: impl FnOnce(&mut S, &Controls) -> R,
    ) -> impl Future<Output = R> {
        let mut work = Some(work);
        let mut claim = self.claim();
        poll_fn(move |context| {
            claim.visit(context, |exchange| {
                let Belongings {
                    work: Work::State(state),
                    controls,
                } = exchange.belongings
                else {
                    return Poll::Pending;
                };
                match ((&mut **state as &mut dyn Any).downcast_mut(), work.take()) {
                    (Some(state), Some(work)) => Poll::Ready(work(state, controls)),
                    _ => Poll::Pending,
                }
            })
        })
    }

    /// Runs the stage's [`Effect`] over the block. It does not suspend.
    #[inline]
    pub(crate) fn apply_effect(
        &mut self,
        block: &mut Block,
    ) -> impl Future<Output = Result<(), Error>> {
        let mut claim = self.claim();
        poll_fn(move |context| {
            claim.visit(context, |exchange| match exchange.belongings {
                Belongings {
                    work: Work::Effect(effect),
                    controls,
                } => Poll::Ready(controls.drive(&mut **effect, block)),
                _ => Poll::Pending,
            })
        })
    }

    #[inline]
    fn transfer(
        &mut self,
        mut outgoing: Option<Block>,
        successor: Successor,
    ) -> impl Future<Output = Block> {
        let mut claim = self.claim();
        poll_fn(move |context| {
            claim.visit(context, |exchange| match outgoing.take() {
                Some(block) => {
                    (exchange.block, exchange.successor) = (Some(block), Some(successor));
                    Poll::Pending
                }
                None if exchange.successor.is_some() => Poll::Pending,
                None => exchange.block.take().map_or(Poll::Pending, Poll::Ready),
            })
        })
    }

    #[inline(always)]
    fn claim(&mut self) -> Claim<'_> {
        Claim(self.ticket, PhantomData)
    }
}
