//! What each OSC address does, and what is sent back.

use std::net::SocketAddr;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use baton_control::{Controller, Peaks};
use baton_effects::{Kind, Unit};
use rosc::OscType;

use super::Session;
use crate::frontend::Action;
use crate::remote::{Argument, OscRequest};

const LEASE: Duration = Duration::from_secs(10);
const METER_GAP: Duration = Duration::from_millis(50);
const MOST_SUBSCRIBERS: usize = 8;
/// The most values in a list, and the most stages whose gain reduction is sent.
const MOST_LISTED: usize = 4096;
const MOST_METERED: usize = 64;

/// Who is sent the meters, and until when.
#[derive(Default)]
pub(super) struct Subscriptions {
    leases: Vec<(SocketAddr, Instant)>,
    peaks: Peaks,
    pub(super) due: Option<Instant>,
}

/// Something that has an address below `/baton/`, and a number.
struct Entry {
    path: String,
    /// The value, the least and the greatest.
    numbers: [f64; 3],
    unit: Unit,
}

impl Session {
    pub(super) fn obey_osc(
        &mut self,
        request: OscRequest,
        sender: SocketAddr,
        now: Instant,
    ) -> Result<(), String> {
        let OscRequest {
            label,
            name,
            argument,
        } = request;
        let path = label
            .as_ref()
            .map_or(name.clone(), |label| format!("{label}/{name}"));
        let is_knob = self
            .controller
            .knobs()
            .iter()
            .any(|knob| knob.name.to_lowercase() == path);
        let controller = &mut self.controller;
        // A button sends 1 when it is pressed, and 0 when it is let go.
        let is_pressed = !matches!(argument, Argument::Number(..0.5));
        let mut press = None;
        match (label, &*name, &argument) {
            (Some(label), "bypass", &Argument::Number(value)) => {
                return told(controller.bypass(&label, value >= 0.5));
            }
            (Some(label), _, &Argument::Number(value)) => {
                return told(controller.set(&label, &name, value));
            }
            (None, _, &Argument::Number(value)) if is_knob => {
                return told(controller.turn(&name, value));
            }
            (None, "mute", &Argument::Number(_)) => controller.set_muted(is_pressed),
            (None, "input-gain", &Argument::Number(db)) => controller.set_input_gain_db(db),
            (None, "preset", Argument::Number(_) | Argument::Text(_)) => {
                return self.select(&argument);
            }
            (None, "pause", Argument::Number(_)) => {
                return self.act(Action::Pause(is_pressed), now);
            }
            (None, "seek", &Argument::Number(seconds)) => {
                return self.act(Action::Seek(seconds), now);
            }
            (_, _, Argument::Text(_)) => {
                return Err(format!("`/baton/{path}` takes one finite number"));
            }
            _ if is_knob => return self.answer(&path, sender),
            (None, "reload", _) => press = Some(Action::Reload),
            (None, "save", _) => press = Some(Action::Save),
            (None, "tap", _) => press = Some(Action::Tap(now)),
            (None, "next", _) => press = Some(Action::Next),
            (None, "previous", _) => press = Some(Action::Previous),
            (None, "list", _) => self.list(sender),
            (None, "subscribe", _) => return self.subscribe(sender, is_pressed.then_some(now)),
            (_, _, Argument::Absent) => return self.answer(&path, sender),
            (None, _, &Argument::Number(value)) => return told(controller.turn(&name, value)),
        }
        match press.filter(|_| is_pressed) {
            // Nobody can fill the disk from afar.
            Some(Action::Save) if self.settings.save.is_none() => {
                Err("no file was named to save to".into())
            }
            Some(action) => self.act(action, now),
            None => Ok(()),
        }
    }

    fn select(&mut self, preset: &Argument) -> Result<(), String> {
        let names = &self.settings.presets;
        let index = match preset {
            Argument::Text(name) => names
                .iter()
                .position(|known| known.to_lowercase() == name.to_lowercase()),
            &Argument::Number(number) => (0..names.len()).find(|&index| index as f64 == number),
            Argument::Absent => None,
        };
        let index = index.ok_or_else(|| match names.len() {
            0 => "there are no presets".into(),
            count => format!(
                "there is no such preset; give a name, or 0 to {}",
                count - 1
            ),
        })?;
        self.controller.select(index);
        Ok(())
    }

    fn send(&self, to: SocketAddr, path: &str, args: Vec<OscType>) {
        if let Some(osc) = &self.osc {
            osc.send(to, path, args);
        }
    }

    fn answer(&self, path: &str, sender: SocketAddr) -> Result<(), String> {
        let Some(entry) = self
            .entries()
            .find(|entry| entry.path.to_lowercase() == path)
        else {
            let complaint =
                format!("`/baton/{path}` has no value; /baton/list gives those that do");
            self.send(sender, "error", vec![complaint.clone().into()]);
            return Err(complaint);
        };
        self.send(sender, &entry.path, vec![(entry.numbers[0] as f32).into()]);
        Ok(())
    }

    fn entries(&self) -> impl Iterator<Item = Entry> {
        let entry = |path: &str, numbers, unit| Entry {
            path: path.into(),
            numbers,
            unit,
        };
        let (controller, (least, most)) =
            (&self.controller, Controller::INPUT_GAINS_DB.into_inner());
        let mut all = vec![
            entry(
                "mute",
                [controller.is_muted().into(), 0.0, 1.0],
                Unit::Plain,
            ),
            entry(
                "input-gain",
                [controller.input_gain_db(), least, most],
                Unit::Decibels,
            ),
        ];
        if let Some(last) = self.settings.presets.len().checked_sub(1) {
            all.push(entry(
                "preset",
                [controller.selected() as f64, 0.0, last as f64],
                Unit::Plain,
            ));
        }
        if let Some(track) = self.track() {
            all.push(entry(
                "pause",
                [self.gauges.is_paused.load(Relaxed).into(), 0.0, 1.0],
                Unit::Plain,
            ));
            all.push(entry(
                "seek",
                [track.cue.seconds, 0.0, track.length.unwrap_or(0.0)],
                Unit::Seconds,
            ));
        }
        let knobs = controller
            .knobs()
            .iter()
            .map(move |knob| entry(&knob.name, [knob.value, knob.min, knob.max], knob.unit));
        let stages = controller
            .panels()
            .iter()
            .zip(controller.file().description().items());
        let labelled =
            stages.filter_map(|(panel, item)| Some((panel.label.as_ref()?, panel, item.effect())));
        knobs
            .chain(all)
            .chain(labelled.flat_map(move |(label, panel, effect)| {
                let params = panel.params.iter().map(move |param| {
                    let unit = match effect
                        .find_param(param.name)
                        .map(|at| effect.params[at].kind)
                    {
                        Some(Kind::Number(number)) => number.unit,
                        _ => Unit::Plain,
                    };
                    entry(
                        &format!("{label}/{}", param.name),
                        [param.value, param.min, param.max],
                        unit,
                    )
                });
                params.chain([entry(
                    &format!("{label}/bypass"),
                    [panel.bypassed.into(), 0.0, 1.0],
                    Unit::Plain,
                )])
            }))
    }

    fn list(&self, to: SocketAddr) {
        let mut count = 0;
        let mut send = |path, args| {
            self.send(to, path, args);
            count += 1;
        };
        for (index, name) in (0..).zip(&self.settings.presets) {
            send(
                "list/preset",
                vec![OscType::Int(index), name.as_str().into()],
            );
        }
        // Copies of a stage share an address.
        let mut seen = std::collections::HashSet::new();
        for Entry {
            path,
            numbers,
            unit,
        } in self
            .entries()
            .filter(|entry| seen.insert(entry.path.clone()))
            .take(MOST_LISTED)
        {
            let numbers = numbers.map(|number| (number as f32).into());
            send(
                "list/value",
                [
                    &[format!("/baton/{path}").into()],
                    &numbers[..],
                    &[unit.symbol().into()],
                ]
                .concat(),
            );
        }
        self.send(to, "list/end", vec![OscType::Int(count)]);
    }

    /// Starts or renews a subscription at this time, or else ends it.
    fn subscribe(&mut self, sender: SocketAddr, now: Option<Instant>) -> Result<(), String> {
        let Subscriptions { leases, due, .. } = &mut self.subscriptions;
        leases.retain(|(known, _)| *known != sender);
        if leases.len() == MOST_SUBSCRIBERS {
            return Err(format!(
                "the meters go to at most {MOST_SUBSCRIBERS} subscribers"
            ));
        }
        leases.extend(now.map(|now| (sender, now + LEASE)));
        *due = due.or(now);
        Ok(())
    }

    /// Takes in the latest peaks, and sends the meters if they are due.
    pub(super) fn publish(&mut self, now: Instant) {
        let subscriptions = &mut self.subscriptions;
        if subscriptions.due.is_some() {
            subscriptions.peaks.raise(&self.peaks);
        }
        if subscriptions.due.is_none_or(|due| now < due) {
            return;
        }
        subscriptions.leases.retain(|&(_, end)| now < end);
        subscriptions.due = (!subscriptions.leases.is_empty()).then(|| now + METER_GAP);
        let peaks = std::mem::take(&mut subscriptions.peaks);
        let decibels = |peaks: &[f32]| {
            peaks
                .iter()
                .map(|peak| (20.0 * peak.log10()).max(-200.0).into())
                .collect()
        };
        for &(to, _) in &self.subscriptions.leases {
            self.send(to, "meters/input", decibels(&peaks.input));
            self.send(to, "meters/output", decibels(&peaks.output));
            for &(stage, db) in self.reductions.iter().take(MOST_METERED) {
                if let Some(panel) = self.controller.panels().get(stage) {
                    let name = panel.label.as_ref().unwrap_or(&panel.name);
                    self.send(
                        to,
                        "meters/reduction",
                        vec![(stage as i32 + 1).into(), (&**name).into(), db.into()],
                    );
                }
            }
        }
    }

    /// Tells subscribers of the preset that is now heard.
    pub(super) fn publish_preset(&self) {
        for &(to, _) in &self.subscriptions.leases {
            let _ = self.answer("preset", to);
        }
    }
}

fn told(outcome: Result<(), baton_control::Error>) -> Result<(), String> {
    outcome.map_err(|error| error.to_string())
}
