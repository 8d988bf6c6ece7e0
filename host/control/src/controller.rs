//! The control side of a rack: what plays, and where its controls are.

use std::fmt;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use baton_effects::{Options, limits};
use baton_engine::{Fault, Format, Panel, Speakers};
use baton_language::{Diagnostic, Knob, RackFile, Rewritten};

use crate::error::Error;
use crate::guard::Guard;
use crate::levels::{Levels, Meter, Peaks, Selector};
use crate::preset::{Preset, Recipe};
use crate::processor::Processor;
use crate::reload::{Control, Setting};

/// Sets a rack's values, reads its meters and changes it into other racks, while it sounds.
///
/// It works on any thread but the audio thread, and never waits for that. Call
/// [`poll`](Self::poll) a few times a second.
pub struct Controller {
    presets: Vec<Preset>,
    /// The one that is heard, as far as this side knows.
    current: usize,
    guard: Option<RackFile>,
    recipe: Recipe,
    input_gain_db: f64,
    levels: Arc<Levels>,
    started: Option<Started>,
}

struct Started {
    format: Format,
    outputs: usize,
    /// The channels that the guard takes, if there is one.
    guarded: Option<usize>,
    /// What the first rack gave, and what left the processor then.
    first_outputs: (Format, Format),
    holds_speakers: bool,
}

impl Started {
    /// Refuses a rack whose output does not fit the processor's.
    fn admit(&self, output: Format) -> Result<(), Error> {
        let channels = output.channels;
        match self.guarded {
            Some(guarded) if channels > guarded => {
                return Err(Error::WiderThanGuard { channels, guarded });
            }
            Some(_) => {}
            None => check_room(channels, self.outputs)?,
        }
        match self.holds_speakers && !places(self.first_outputs.0).starts_with(&places(output)) {
            true => Err(Error::OtherSpeakers),
            false => Ok(()),
        }
    }
}

impl Controller {
    /// The range of the input gain, in decibels.
    #[doc(hidden)]
    pub const INPUT_GAINS_DB: RangeInclusive<f64> = -60.0..=60.0;

    /// A controller of this rack. It builds nothing until it is [started](Self::start), and always
    /// builds for [live use](Options::live).
    pub fn new(file: impl Into<RackFile>, options: &Options) -> Self {
        Self {
            presets: vec![Preset::new(file.into())],
            current: 0,
            guard: None,
            recipe: Recipe {
                options: *options,
                is_metered: false,
            },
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

    /// Adds racks to [select](Self::select) instead of the first. All are built at the start.
    #[doc(hidden)]
    #[must_use]
    pub fn with_presets(mut self, more: impl IntoIterator<Item = RackFile>) -> Self {
        self.presets.extend(more.into_iter().map(Preset::new));
        self
    }

    /// Has dynamics stages count their [gain reduction](Self::take_reductions).
    #[doc(hidden)]
    #[must_use]
    pub fn with_gain_meters(mut self) -> Self {
        self.recipe.is_metered = true;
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
        let build = |preset: &Preset| self.recipe.build(&preset.file, &preset.knobs, format);
        let candidates = self
            .presets
            .iter()
            .map(build)
            .collect::<Result<Vec<_>, _>>()?;
        let formats = || {
            candidates
                .iter()
                .map(|candidate| candidate.rack.output_format())
        };
        let widest = formats()
            .rev()
            .max_by_key(|format| format.channels)
            .expect("there is a rack");
        let (mut last, mut guard, mut warnings) = (widest, None, Vec::new());
        if let Some(file) = &self.guard {
            // It was written for the channels that it had, though the rack may now use fewer.
            let earlier = (self.started.as_ref())
                .filter(|started| started.format.channels == format.channels)
                .and_then(|started| started.guarded);
            last = last.with_channels(last.channels.max(earlier.unwrap_or(most.min(2))));
            let built;
            (built, warnings) =
                Guard::build(file, last, &self.recipe.options).map_err(Error::Rack)?;
            last = guard.insert(built).rack().output_format();
        }
        check_room(last.channels, most)?;
        let outputs = last.channels.max(least);
        self.started = Some(Started {
            format,
            outputs,
            guarded: (guard.as_ref()).map(|guard| guard.rack().input_format().channels),
            first_outputs: (widest, last),
            holds_speakers: false,
        });
        let presets = self.presets.iter_mut().zip(candidates);
        let racks =
            Vec::from_iter(presets.map(|(preset, built)| preset.start(built, self.recipe.options)));
        self.presets[self.current].warnings.extend(warnings);
        Ok(Processor::new(racks, guard, outputs, self.levels.clone()))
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
        self.presets
            .iter_mut()
            .for_each(|preset| preset.queues = None);
    }

    /// Changes to another rack without a click. After an error the old one plays on.
    ///
    /// Stages that stay keep their audio. What was [set](Self::set) in a stage lasts until that
    /// value is edited, wherever the stage goes.
    ///
    /// A reload takes about 100 ms to play, and up to eight wait their turn. If new stages are silent
    /// at first, as a delay is, the old ones play on for up to a minute until they are ready. Values
    /// and later reloads do not wait for that. An echo or a reverb that goes rings out, for up to 20 s.
    pub fn reload(&mut self, file: impl Into<RackFile>) -> Result<(), Error> {
        self.presets[self.current].reload(file.into(), |file, knobs| {
            let started = self.started.as_ref().ok_or(Error::NotStarted)?;
            let candidate = self.recipe.build(file, knobs, started.format)?;
            started
                .admit(candidate.rack.output_format())
                .map(|()| candidate)
        })
    }

    /// Switches to a preset from the next block on, and says whether there is such a one. Whatever
    /// else is asked of the controller then concerns that preset.
    #[doc(hidden)]
    pub fn select(&mut self, preset: usize) -> bool {
        let exists = self.selector().select(preset);
        self.current = self.levels.preset.load(Relaxed);
        exists
    }

    #[doc(hidden)]
    pub fn selector(&self) -> Selector {
        Selector {
            levels: self.levels.clone(),
            presets: self.presets.len(),
        }
    }

    /// The preset that is heard. One that a selector chose shows after a poll.
    #[doc(hidden)]
    pub fn selected(&self) -> usize {
        self.current
    }

    /// Each preset's latest rack and warnings.
    #[doc(hidden)]
    pub fn presets(&self) -> impl ExactSizeIterator<Item = (&RackFile, &[Diagnostic])> {
        self.presets
            .iter()
            .map(|preset| (&preset.file, &*preset.warnings))
    }

    fn preset(&self) -> &Preset {
        &self.presets[self.current]
    }

    fn preset_mut(&mut self) -> &mut Preset {
        &mut self.presets[self.current]
    }

    /// Frees the racks that reloads have retired, sends any values that had to wait, and gives the
    /// stages that have failed since the last call. Each is silent until the next reload.
    pub fn poll(&mut self) -> Vec<Fault> {
        let mut faults = Vec::new();
        self.current = self.levels.preset.load(Relaxed);
        self.presets
            .iter_mut()
            .for_each(|preset| preset.poll(&mut faults));
        faults
    }

    /// The fault in the [guard](Self::with_guard) that a [`poll`](Self::poll) has found, once. No
    /// reload mends it.
    pub fn take_guard_fault(&mut self) -> Option<Fault> {
        (self.presets.iter_mut()).find_map(|preset| preset.queues.as_mut()?.guard_fault.take())
    }

    /// Whether, as of the last [`poll`](Self::poll), a reload or a flood of values had yet to be
    /// played. A reload that only waits for its stages to be ready holds up nothing, and does not
    /// count.
    pub fn is_busy(&self) -> bool {
        self.preset().is_busy()
    }

    /// Whether the processor has anything yet to take or to hand back.
    #[doc(hidden)]
    pub fn has_news(&self) -> bool {
        let mut queues = self
            .presets
            .iter()
            .filter_map(|preset| preset.queues.as_ref());
        queues.any(|queues| queues.has_news()) || self.levels.is_fresh.load(Relaxed)
    }

    /// The latest rack.
    pub fn file(&self) -> &RackFile {
        &self.preset().file
    }

    #[doc(hidden)]
    pub fn guard(&self) -> Option<&RackFile> {
        self.guard.as_ref()
    }

    /// What the latest rack may not do as was meant, once it has been built.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.preset().warnings
    }

    /// A panel for each item of the latest rack, with its values as they are now. There are none
    /// before the start.
    pub fn panels(&self) -> &[Panel] {
        self.preset().panels()
    }

    /// The channels that the stage at this index takes and gives. Panics if there is none.
    #[doc(hidden)]
    pub fn channels(&self, stage: usize) -> (usize, usize) {
        self.preset()
            .reloader
            .as_ref()
            .expect("it has stages")
            .channels(stage)
    }

    /// Whether the stage at this index has failed.
    #[doc(hidden)]
    pub fn is_faulted(&self, stage: usize) -> bool {
        (self.preset().reloader.as_ref()).is_some_and(|reloader| reloader.is_faulted(stage))
    }

    /// Glides a live parameter of every stage with a label to a value in the parameter's own unit.
    /// Names may be in any letter case.
    pub fn set(&mut self, label: &str, param: &str, value: f64) -> Result<(), Error> {
        self.preset_mut()
            .each_labelled(label, |this, stage| this.set_at(stage, param, value))
    }

    /// Fades every stage with a label into or out of bypass.
    pub fn bypass(&mut self, label: &str, bypassed: bool) -> Result<(), Error> {
        self.preset_mut()
            .each_labelled(label, |this, stage| this.bypass_at(stage, bypassed))
    }

    /// As [`set`](Self::set), for the stage at an index of the [panels](Self::panels).
    pub fn set_at(&mut self, stage: usize, param: &str, value: f64) -> Result<(), Error> {
        self.preset_mut().set_at(stage, param, value)
    }

    /// As [`bypass`](Self::bypass), for the stage at an index of the [panels](Self::panels).
    pub fn bypass_at(&mut self, stage: usize, bypassed: bool) -> Result<(), Error> {
        self.preset_mut().bypass_at(stage, bypassed)
    }

    /// Records what a [`Console`](crate::Console) has set, so that the next reload knows what plays.
    /// The next rack does not inherit it.
    #[doc(hidden)]
    pub fn note(&mut self, stage: usize, param: Option<usize>, value: f64) {
        let control = param.map_or(Control::Bypass, Control::Param);
        let mut setting = Setting::new(stage, control, value);
        setting.is_by_knob = true;
        if let Some(reloader) = &mut self.preset_mut().reloader {
            reloader.hold(setting);
        }
    }

    /// The latency of the latest rack, once it has been built.
    #[doc(hidden)]
    pub fn latency(&self) -> usize {
        self.preset().latency
    }

    /// The latest rack's knobs, with their values as they are now.
    pub fn knobs(&self) -> &[Knob] {
        self.preset().knobs.all()
    }

    /// Glides every knob of this name, in any letter case, and so all that they drive. A knob keeps
    /// the value across reloads, until its written one is edited.
    pub fn turn(&mut self, name: &str, value: f64) -> Result<(), Error> {
        self.preset_mut().turn(name, value)
    }

    /// The same in every preset that has such a knob.
    #[doc(hidden)]
    pub fn turn_everywhere(&mut self, name: &str, value: f64) -> Result<(), Error> {
        let mut outcomes = Vec::from_iter(
            self.presets
                .iter_mut()
                .map(|preset| preset.turn(name, value)),
        );
        outcomes.retain(|outcome| !matches!(outcome, Err(Error::NoSuchKnob(_))));
        outcomes
            .into_iter()
            .reduce(Result::and)
            .unwrap_or_else(|| Err(Error::NoSuchKnob(name.into())))
    }

    /// As [`turn`](Self::turn), for the knob at an index of the [knobs](Self::knobs).
    #[doc(hidden)]
    pub fn turn_at(&mut self, knob: usize, value: f64) -> Result<(), Error> {
        self.preset_mut().turn_at(knob, value)
    }

    /// Moves whatever the rack's `midi( )` maps to a MIDI message. Any other message is ignored.
    pub fn midi(&mut self, message: &[u8]) {
        if let &[status @ 0xb0..=0xbf, cc, position] = message {
            self.current = self.levels.preset.load(Relaxed);
            self.preset_mut()
                .control_change((status & 0xf) + 1, cc, position);
        }
    }

    /// The latest rack's text with every control as it is now, for a file in this folder. With
    /// `inlines`, an included file that has changed is copied in.
    #[doc(hidden)]
    pub fn rewrite(&self, folder: &Path, inlines: bool) -> Rewritten {
        let held = self
            .preset()
            .reloader
            .iter()
            .flat_map(|reloader| reloader.held());
        self.file().rewrite(self.knobs(), held, folder, inlines)
    }

    /// The gain before the rack, in decibels.
    pub fn input_gain_db(&self) -> f64 {
        self.input_gain_db
    }

    /// Glides the gain before the rack, within ±60 dB. NaN is ignored.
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
        self.levels.set_muted(muted);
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

    /// Each dynamics stage's index, and its mean gain reduction in dB since the last call.
    #[doc(hidden)]
    pub fn take_reductions(&mut self) -> Vec<(usize, f32)> {
        let reloader = self.preset_mut().reloader.as_mut();
        reloader
            .map(|reloader| reloader.take_reductions())
            .unwrap_or_default()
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
