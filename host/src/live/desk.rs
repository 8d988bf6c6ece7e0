//! The control thread's side of the rack: what plays, where its knobs are, and what the callback
//! has yet to be told.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

use baton_effects::Options;
use baton_engine::{Fault, Format, Panel, Rack};
use ringbuf::traits::{Consumer, Observer, Producer};

use super::realtime::{Command, Notice, Remote};
use super::remote::control_change;
use crate::language::{Diagnostic, MidiTarget, RackFile};
use crate::reload::{Candidate, Knob, Reloader, Setting};

pub(crate) const INPUT_GAINS_DB: RangeInclusive<f64> = -60.0..=60.0;

/// What the callback has reported.
#[derive(Default)]
pub(super) struct News {
    pub(super) faults: Vec<Fault>,
    pub(super) finished: bool,
}

pub(super) struct Desk {
    file: RackFile,
    options: Options,
    /// Absent until a device has given the rack a format.
    built: Option<(Reloader, Format)>,
    /// The stages with each label, in lower case.
    labels: HashMap<String, Vec<usize>>,
    input_gain_db: f64,
    muted: bool,
    line: Option<Line>,
}

/// The queues to a callback, and what waits for room in them.
struct Line {
    remote: Remote,
    /// Only the latest value for each knob waits, however fast they come.
    settings: BTreeMap<(usize, Knob), f64>,
    levels_changed: bool,
    stopping: bool,
    changing: bool,
}

impl Desk {
    pub(super) fn new(file: RackFile, options: Options, input_gain_db: f64) -> Self {
        Self {
            labels: labels(&file),
            file,
            options,
            built: None,
            input_gain_db,
            muted: false,
            line: None,
        }
    }

    pub(super) fn file(&self) -> &RackFile {
        &self.file
    }

    /// Each stage's panel, with its knobs where they are now.
    pub(super) fn panels(&self) -> &[Panel] {
        self.built
            .as_ref()
            .map_or(&[], |(reloader, _)| reloader.panels())
    }

    pub(super) fn is_faulted(&self, stage: usize) -> bool {
        self.built
            .as_ref()
            .is_some_and(|(reloader, _)| reloader.is_faulted(stage))
    }

    fn candidate(&self, file: &RackFile, format: Format) -> Result<Candidate, Diagnostic> {
        let built = Candidate::build(file.description().clone(), format, self.options);
        built.map_err(|problem| file.explain(&problem))
    }

    /// A rack for a new callback, with the knobs where they were, and its warnings.
    pub(super) fn rack(&mut self, format: Format) -> Result<(Rack, Vec<Diagnostic>), Diagnostic> {
        let candidate = self.candidate(&self.file, format)?;
        let warnings = self.file.warnings(&candidate.report.warnings);
        let (reloader, rack) = match self.built.take() {
            Some((mut reloader, _)) => {
                let rack = reloader.restart(candidate);
                (reloader, rack)
            }
            None => Reloader::start(candidate, self.options),
        };
        self.built = Some((reloader, format));
        Ok((rack, warnings))
    }

    /// Takes the queues to the callback that has the latest [`rack`](Self::rack).
    pub(super) fn connect(&mut self, remote: Remote) {
        self.line = Some(Line {
            remote,
            settings: BTreeMap::new(),
            levels_changed: false,
            stopping: false,
            changing: false,
        });
    }

    pub(super) fn disconnect(&mut self) {
        self.line = None;
    }

    /// Whether the callback has yet to take something in. A reload must wait until it has.
    pub(super) fn is_busy(&self) -> bool {
        self.line.as_ref().is_some_and(|line| {
            line.changing || !line.settings.is_empty() || line.remote.commands.is_full()
        })
    }

    /// Changes to another rack with at most this many outputs, and gives its warnings. It must not
    /// be [busy](Self::is_busy). After an error the old rack plays on.
    pub(super) fn reload(
        &mut self,
        file: RackFile,
        outputs: usize,
    ) -> Result<Vec<Diagnostic>, String> {
        let mut warnings = Vec::new();
        if let Some((_, format)) = self.built {
            let candidate = self
                .candidate(&file, format)
                .map_err(|error| error.to_string())?;
            let channels = candidate.rack.output_format().channels;
            if channels > outputs {
                return Err(format!(
                    "the rack gives {channels} channels, and the output was opened with {outputs}; \
                     start again to use more"
                ));
            }
            warnings = file.warnings(&candidate.report.warnings);
            let (reloader, _) = self.built.as_mut().expect("it was just read");
            let change = reloader
                .reload(candidate)
                .map_err(|problem| problem.message)?;
            if let Some(line) = &mut self.line {
                line.changing = line
                    .remote
                    .commands
                    .try_push(Command::Change(change))
                    .is_ok();
                assert!(line.changing, "a reload waits until the desk is not busy");
            }
        }
        (self.labels, self.file) = (labels(&file), file);
        Ok(warnings)
    }

    /// Moves a knob, within its range.
    pub(super) fn set(&mut self, stage: usize, knob: Knob, value: f64) {
        if let Some((reloader, _)) = &mut self.built {
            reloader.note(Setting { stage, knob, value });
            if let Some(line) = &mut self.line {
                line.settings.insert((stage, knob), value);
            }
        }
    }

    /// Moves a parameter, or `bypass`, on every stage with a label, which is in lower case. A value
    /// out of range is an error, but still takes the knob to its end.
    pub(super) fn set_labelled(
        &mut self,
        label: &str,
        name: &str,
        value: f64,
    ) -> Result<(), String> {
        let stages = self
            .labels
            .get(label)
            .filter(|_| self.built.is_some())
            .cloned();
        let stages = stages.ok_or_else(|| format!("no stage is labelled `{label}`"))?;
        let mut outcome = Ok(());
        for stage in stages {
            let panel = &self.panels()[stage];
            let Some(index) = panel.find(name) else {
                if name != "bypass" {
                    let names: String = panel
                        .params
                        .iter()
                        .map(|p| format!("{}, ", p.name))
                        .collect();
                    return Err(format!(
                        "`{label}` has no live `{name}`; it has {names}bypass"
                    ));
                }
                self.set(stage, Knob::Bypass, f64::from(value >= 0.5));
                continue;
            };
            let (min, max) = (panel.params[index].min, panel.params[index].max);
            if !(min..=max).contains(&value) {
                outcome = Err(format!(
                    "`{label}/{name}` goes from {min} to {max}, not to {value}"
                ));
            }
            self.set(stage, Knob::Param(index), value);
        }
        outcome
    }

    /// Moves whatever the rack maps to a MIDI message.
    pub(super) fn take_midi(&mut self, message: [u8; 3]) {
        let Some((channel, cc, position)) = control_change(message) else {
            return;
        };
        let listening = (self.file.midi().iter()).filter(|mapping| {
            mapping.cc == cc && mapping.channel.is_none_or(|only| only == channel)
        });
        let moves = listening.filter_map(|mapping| {
            let knob = match mapping.target {
                MidiTarget::Param { name, .. } => {
                    Knob::Param(self.panels().get(mapping.item)?.find(name)?)
                }
                _ => Knob::Bypass,
            };
            Some((mapping.item, knob, mapping.value(position)))
        });
        for (stage, knob, value) in moves.collect::<Vec<_>>() {
            self.set(stage, knob, value);
        }
    }

    pub(super) fn input_gain_db(&self) -> f64 {
        self.input_gain_db
    }

    pub(super) fn input_gain(&self) -> f32 {
        10_f64.powf(self.input_gain_db / 20.0) as f32
    }

    pub(super) fn set_input_gain_db(&mut self, db: f64) {
        self.input_gain_db = db.clamp(*INPUT_GAINS_DB.start(), *INPUT_GAINS_DB.end());
        self.line
            .iter_mut()
            .for_each(|line| line.levels_changed = true);
    }

    pub(super) fn is_muted(&self) -> bool {
        self.muted
    }

    pub(super) fn set_muted(&mut self, muted: bool) {
        self.muted = muted;
        self.line
            .iter_mut()
            .for_each(|line| line.levels_changed = true);
    }

    /// Asks the callback to fade out and finish.
    pub(super) fn stop(&mut self) {
        self.line.iter_mut().for_each(|line| line.stopping = true);
    }

    /// Sends the callback what there is room for, and takes what it has sent back.
    pub(super) fn exchange(&mut self) -> News {
        let (mut news, gain) = (News::default(), self.input_gain());
        let (Some(line), Some((reloader, _))) = (&mut self.line, &mut self.built) else {
            return news;
        };
        let commands = &mut line.remote.commands;
        line.stopping = line.stopping && commands.try_push(Command::Stop).is_err();
        if line.levels_changed && commands.vacant_len() >= 2 {
            commands.push_iter([Command::InputGain(gain), Command::Mute(self.muted)].into_iter());
            line.levels_changed = false;
        }
        while !commands.is_full()
            && let Some(((stage, knob), value)) = line.settings.pop_first()
        {
            let _ = commands.try_push(Command::Set(Setting { stage, knob, value }));
        }
        while let Some(notice) = line.remote.notices.try_pop() {
            match notice {
                Notice::Retired(_) => line.changing = false,
                Notice::Fault(fault) => {
                    reloader.note_fault(fault.stage);
                    news.faults.push(fault);
                }
                Notice::Finished => news.finished = true,
            }
        }
        news
    }
}

fn labels(file: &RackFile) -> HashMap<String, Vec<usize>> {
    let mut labels = HashMap::<_, Vec<_>>::new();
    for (stage, item) in file.description().items().iter().enumerate() {
        if let Some(label) = &item.label {
            labels.entry(label.to_lowercase()).or_default().push(stage);
        }
    }
    labels
}
