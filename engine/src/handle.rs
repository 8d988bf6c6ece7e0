//! Changes a running rack from another thread.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use ringbuf::traits::{Consumer, Observer, Producer, Split};
use ringbuf::{HeapProd, HeapRb};

use crate::inbox::{Change, Command, Inbox};
use crate::{Panel, Rack};

const QUEUE_LENGTH: usize = 1024;

/// Sets the parameters and bypass of labelled stages while their rack runs on another thread.
///
/// A change starts to glide at the rack's next call. Labels and names ignore case.
pub struct Handle {
    commands: HeapProd<Command>,
    groups: Arc<[Vec<usize>]>,
    labels: HashMap<String, usize>,
    panels: Arc<[Panel]>,
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle")
            .field("labels", &self.labels)
            .finish_non_exhaustive()
    }
}

/// Why a [`Handle`] refused a change.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum HandleError {
    /// No stage has that label.
    UnknownLabel,
    /// The stage has no parameter of that name that can change while it runs.
    UnknownParam,
    /// The value is outside the parameter's range.
    OutOfRange {
        /// The least value allowed.
        min: f64,
        /// The greatest value allowed.
        max: f64,
    },
    /// The rack has not run since the last 1,024 changes.
    Full,
}

impl fmt::Display for HandleError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownLabel => f.write_str("no stage has that label"),
            Self::UnknownParam => f.write_str("the stage has no such live parameter"),
            Self::OutOfRange { min, max } => write!(f, "the value must be from {min} to {max}"),
            Self::Full => f.write_str("the rack is not taking changes; is it running?"),
        }
    }
}

impl std::error::Error for HandleError {}

impl Handle {
    /// Sets a parameter, in its own unit, on every stage with this label.
    pub fn set(&mut self, label: &str, param: &str, value: f64) -> Result<(), HandleError> {
        let group = self.group(label)?;
        let mut panels = self.groups[group].iter().map(|&stage| &self.panels[stage]);
        let param = panels
            .find_map(|panel| Some(&panel.params[panel.find(param)?]))
            .ok_or(HandleError::UnknownParam)?;
        if !(param.min..=param.max).contains(&value) {
            return Err(HandleError::OutOfRange {
                min: param.min,
                max: param.max,
            });
        }
        self.send(group, Change::Set(param.name, value))
    }

    /// Switches the bypass of every stage with this label.
    pub fn bypass(&mut self, label: &str, bypassed: bool) -> Result<(), HandleError> {
        self.send(self.group(label)?, Change::Bypass(bypassed))
    }

    fn group(&self, label: &str) -> Result<usize, HandleError> {
        self.labels
            .get(&label.to_lowercase())
            .copied()
            .ok_or(HandleError::UnknownLabel)
    }

    fn send(&mut self, group: usize, change: Change) -> Result<(), HandleError> {
        self.commands
            .try_push(Command { group, change })
            .map_err(|_| HandleError::Full)
    }
}

impl Rack {
    /// A handle to this rack. It replaces any earlier one.
    pub fn handle(&mut self) -> Handle {
        let (mut labels, mut groups) = (HashMap::new(), Vec::new());
        for (stage, panel) in self.panels.iter().enumerate() {
            if let Some(label) = &panel.label {
                let group = *labels.entry(label.to_lowercase()).or_insert(groups.len());
                groups.resize_with(groups.len().max(group + 1), Vec::new);
                groups[group].push(stage);
            }
        }
        let groups: Arc<[Vec<usize>]> = groups.into();
        let (commands, received) = HeapRb::new(QUEUE_LENGTH).split();
        self.inbox = Some(Inbox {
            commands: received,
            groups: groups.clone(),
        });
        Handle {
            commands,
            groups,
            labels,
            panels: self.panels.clone(),
        }
    }

    #[inline]
    pub(crate) fn read_inbox(&mut self) {
        if self
            .inbox
            .as_ref()
            .is_some_and(|inbox| !inbox.commands.is_empty())
        {
            self.apply_commands();
        }
    }

    #[inline(never)]
    fn apply_commands(&mut self) {
        let Some(mut inbox) = self.inbox.take() else {
            return;
        };
        // The bound keeps a busy sender from holding the audio thread here.
        for Command { group, change } in inbox.commands.pop_iter().take(QUEUE_LENGTH) {
            for &stage in &inbox.groups[group] {
                match change {
                    Change::Bypass(bypassed) => self.bypass(stage, bypassed),
                    Change::Set(name, value) => {
                        if let Some(param) = self.panels[stage].find(name) {
                            self.set(stage, param, value);
                        }
                    }
                }
            }
        }
        self.inbox = Some(inbox);
    }
}
