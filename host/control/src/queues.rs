//! The two queues between a controller and its processor.

use std::collections::BTreeMap;

use baton_engine::Fault;
use ringbuf::traits::{Consumer, Observer, Producer, Split};
use ringbuf::{HeapCons, HeapProd, HeapRb};

use crate::guard::Guard;
use crate::reload::{Change, ChangingRack, Control, Setting};

const QUEUE_LENGTH: usize = 1024;
/// Reloads that may be on their way at once. Each holds two racks.
const MOST_CHANGES: usize = 8;

enum Command {
    Set(Setting),
    Change(Change),
}

enum Notice {
    /// It is here to be dropped.
    Retired(Change),
    Fault(Fault),
    GuardFault(Fault),
}

pub(crate) fn connect() -> (ControllerEnd, ProcessorEnd) {
    let (command_sender, commands) = HeapRb::new(QUEUE_LENGTH).split();
    let (notices, notice_receiver) = HeapRb::new(QUEUE_LENGTH).split();
    let controller = ControllerEnd {
        commands: command_sender,
        notices: notice_receiver,
        waiting: BTreeMap::new(),
        changes: 0,
        fades: 0,
        guard_fault: None,
    };
    (controller, ProcessorEnd { commands, notices })
}

pub(crate) struct ControllerEnd {
    commands: HeapProd<Command>,
    notices: HeapCons<Notice>,
    /// Settings for which there was no room. Only a control's latest waits, however fast they come.
    waiting: BTreeMap<(usize, Control), Setting>,
    /// Changes that have been sent and have not come back, and how many of those are fades.
    changes: usize,
    fades: usize,
    pub(crate) guard_fault: Option<Fault>,
}

impl ControllerEnd {
    /// Whether the processor still exists.
    pub(crate) fn is_open(&self) -> bool {
        self.commands.read_is_held()
    }

    /// `can_overtake` says that a change need not wait for the latest fade.
    pub(crate) fn is_busy(&self, can_overtake: bool) -> bool {
        self.changes > usize::from(can_overtake && self.fades > 0) || !self.has_room_for_a_change()
    }

    pub(crate) fn has_news(&self) -> bool {
        self.is_open() && (self.changes > 0 || !self.commands.is_empty())
    }

    /// Settings that wait are numbered for the present rack, so they must go first.
    pub(crate) fn has_room_for_a_change(&self) -> bool {
        self.changes < MOST_CHANGES && self.waiting.is_empty() && !self.commands.is_full()
    }

    pub(crate) fn change(&mut self, change: Change) {
        self.fades += usize::from(matches!(change, Change::Fade(_)));
        let is_sent = self.commands.try_push(Command::Change(change)).is_ok();
        assert!(is_sent, "there is room for a change");
        self.changes += 1;
    }

    pub(crate) fn set(&mut self, setting: Setting) {
        self.waiting
            .insert((setting.stage, setting.control), setting);
        self.send_waiting();
    }

    fn send_waiting(&mut self) {
        while !self.commands.is_full()
            && let Some((_, setting)) = self.waiting.pop_first()
        {
            let _ = (self.commands).try_push(Command::Set(setting));
        }
    }

    /// Sends what waits, and drops what has come back. Gives each fault, and whether it is of the
    /// latest rack.
    pub(crate) fn exchange(&mut self, mut report: impl FnMut(Fault, bool)) {
        self.send_waiting();
        for notice in self.notices.pop_iter() {
            match notice {
                Notice::Retired(change) => {
                    self.changes -= 1;
                    self.fades -= usize::from(matches!(change, Change::Fade(_)));
                }
                Notice::Fault(fault) => report(fault, self.fades == 0),
                Notice::GuardFault(fault) => self.guard_fault = Some(fault),
            }
        }
    }
}

/// *Audio thread.*
pub(crate) struct ProcessorEnd {
    commands: HeapCons<Command>,
    notices: HeapProd<Notice>,
}

impl ProcessorEnd {
    pub(crate) fn has_commands(&self) -> bool {
        !self.commands.is_empty()
    }

    pub(crate) fn has_notices(&self) -> bool {
        !self.notices.is_empty()
    }

    /// Carries out every reload at once, and forgets all past audio.
    pub(crate) fn restart(&mut self, rack: &mut ChangingRack) {
        rack.is_idle = true;
        for _ in 0..=MOST_CHANGES {
            self.obey(rack);
            self.retire(rack.advance());
        }
        rack.wake();
    }

    /// Carries out the commands that have come, as far as a change that must wait for another.
    pub(crate) fn obey(&mut self, rack: &mut ChangingRack) {
        // The bound keeps a busy sender from holding the audio thread here.
        for _ in 0..QUEUE_LENGTH {
            if matches!(self.commands.try_peek(), Some(Command::Change(next)) if !rack.admits(next))
            {
                return;
            }
            match self.commands.try_pop() {
                Some(Command::Set(setting)) => rack.set(setting),
                Some(Command::Change(change)) => self.retire(rack.begin(change)),
                None => return,
            }
        }
    }

    fn retire(&mut self, change: Option<Change>) {
        if let Some(change) = change {
            // Faults leave room for it, but a leak would be better than freeing here.
            std::mem::forget(self.notices.try_push(Notice::Retired(change)));
        }
    }

    /// Hands back a change that is done, and reports faults.
    pub(crate) fn report(&mut self, rack: &mut ChangingRack, guard: Option<&mut Guard>) {
        self.retire(rack.advance());
        if self.notices.vacant_len() > MOST_CHANGES
            && let Some(fault) = guard.and_then(Guard::take_fault)
        {
            let _ = self.notices.try_push(Notice::GuardFault(fault));
        }
        while self.notices.vacant_len() > MOST_CHANGES
            && let Some(fault) = rack.take_fault()
        {
            let _ = self.notices.try_push(Notice::Fault(fault));
        }
    }
}
