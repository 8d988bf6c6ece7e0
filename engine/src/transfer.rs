//! The hand-off: how a coroutine and the trampoline trade the block.
//!
//! The trampoline lends an [`Exchange`] to one poll through the data pointer of the poll's `Waker`,
//! which wakes nothing. All the `unsafe` that this takes is in this file.

use std::any::Any;
use std::cell::UnsafeCell;
use std::hint::cold_path;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::pin::Pin;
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
pub(crate) struct StageMemory {
    pub(crate) work: Work,
    pub(crate) controls: Controls,
}

pub(crate) enum Work {
    Effect(Box<dyn Effect>),
    State(Box<dyn State>),
}

/// Tells one port from every other in the process.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct PortId(u64);

impl PortId {
    /// The id of no port.
    pub(crate) const NONE: Self = Self(0);
}

/// What a coroutine may touch during one poll.
struct Exchange<'a> {
    block: &'a mut Option<Block>,
    successor: Option<Successor>,
    memory: &'a mut StageMemory,
}

impl Exchange<'_> {
    /// Takes the outgoing block if there is one. Otherwise gives out this poll's block.
    #[inline(always)]
    fn trade(&mut self, outgoing: &mut Option<Block>, successor: Successor) -> Poll<Block> {
        match outgoing.take() {
            Some(block) => {
                (*self.block, self.successor) = (Some(block), Some(successor));
                Poll::Pending
            }
            None if self.successor.is_some() => Poll::Pending,
            None => self.block.take().map_or(Poll::Pending, Poll::Ready),
        }
    }
}

/// An exchange, and the port that it is meant for.
struct Loan<'a> {
    id: PortId,
    exchange: UnsafeCell<Exchange<'a>>,
}

/// A clone has a null pointer and another table, so the exchange cannot outlive its poll.
static LENDING: RawWakerVTable = RawWakerVTable::new(
    |_| RawWaker::new(std::ptr::null(), Waker::noop().vtable()),
    |_| {},
    |_| {},
    |_| {},
);

/// Calls `poll` with a context through which the port with this id reaches the block and memory.
/// Gives the successor that the port named, if `poll` says that the coroutine then suspended.
#[inline(always)]
pub(crate) fn lend(
    id: PortId,
    block: &mut Option<Block>,
    memory: &mut StageMemory,
    poll: impl FnOnce(&mut Context<'_>) -> bool,
) -> Option<Successor> {
    let loan = Loan {
        id,
        exchange: UnsafeCell::new(Exchange {
            block,
            successor: None,
            memory,
        }),
    };
    // SAFETY: none of the table's functions touches the pointer.
    let waker = ManuallyDrop::new(unsafe { Waker::new((&raw const loan).cast(), &LENDING) });
    let suspended = poll(&mut Context::from_waker(&waker));
    loan.exchange.into_inner().successor.filter(|_| suspended)
}

/// Shows `work` each poll's exchange, if it is meant for this port, until `work` is ready.
struct Access<'a, F> {
    id: PortId,
    work: F,
    /// The port stays borrowed for as long as the future lives, unless it was given up for it.
    port: PhantomData<&'a mut ()>,
}

impl<R, F: FnMut(&mut Exchange<'_>) -> Poll<R>> Access<'_, F> {
    #[inline(always)]
    fn new(id: PortId, work: F) -> Self {
        let port = PhantomData;
        Self { id, work, port }
    }
}

impl<F> Unpin for Access<'_, F> {}

impl<R, F: FnMut(&mut Exchange<'_>) -> Poll<R>> Future for Access<'_, F> {
    type Output = R;

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<R> {
        let waker = context.waker();
        if !std::ptr::eq(waker.vtable(), &LENDING) {
            cold_path();
            return Poll::Pending;
        }
        // SAFETY: only `lend` makes a waker with this table, and its loan outlives the poll.
        let loan = unsafe { &*waker.data().cast::<Loan<'_>>() };
        if loan.id != self.id {
            cold_path();
            return Poll::Pending;
        }
        // SAFETY: one port has this id, and it is borrowed mutably or gone, so this access is unique.
        (self.work)(unsafe { &mut *loan.exchange.get() })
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
    id: PortId,
    state: PhantomData<fn() -> S>,
}

impl<S: 'static> Port<S> {
    pub(crate) fn new() -> (Self, PortId) {
        static ISSUED: AtomicU64 = AtomicU64::new(PortId::NONE.0 + 1);
        let id = PortId(ISSUED.fetch_add(1, Ordering::Relaxed));
        (
            Self {
                id,
                state: PhantomData,
            },
            id,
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
        self.access(move |exchange| {
            let StageMemory {
                work: Work::State(state),
                controls,
            } = exchange.memory
            else {
                return Poll::Pending;
            };
            match ((&mut **state as &mut dyn Any).downcast_mut(), work.take()) {
                (Some(state), Some(work)) => Poll::Ready(work(state, controls)),
                _ => Poll::Pending,
            }
        })
    }

    /// The life of every plain [`Effect`]: process the block, and pass it on. It has one state, so
    /// written out it spares each hop a jump, and the block its trips in and out of the frame.
    pub(crate) fn run_effect(self) -> impl Future<Output = Result<Block, Error>> {
        Access::new(
            self.id,
            #[inline(always)]
            |exchange| {
                let StageMemory { work, controls } = exchange.memory;
                if let (Some(block), Work::Effect(effect)) = (&mut exchange.block, work) {
                    controls.drive(&mut **effect, block)?;
                    exchange.successor = Some(Successor::Next);
                }
                Poll::Pending
            },
        )
    }

    #[inline]
    fn transfer(
        &mut self,
        mut outgoing: Option<Block>,
        successor: Successor,
    ) -> impl Future<Output = Block> {
        self.access(move |exchange| exchange.trade(&mut outgoing, successor))
    }

    #[inline(always)]
    fn access<R, F: FnMut(&mut Exchange<'_>) -> Poll<R>>(&mut self, work: F) -> Access<'_, F> {
        Access::new(self.id, work)
    }
}
