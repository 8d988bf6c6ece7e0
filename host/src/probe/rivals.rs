//! The other ways to get from one stage to the next, built as well as they can be.
//!
//! They run the very effects that a rack would. None checks for NaN, contains a fault or smooths a
//! parameter, all of which a rack pays for at each hop.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use baton_engine::{Block, Effect, Format};

/// A way to run a chain that is not symmetric transfer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Design {
    /// No coroutines: a loop of dynamic calls.
    PlainLoop,
    /// Each coroutine resumes the next from inside its own frame.
    NestedResume,
    /// Each coroutine posts its successor to a scheduler's queue, which has room reserved.
    CentralQueue,
}

type Task = RefCell<Pin<Box<dyn Future<Output = ()>>>>;

/// What the coroutines of one chain share.
struct Scheduler {
    tasks: RefCell<Vec<Task>>,
    block: Cell<Option<Block>>,
    ready: RefCell<VecDeque<usize>>,
    /// Nesting stops short of this address, so that an overflow is a result and not a crash.
    stack_floor: Cell<usize>,
    overflowed: Cell<bool>,
}

impl Scheduler {
    fn resume(&self, stage: usize) {
        if let Some(task) = self.tasks.borrow().get(stage) {
            let _ = task
                .borrow_mut()
                .as_mut()
                .poll(&mut Context::from_waker(Waker::noop()));
        }
    }
}

/// A chain of effects, run by one [`Design`].
pub struct Rival {
    design: Design,
    effects: Vec<Box<dyn Effect>>,
    scheduler: Rc<Scheduler>,
}

impl Rival {
    /// A chain for blocks of exactly this format.
    pub fn new(design: Design, format: Format, mut effects: Vec<Box<dyn Effect>>) -> Self {
        let scheduler = Rc::new(Scheduler {
            tasks: RefCell::default(),
            block: Cell::new(Some(Block::new(format))),
            ready: RefCell::new(VecDeque::with_capacity(16)),
            stack_floor: Cell::new(0),
            overflowed: Cell::new(false),
        });
        if design != Design::PlainLoop {
            let tasks = effects
                .drain(..)
                .enumerate()
                .map(|(index, effect)| -> Task {
                    RefCell::new(Box::pin(stage(
                        design,
                        effect,
                        index + 1,
                        scheduler.clone(),
                    )))
                });
            scheduler.tasks.replace(tasks.collect());
        }
        Self {
            design,
            effects,
            scheduler,
        }
    }

    /// Runs one block, within `stack_bytes` of stack. `None` means that this was not enough.
    pub fn process<R>(
        &mut self,
        stack_bytes: usize,
        fill: impl FnOnce(&mut Block),
        drain: impl FnOnce(&Block) -> R,
    ) -> Option<R> {
        let scheduler = &*self.scheduler;
        let mut block = scheduler.block.take()?;
        fill(&mut block);
        for effect in &mut self.effects {
            effect.process(&mut block).ok()?;
        }
        scheduler.block.set(Some(block));
        match self.design {
            Design::PlainLoop => {}
            Design::NestedResume => {
                scheduler
                    .stack_floor
                    .set(stack_address().saturating_sub(stack_bytes));
                scheduler.resume(0);
            }
            Design::CentralQueue => {
                let mut next = Some(0);
                while let Some(stage) = next {
                    scheduler.resume(stage);
                    next = scheduler.ready.borrow_mut().pop_front();
                }
            }
        }
        let block = scheduler.block.take()?;
        let result = (!scheduler.overflowed.get()).then(|| drain(&block));
        scheduler.block.set(Some(block));
        result
    }
}

impl Drop for Rival {
    fn drop(&mut self) {
        // The tasks hold the scheduler that holds them.
        self.scheduler.tasks.take();
    }
}

#[inline(always)]
fn stack_address() -> usize {
    let marker = 0u8;
    (&raw const marker).addr()
}

async fn stage(
    design: Design,
    mut effect: Box<dyn Effect>,
    successor: usize,
    scheduler: Rc<Scheduler>,
) {
    while let Some(mut block) = scheduler.block.take() {
        if effect.process(&mut block).is_err() {
            return;
        }
        scheduler.block.set(Some(block));
        if design == Design::CentralQueue {
            scheduler.ready.borrow_mut().push_back(successor);
        } else if stack_address() > scheduler.stack_floor.get() {
            scheduler.resume(successor);
        } else {
            scheduler.overflowed.set(true);
        }
        let mut suspended = false;
        poll_fn(|_| {
            if std::mem::replace(&mut suspended, true) {
                Poll::Ready(())
            } else {
                Poll::Pending
            }
        })
        .await;
    }
}
