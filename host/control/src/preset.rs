//! One rack on the control side: its file, its knobs, and the way to its lane in the processor.

use std::collections::HashMap;

use baton_effects::Options;
use baton_engine::{Fault, Format, Panel};
use baton_language::{Diagnostic, MidiMapping, MidiTarget, RackFile};

use crate::error::Error;
use crate::knobs::Knobs;
use crate::queues::{self, ControllerEnd, ProcessorEnd};
use crate::reload::{Candidate, ChangingRack, Control, Refusal, Reloader, Setting};

pub(crate) struct Preset {
    pub(crate) file: RackFile,
    pub(crate) warnings: Vec<Diagnostic>,
    pub(crate) knobs: Knobs,
    pub(crate) latency: usize,
    /// The stages with each label, in lower case.
    labels: HashMap<String, Vec<usize>>,
    /// Absent before the start.
    pub(crate) reloader: Option<Reloader>,
    /// Absent too once the processor is gone.
    pub(crate) queues: Option<ControllerEnd>,
}

/// How racks are built.
#[derive(Clone, Copy)]
pub(crate) struct Recipe {
    pub(crate) options: Options,
    pub(crate) is_metered: bool,
}

impl Recipe {
    pub(crate) fn build(
        self,
        file: &RackFile,
        knobs: &Knobs,
        format: Format,
    ) -> Result<Candidate, Error> {
        let built = Candidate::build(file, format, self.options);
        let mut candidate = built.map_err(|problem| Error::Rack(file.explain(&problem)))?;
        let all = 0..knobs.all().len();
        let turned =
            Vec::from_iter(all.flat_map(|knob| knobs.settings(knob, candidate.rack.panels())));
        turned
            .into_iter()
            .for_each(|setting| candidate.hold(setting));
        if self.is_metered {
            candidate.switch_meters_on();
        }
        Ok(candidate)
    }
}

impl Preset {
    pub(crate) fn new(file: RackFile) -> Self {
        Self {
            labels: labels(&file),
            knobs: Knobs::new(&file),
            file,
            warnings: Vec::new(),
            latency: 0,
            reloader: None,
            queues: None,
        }
    }

    /// Gives what a new processor needs to play a candidate of its file.
    pub(crate) fn start(
        &mut self,
        candidate: Candidate,
        options: Options,
    ) -> (ChangingRack, ProcessorEnd) {
        self.warnings = self.file.warnings(&candidate.report.warnings);
        self.latency = candidate.rack.latency();
        let rack = match &mut self.reloader {
            Some(reloader) => reloader.restart(candidate),
            None => {
                let (reloader, rack) = Reloader::start(candidate, options);
                self.reloader = Some(reloader);
                rack
            }
        };
        let (near, far) = queues::connect();
        self.queues = Some(near);
        (ChangingRack::new(rack), far)
    }

    /// `build` is called only once it has started.
    pub(crate) fn reload(
        &mut self,
        file: RackFile,
        build: impl FnOnce(&RackFile, &Knobs) -> Result<Candidate, Error>,
    ) -> Result<(), Error> {
        let knobs = self.knobs.carried(&self.file, &file);
        if let Some(reloader) = &mut self.reloader {
            let queues = self.queues.as_mut().filter(|queues| queues.is_open());
            if queues
                .as_ref()
                .is_some_and(|queues| !queues.has_room_for_a_change())
            {
                return Err(Error::Busy);
            }
            let candidate = build(&file, &knobs)?;
            let warnings = file.warnings(&candidate.report.warnings);
            let latency = candidate.rack.latency();
            match queues {
                Some(queues) => match reloader.reload(candidate) {
                    Ok(change) => queues.change(change),
                    Err(Refusal::Rack(problem)) => return Err(Error::Rack(file.explain(&problem))),
                    Err(Refusal::Busy) => return Err(Error::Busy),
                },
                None => drop(reloader.restart(candidate)),
            }
            (self.warnings, self.latency) = (warnings, latency);
        }
        (self.labels, self.knobs, self.file) = (labels(&file), knobs, file);
        Ok(())
    }

    pub(crate) fn poll(&mut self, faults: &mut Vec<Fault>) {
        if let Some((reloader, queues)) = self.reloader.as_mut().zip(self.queues.as_mut()) {
            queues.exchange(|fault, is_current| {
                // A fade that was already on its way starts the stage afresh.
                if is_current {
                    reloader.note_fault(fault.stage);
                }
                faults.push(fault);
            });
            reloader.tidy();
        }
    }

    pub(crate) fn is_busy(&self) -> bool {
        let ends = self.reloader.as_ref().zip(self.queues.as_ref());
        ends.is_some_and(|(reloader, queues)| {
            queues.is_open() && queues.is_busy(reloader.can_overtake())
        })
    }

    pub(crate) fn panels(&self) -> &[Panel] {
        self.reloader.as_ref().map_or(&[], Reloader::panels)
    }

    pub(crate) fn set_at(&mut self, stage: usize, param: &str, value: f64) -> Result<(), Error> {
        let panel = self.panel(stage)?;
        let index = panel.find(param).ok_or_else(|| Error::NoSuchParam {
            stage: title(panel),
            name: param.into(),
            known: panel.params.iter().map(|param| param.name).collect(),
        })?;
        self.apply(Setting::new(stage, Control::Param(index), value))
    }

    pub(crate) fn bypass_at(&mut self, stage: usize, bypassed: bool) -> Result<(), Error> {
        self.panel(stage)?;
        self.apply(Setting::new(stage, Control::Bypass, bypassed.into()))
    }

    pub(crate) fn turn(&mut self, name: &str, value: f64) -> Result<(), Error> {
        let named = self.knobs.named(name);
        if named.is_empty() {
            return Err(Error::NoSuchKnob(name.into()));
        }
        (named.into_iter().map(|knob| self.turn_at(knob, value))).fold(Ok(()), Result::and)
    }

    pub(crate) fn turn_at(&mut self, knob: usize, value: f64) -> Result<(), Error> {
        self.reloader.as_ref().ok_or(Error::NotStarted)?;
        let outcome = self.knobs.turn(knob, value);
        let settings = Vec::from_iter(self.knobs.settings(knob, self.panels()));
        (settings.into_iter().map(|setting| self.apply(setting))).fold(outcome, Result::and)
    }

    /// The channel counts from 1.
    pub(crate) fn control_change(&mut self, channel: u8, cc: u8, position: u8) {
        let listens = |mapping: &&MidiMapping| {
            mapping.cc == cc && mapping.channel.is_none_or(|only| only == channel)
        };
        for knob in 0..self.knobs.all().len() {
            if let Some(mapping) = self.knobs.all()[knob].midi().filter(listens) {
                let _ = self.turn_at(knob, mapping.value(position));
            }
        }
        let listening = self.file.midi().iter().filter(listens);
        for mapping in listening.cloned().collect::<Vec<_>>() {
            let value = mapping.value(position);
            // A controller that sweeps past what a delay has reserved stops at that end.
            let _ = match mapping.target {
                MidiTarget::Param { name, .. } => self.set_at(mapping.item, name, value),
                _ => self.bypass_at(mapping.item, value != 0.0),
            };
        }
    }

    fn panel(&self, stage: usize) -> Result<&Panel, Error> {
        self.reloader.as_ref().ok_or(Error::NotStarted)?;
        self.panels().get(stage).ok_or(Error::NoSuchStage(stage))
    }

    /// Acts on every stage with a label, even after an error.
    pub(crate) fn each_labelled(
        &mut self,
        label: &str,
        act: impl Fn(&mut Self, usize) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let stages = self.labels.get(&label.to_lowercase()).cloned();
        let stages = stages.ok_or_else(|| Error::NoSuchLabel(label.into()))?;
        (stages.into_iter().map(|stage| act(self, stage))).fold(Ok(()), Result::and)
    }

    /// Sends a setting, which stops at the end of its parameter's range.
    fn apply(&mut self, setting: Setting) -> Result<(), Error> {
        let (panel, value) = (self.panel(setting.stage)?, setting.value);
        let param = match setting.control {
            Control::Param(index) => Some(&panel.params[index]),
            Control::Bypass => None,
        };
        let exceeded = param.filter(|param| !(param.min..=param.max).contains(&value));
        let error = exceeded.map(|param| Error::OutOfRange {
            stage: title(panel),
            name: param.name,
            value,
            min: param.min,
            max: param.max,
        });
        if let Some(reloader) = self.reloader.as_mut().filter(|_| !value.is_nan()) {
            let setting = reloader.note(setting);
            if let Some(queues) = &mut self.queues {
                queues.set(setting);
            }
        }
        error.map_or(Ok(()), Err)
    }
}

fn title(panel: &Panel) -> String {
    panel.label.as_ref().unwrap_or(&panel.name).to_string()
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
