//! The control side of a rack: what plays, and where its controls are.

use std::collections::HashMap;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use baton_effects::{Options, limits};
use baton_engine::{Fault, Format, Panel, Speakers};
use baton_language::{Diagnostic, Knob, MidiMapping, MidiTarget, RackFile};

use crate::error::Error;
use crate::guard::Guard;
use crate::knobs::Knobs;
use crate::levels::{Levels, Meter, Peaks};
use crate::processor::Processor;
use crate::queues::{self, ControllerEnd};
use crate::reload::{Candidate, Control, Refusal, Reloader, Setting};

/// Sets a rack's values, reads its meters and changes it into other racks, while it sounds.
///
/// It works on any thread but the audio thread, and never waits for that. Call
/// [`poll`](Self::poll) a few times a second.
pub struct Controller {
    file: RackFile,
    guard: Option<RackFile>,
    options: Options,
    warnings: Vec<Diagnostic>,
    /// The stages with each label, in lower case.
    labels: HashMap<String, Vec<usize>>,
    knobs: Knobs,
    input_gain_db: f64,
    levels: Arc<Levels>,
    started: Option<Started>,
}

struct Started {
    reloader: Reloader,
    format: Format,
    outputs: usize,
    /// The channels that the guard takes, if there is one.
    guarded: Option<usize>,
    /// What the first rack gave, and what left the processor then.
    first_outputs: (Format, Format),
    holds_speakers: bool,
    /// Absent once the processor is gone.
    queues: Option<ControllerEnd>,
}

impl Controller {
    /// The range of the input gain, in decibels.
    pub const INPUT_GAINS_DB: RangeInclusive<f64> = -60.0..=60.0;

    /// A controller of this rack. It builds nothing until it is [started](Self::start), and always
    /// builds for [live use](Options::live).
    pub fn new(file: impl Into<RackFile>, options: &Options) -> Self {
        let file = file.into();
        Self {
            labels: labels(&file),
            knobs: Knobs::new(&file),
            file,
            guard: None,
            options: *options,
            warnings: Vec::new(),
            input_gain_db: 0.0,
            levels: Arc::new(Levels::new()),
            started: None,
        }
    }

    /// Adds a rack that runs after the other from the next [start](Self::start) on, and that no
    /// value, bypass or reload can reach: a limiter, say, or the crossover that a tweeter needs.
    ///
    /// It takes the channels that the rack gives at the start, with mono made stereo if there are
    /// two outputs, and a reload that gives more is refused. If any of its stages fails, every
    /// output of that processor is silent: see [`take_guard_fault`](Self::take_guard_fault).
    #[must_use]
    pub fn with_guard(mut self, guard: impl Into<RackFile>) -> Self {
        self.guard = Some(guard.into());
        self
    }

    /// Builds the rack for input of this format, and gives a processor with 1 to 64 outputs.
    ///
    /// Start again when the device changes: the new processor has every value that was set, and an
    /// earlier one gets no more values or reloads. Panics if `outputs` is over 64.
    pub fn start(&mut self, format: Format, outputs: usize) -> Result<Processor, Error> {
        self.start_within(format, outputs..=outputs)
    }

    /// Starts with as many outputs as the rack has, within a range.
    #[doc(hidden)]
    pub fn start_within(
        &mut self,
        format: Format,
        outputs: RangeInclusive<usize>,
    ) -> Result<Processor, Error> {
        let (least, most) = outputs.into_inner();
        assert!(
            least <= limits::CHANNELS,
            "a processor has at most 64 outputs"
        );
        let candidate = build(&self.file, &self.knobs, format, self.options)?;
        let mut warnings = self.file.warnings(&candidate.report.warnings);
        let (mut last, mut guard) = (candidate.rack.output_format(), None);
        if let Some(file) = &self.guard {
            // It was written for the channels that it had, though the rack may now use fewer.
            let earlier = (self.started.as_ref())
                .filter(|started| started.format.channels == format.channels)
                .and_then(|started| started.guarded);
            last = last.with_channels(last.channels.max(earlier.unwrap_or(most.min(2))));
            let (built, more) = Guard::build(file, last, &self.options).map_err(Error::Rack)?;
            warnings.extend(more);
            last = guard.insert(built).rack().output_format();
        }
        check_room(last.channels, most)?;
        let outputs = last.channels.max(least);
        self.warnings = warnings;
        let first_outputs = (candidate.rack.output_format(), last);
        let (reloader, rack) = match self.started.take() {
            Some(Started { mut reloader, .. }) => {
                let rack = reloader.restart(candidate);
                (reloader, rack)
            }
            None => Reloader::start(candidate, self.options),
        };
        let (near, far) = queues::connect();
        self.started = Some(Started {
            reloader,
            format,
            outputs,
            guarded: (guard.as_ref()).map(|guard| guard.rack().input_format().channels),
            first_outputs,
            holds_speakers: false,
            queues: Some(near),
        });
        let levels = self.levels.clone();
        Ok(Processor::new(rack, guard, outputs, far, levels))
    }

    /// The format that leaves the processor, for a host that routes it by its speakers. Until the
    /// next start, a reload that would need other routes is refused.
    #[doc(hidden)]
    pub fn hold_speakers(&mut self) -> Option<Format> {
        let started = self.started.as_mut()?;
        started.holds_speakers = true;
        Some(started.first_outputs.1)
    }

    /// Stops waiting for a processor that is stuck, as if it had been dropped.
    #[doc(hidden)]
    pub fn abandon_processor(&mut self) {
        if let Some(started) = &mut self.started {
            started.queues = None;
        }
    }

    /// Changes to another rack without a click. After an error the old one plays on.
    ///
    /// Stages that stay keep their audio. What was [set](Self::set) in a stage lasts until that
    /// value is edited, wherever the stage goes.
    ///
    /// A reload takes about 100 ms to play, and up to eight wait their turn. If new stages are silent
    /// at first, as a delay is, the old ones play on for up to a minute until they are ready. Values
    /// and later reloads do not wait for that.
    pub fn reload(&mut self, file: impl Into<RackFile>) -> Result<(), Error> {
        let file = file.into();
        let knobs = self.knobs.carried(&self.file, &file);
        if let Some(started) = &mut self.started {
            let queues = started.queues.as_mut().filter(|queues| queues.is_open());
            if queues
                .as_ref()
                .is_some_and(|queues| !queues.has_room_for_a_change())
            {
                return Err(Error::Busy);
            }
            let candidate = build(&file, &knobs, started.format, self.options)?;
            let channels = candidate.rack.output_format().channels;
            match started.guarded {
                Some(guarded) if channels > guarded => {
                    return Err(Error::WiderThanGuard { channels, guarded });
                }
                Some(_) => {}
                None => check_room(channels, started.outputs)?,
            }
            let output = candidate.rack.output_format();
            if started.holds_speakers
                && !places(started.first_outputs.0).starts_with(&places(output))
            {
                return Err(Error::OtherSpeakers);
            }
            let warnings = file.warnings(&candidate.report.warnings);
            match queues {
                Some(queues) => match started.reloader.reload(candidate) {
                    Ok(change) => queues.change(change),
                    Err(Refusal::Rack(problem)) => return Err(Error::Rack(file.explain(&problem))),
                    Err(Refusal::Busy) => return Err(Error::Busy),
                },
                None => drop(started.reloader.restart(candidate)),
            }
            self.warnings = warnings;
        }
        (self.labels, self.knobs, self.file) = (labels(&file), knobs, file);
        Ok(())
    }

    /// Frees the racks that reloads have retired, sends any values that had to wait, and gives the
    /// stages that have failed since the last call. Each is silent until the next reload.
    pub fn poll(&mut self) -> Vec<Fault> {
        let mut faults = Vec::new();
        if let Some(Started {
            reloader,
            queues: Some(queues),
            ..
        }) = &mut self.started
        {
            queues.exchange(|fault, is_current| {
                // A fade that was already on its way starts the stage afresh.
                if is_current {
                    reloader.note_fault(fault.stage);
                }
                faults.push(fault);
            });
            reloader.tidy();
        }
        faults
    }

    /// The fault in the [guard](Self::with_guard) that a [`poll`](Self::poll) has found, once. No
    /// reload mends it.
    pub fn take_guard_fault(&mut self) -> Option<Fault> {
        self.started.as_mut()?.queues.as_mut()?.guard_fault.take()
    }

    /// Whether, as of the last [`poll`](Self::poll), a reload or a flood of values had yet to be
    /// played. A reload that only waits for its stages to be ready holds up nothing, and does not
    /// count.
    pub fn is_busy(&self) -> bool {
        self.started.as_ref().is_some_and(|started| {
            let can_overtake = started.reloader.can_overtake();
            (started.queues.as_ref())
                .is_some_and(|queues| queues.is_open() && queues.is_busy(can_overtake))
        })
    }

    /// The latest rack.
    pub fn file(&self) -> &RackFile {
        &self.file
    }

    #[doc(hidden)]
    pub fn guard(&self) -> Option<&RackFile> {
        self.guard.as_ref()
    }

    /// What the latest rack may not do as was meant, once it has been built.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// A panel for each item of the latest rack, with its values as they are now. There are none
    /// before the start.
    pub fn panels(&self) -> &[Panel] {
        (self.started.as_ref()).map_or(&[], |started| started.reloader.panels())
    }

    /// Whether the stage at this index has failed.
    pub fn is_faulted(&self, stage: usize) -> bool {
        (self.started.as_ref()).is_some_and(|started| started.reloader.is_faulted(stage))
    }

    /// Glides a live parameter of every stage with a label to a value in the parameter's own unit.
    /// Names may be in any letter case.
    pub fn set(&mut self, label: &str, param: &str, value: f64) -> Result<(), Error> {
        self.each_labelled(label, |this, stage| this.set_at(stage, param, value))
    }

    /// Fades every stage with a label into or out of bypass.
    pub fn bypass(&mut self, label: &str, bypassed: bool) -> Result<(), Error> {
        self.each_labelled(label, |this, stage| this.bypass_at(stage, bypassed))
    }

    /// As [`set`](Self::set), for the stage at an index of the [panels](Self::panels).
    pub fn set_at(&mut self, stage: usize, param: &str, value: f64) -> Result<(), Error> {
        let panel = self.panel(stage)?;
        let index = panel.find(param).ok_or_else(|| Error::NoSuchParam {
            stage: title(panel),
            name: param.into(),
            known: panel.params.iter().map(|param| param.name).collect(),
        })?;
        self.apply(Setting::new(stage, Control::Param(index), value))
    }

    /// As [`bypass`](Self::bypass), for the stage at an index of the [panels](Self::panels).
    pub fn bypass_at(&mut self, stage: usize, bypassed: bool) -> Result<(), Error> {
        self.panel(stage)?;
        self.apply(Setting::new(stage, Control::Bypass, bypassed.into()))
    }

    /// The latest rack's knobs, with their values as they are now.
    pub fn knobs(&self) -> &[Knob] {
        self.knobs.all()
    }

    /// Glides every knob of this name, in any letter case, and so all that they drive. A knob keeps
    /// the value across reloads, until its written one is edited.
    pub fn turn(&mut self, name: &str, value: f64) -> Result<(), Error> {
        let named = self.knobs.named(name);
        if named.is_empty() {
            return Err(Error::NoSuchKnob(name.into()));
        }
        (named.into_iter().map(|knob| self.turn_at(knob, value))).fold(Ok(()), Result::and)
    }

    /// As [`turn`](Self::turn), for the knob at an index of the [knobs](Self::knobs).
    #[doc(hidden)]
    pub fn turn_at(&mut self, knob: usize, value: f64) -> Result<(), Error> {
        self.started.as_ref().ok_or(Error::NotStarted)?;
        let outcome = self.knobs.turn(knob, value);
        let settings = Vec::from_iter(self.knobs.settings(knob, self.panels()));
        (settings.into_iter().map(|setting| self.apply(setting))).fold(outcome, Result::and)
    }

    /// Moves whatever the rack's `midi( )` maps to a MIDI message. Any other message is ignored.
    pub fn midi(&mut self, message: &[u8]) {
        let &[status @ 0xb0..=0xbf, cc, position] = message else {
            return;
        };
        let channel = (status & 0xf) + 1;
        let listens = |mapping: &&MidiMapping| {
            mapping.cc == cc && mapping.channel.is_none_or(|only| only == channel)
        };
        for knob in 0..self.knobs().len() {
            if let Some(mapping) = self.knobs()[knob].midi().filter(listens) {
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

    /// The gain before the rack, in decibels.
    pub fn input_gain_db(&self) -> f64 {
        self.input_gain_db
    }

    /// Glides the gain before the rack, within [its range](Self::INPUT_GAINS_DB). NaN is ignored.
    pub fn set_input_gain_db(&mut self, db: f64) {
        if !db.is_nan() {
            let (least, most) = Self::INPUT_GAINS_DB.into_inner();
            self.input_gain_db = db.clamp(least, most);
            (self.levels).set_input_gain(10_f64.powf(self.input_gain_db / 20.0) as f32);
        }
    }

    /// Whether the output is muted.
    pub fn is_muted(&self) -> bool {
        self.levels.muted.load(Relaxed)
    }

    /// Fades the output out, or back in. The rack runs on meanwhile.
    pub fn set_muted(&mut self, muted: bool) {
        self.levels.muted.store(muted, Relaxed);
    }

    /// The peaks since the last call.
    pub fn take_peaks(&mut self) -> Peaks {
        let take = |meters: &[Meter]| meters.iter().map(Meter::take).collect();
        self.started
            .as_ref()
            .map_or_else(Peaks::default, |started| Peaks {
                input: take(&self.levels.input[..started.format.channels]),
                output: take(&self.levels.output[..started.outputs]),
            })
    }

    fn panel(&self, stage: usize) -> Result<&Panel, Error> {
        self.started.as_ref().ok_or(Error::NotStarted)?;
        self.panels().get(stage).ok_or(Error::NoSuchStage(stage))
    }

    /// Acts on every stage with a label, even after an error.
    fn each_labelled(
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
        if let Some(started) = self.started.as_mut().filter(|_| !value.is_nan()) {
            let setting = started.reloader.note(setting);
            if let Some(queues) = &mut started.queues {
                queues.set(setting);
            }
        }
        error.map_or(Ok(()), Err)
    }
}

impl fmt::Debug for Controller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Controller")
            .field("panels", &self.panels())
            .field("input_gain_db", &self.input_gain_db)
            .field("muted", &self.is_muted())
            .finish_non_exhaustive()
    }
}

fn build(
    file: &RackFile,
    knobs: &Knobs,
    format: Format,
    options: Options,
) -> Result<Candidate, Error> {
    let built = Candidate::build(file, format, options);
    let mut candidate = built.map_err(|problem| Error::Rack(file.explain(&problem)))?;
    let all = 0..knobs.all().len();
    let turned = Vec::from_iter(all.flat_map(|knob| knobs.settings(knob, candidate.rack.panels())));
    turned
        .into_iter()
        .for_each(|setting| candidate.hold(setting));
    Ok(candidate)
}

fn title(panel: &Panel) -> String {
    panel.label.as_ref().unwrap_or(&panel.name).to_string()
}

/// Each channel's speaker, or `None` if it goes by its number. The first two are the fronts either way.
fn places(format: Format) -> Vec<Option<u32>> {
    let is_placed = format.channels > 2 && matches!(format.speakers, Speakers::Mask(_));
    let places = format.speakers.places(format.channels).enumerate();
    Vec::from_iter(
        places.map(|(index, place)| {
            (is_placed && (index > 1 || place != 1 << index)).then_some(place)
        }),
    )
}

fn check_room(channels: usize, outputs: usize) -> Result<(), Error> {
    match channels > outputs {
        true => Err(Error::TooManyChannels { channels, outputs }),
        false => Ok(()),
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
