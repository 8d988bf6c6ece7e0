//! What was set while a rack played outlasts every reload that does not edit it.

mod rig;

use baton_conformance::{Noise, peak};
use baton_control::{Controller, Processor};
use baton_effects::Options;
use baton_engine::Format;
use rig::{MONO, play, rack};

fn start(text: &str) -> (Controller, Processor) {
    let mut controller = Controller::new(rack(text), &Options::default());
    let processor = controller.start(MONO, 1).unwrap();
    (controller, processor)
}

/// 1 kHz, so that it is unbroken from one call to the next.
fn tone(frame: usize) -> f32 {
    0.1 * (std::f32::consts::TAU * (frame % 48) as f32 / 48.0).sin()
}

/// The least and greatest gain of the tone, in dB, in any millisecond of the next so many.
fn gains(processor: &mut Processor, milliseconds: usize) -> (f32, f32) {
    let heard = play(processor, tone, milliseconds);
    let levels = heard
        .chunks(48)
        .map(|cycle| 20.0 * (peak(cycle) / 0.1).log10());
    levels.fold((f32::MAX, f32::MIN), |(least, most), db| {
        (least.min(db), most.max(db))
    })
}

#[track_caller]
fn assert_stays_at(processor: &mut Processor, db: f32, milliseconds: usize, what: &str) {
    let (least, most) = gains(processor, milliseconds);
    assert!(
        least > db - 1.0 && most < db + 0.5,
        "{what}: {least} to {most} dB"
    );
}

#[test]
fn a_value_and_a_bypass_follow_their_stages_through_any_edit() {
    let (vol, cut) = ("vol: gain 0", "cut: gain +20");
    for (old, new) in [
        ("VOL; notch 9k; CUT", "notch 9k; CUT; VOL"),
        (
            "VOL; delay 30ms mix=100%; CUT",
            "CUT; delay 30ms mix=100%; VOL",
        ),
        ("VOL; CUT", "chain { chain { VOL } }; oversample { CUT }"),
        ("chain { VOL; CUT }", "chain { VOL; limiter; CUT }"),
        ("VOL; CUT", "other: gain 0; chain { VOL; CUT }"),
        (
            "parallel { chain { VOL; CUT }; gain -200 }",
            "parallel { gain -200; chain { CUT; VOL } }",
        ),
        (
            "chain { VOL; CUT }",
            "chain { VOL; CUT; delay 20ms mix=100% }; limiter",
        ),
    ] {
        for (old, new) in [(old, new), (new, old)] {
            // With their labels, and without.
            for skip in [0, 5] {
                let [old, new] = [old, new].map(|text| {
                    text.replace("VOL", &vol[skip..])
                        .replace("CUT", &cut[skip..])
                });
                if skip > 0 && (old.clone() + &new).contains("other") {
                    continue;
                }
                let (mut controller, mut processor) = start(&old);
                let find = |controller: &Controller, db| {
                    let mut panels = controller.panels().iter();
                    let is_it = |panel: &baton_engine::Panel| {
                        &*panel.name == "gain" && panel.params[0].value == db
                    };
                    panels.rposition(is_it).unwrap()
                };
                controller
                    .set_at(find(&controller, 0.0), "db", -40.0)
                    .unwrap();
                controller.bypass_at(find(&controller, 20.0), true).unwrap();
                play(&mut processor, tone, 200);
                controller.reload(rack(&new)).unwrap();
                assert_stays_at(&mut processor, -40.0, 300, &format!("{old} to {new}"));
            }
        }
    }
}

#[test]
fn a_value_outlasts_a_change_of_how_its_stage_is_built() {
    for (old, new, param, value) in [
        (
            "saturate curve=tanh drive=0",
            "saturate curve=cubic drive=0",
            "makeup",
            -40.0,
        ),
        ("peak 1k gain=0", "highshelf 20 gain=0", "gain", -40.0),
        (
            "gain lfo(-40dB..0dB rate=1Hz)",
            "chain { x: gain lfo(-40dB..0dB rate=1Hz) }",
            "db",
            -40.0,
        ),
    ] {
        let label = if new.contains("x:") { "" } else { "x: " };
        let (mut controller, mut processor) = start(&format!("x: {old}"));
        controller.set("x", param, value).unwrap();
        play(&mut processor, tone, 400);
        let (_, before) = gains(&mut processor, 10);
        controller.reload(rack(&format!("{label}{new}"))).unwrap();
        let (_, most) = gains(&mut processor, 1000);
        assert!(
            before < -39.0 && most < before + 1.0,
            "{new}: {before} to {most} dB"
        );
    }
}

#[test]
fn a_slow_compressor_that_is_moved_has_turned_down_before_it_is_heard() {
    for slow in ["attack=200ms", "detect=rms window=200ms"] {
        let stage = format!("c: compressor threshold=0dB ratio=20 {slow}");
        let (mut controller, mut processor) = start(&stage);
        controller.set("c", "threshold", -50.0).unwrap();
        play(&mut processor, tone, 3000);
        let (_, before) = gains(&mut processor, 10);
        controller
            .reload(rack(&format!("chain {{ {stage} }}")))
            .unwrap();
        assert!(before < -20.0);
        assert_stays_at(&mut processor, before, 1500, slow);
    }
}

#[test]
fn a_narrow_cut_that_is_moved_has_settled_before_it_is_heard() {
    let (mut controller, mut processor) = start("cut: notch 2k q=100; gain 0");
    controller.set("cut", "freq", 1000.0).unwrap();
    play(&mut processor, tone, 1000);
    controller
        .reload(rack("chain { cut: notch 2k q=100 }"))
        .unwrap();
    let (_, most) = gains(&mut processor, 600);
    assert!(most < -45.0, "{most} dB");
}

#[test]
fn stages_that_read_alike_are_told_apart_by_what_is_around_them() {
    for (old, set, new, expected) in [
        ("gain 0; notch 9k; gain 0", 2, "notch 9k; gain 0", 1),
        ("notch 9k; gain 0", 1, "gain 0; notch 9k; gain 0", 2),
        (
            "gain 0 midi(cc=1); gain 0 midi(cc=2)",
            0,
            "gain 0 midi(cc=2); gain 0 midi(cc=1)",
            1,
        ),
        (
            "chain { gain 0; notch 9k }; chain { gain 0 }",
            1,
            "chain { gain 0 }; chain { gain 0; notch 9k }",
            3,
        ),
        ("a: gain 0; b: gain 0", 0, "b: gain 0; renamed: gain 0", 1),
    ] {
        let (mut controller, _processor) = start(old);
        controller.set_at(set, "db", -40.0).unwrap();
        controller.reload(rack(new)).unwrap();
        let panels = controller.panels().iter().enumerate();
        let held = panels.filter(|(_, panel)| panel.params[0].value == -40.0);
        assert_eq!(Vec::from_iter(held.map(|(at, _)| at)), [expected], "{new}");
    }
}

#[test]
fn a_new_copy_of_a_label_starts_where_the_label_was_set() {
    let (mut controller, mut processor) = start("vol: gain 0");
    controller.set("vol", "db", -40.0).unwrap();
    play(&mut processor, tone, 100);
    controller
        .reload(rack("repeat 2 { vol: gain 0 }; gain +40"))
        .unwrap();
    assert_stays_at(&mut processor, -40.0, 200, "two copies");
}

#[test]
fn editing_a_value_ends_its_live_one_and_no_other() {
    let (mut controller, _processor) = start("x: peak 1k gain=0; notch 9k");
    controller.set("x", "freq", 500.0).unwrap();
    controller.set("x", "gain", -9.0).unwrap();
    for (text, expected) in [
        ("notch 9k; x: peak 2k gain=0", [2000.0, -9.0]),
        ("x: peak 1k gain=0", [1000.0, -9.0]),
    ] {
        controller.reload(rack(text)).unwrap();
        let panel = controller.panels().last().unwrap();
        let value = |name| panel.params[panel.find(name).unwrap()].value;
        assert_eq!([value("freq"), value("gain")], expected);
    }
}

#[test]
fn a_faulted_stage_comes_back_from_silence_to_its_live_value() {
    for is_noticed in [true, false] {
        let (mut controller, mut processor) = start("vol: gain 0");
        controller.set("vol", "db", 120.0).unwrap();
        assert_eq!(play(&mut processor, |_| 1e35, 50).last(), Some(&0.0));
        controller.set("vol", "db", -40.0).unwrap();
        if is_noticed {
            assert_eq!(controller.poll().len(), 1);
        }
        controller.reload(rack("vol: gain 0; notch 9k")).unwrap();
        assert!(!is_noticed || gains(&mut processor, 30).1 < -200.0);
        assert!(gains(&mut processor, 100).1 < -39.5);
        assert_stays_at(&mut processor, -40.0, 100, "mended");
    }
}

#[test]
fn a_fault_is_not_forgotten_for_a_reload_that_only_glides() {
    let (mut controller, mut processor) = start("a: gain 120; b: gain 0");
    play(&mut processor, |_| 1e35, 10);
    controller.reload(rack("a: gain 120; b: gain -1")).unwrap();
    assert!(controller.poll().len() == 1 && controller.is_faulted(0));
}

#[test]
fn a_stage_that_fails_during_a_fade_starts_again_with_the_latest_value() {
    let (mut controller, mut processor) = start("vol: gain 60");
    controller.reload(rack("vol: gain 60; notch 9k")).unwrap();
    play(&mut processor, |_| 1e37, 10);
    controller.set("vol", "db", -40.0).unwrap();
    assert!(gains(&mut processor, 150).1 < -39.5);
    assert_stays_at(&mut processor, -40.0, 100, "started again");
}

#[test]
fn a_value_sent_during_a_reload_is_not_undone_by_it() {
    let (mut controller, mut processor) = start("echo: delay 0.5ms mix=0%");
    controller
        .reload(rack("notch 9k; echo: delay 0.5ms mix=50%"))
        .unwrap();
    play(&mut processor, tone, 10);
    controller.set("echo", "mix", 0.0).unwrap();
    assert_stays_at(
        &mut processor,
        0.0,
        200,
        "half a cycle of echo cancels the tone",
    );
}

/// A line of a rack in which only the gains change the level of a constant.
#[derive(Clone)]
enum Line {
    /// An index into [`Knob`]s.
    Gain(usize),
    Plain(String),
    Open(&'static str),
    Close,
}

struct Knob {
    written: f64,
    value: f64,
    bypassed: bool,
    /// The gains that may still be heard, each with the millisecond after which it may not.
    recent: Vec<(f64, usize)>,
}

impl Knob {
    fn db(&self) -> f64 {
        if self.bypassed { 0.0 } else { self.value }
    }
}

struct Editor {
    noise: Noise,
    lines: Vec<Line>,
    knobs: Vec<Knob>,
}

impl Editor {
    fn text(&self) -> String {
        let lines = self.lines.iter().map(|line| match *line {
            Line::Gain(knob) => {
                let db = self.knobs[knob].written;
                match knob {
                    0 | 1 => format!("k{knob}: gain {db}\n"),
                    2 => format!("gain {db} midi(cc=7)\n"),
                    _ => format!("gain {db}\n"),
                }
            }
            Line::Plain(ref text) => format!("{text}\n"),
            Line::Open(name) => format!("{name} {{\n"),
            Line::Close => "}\n".into(),
        });
        lines.collect()
    }

    fn stage(&self, knob: usize) -> usize {
        let mut stages = self
            .lines
            .iter()
            .filter(|line| !matches!(line, Line::Close));
        (stages.position(|line| matches!(line, Line::Gain(it) if *it == knob))).unwrap()
    }

    fn plain(&mut self) -> Line {
        let number = self.noise.below(80) + 1;
        Line::Plain(match self.noise.below(6) {
            0 => format!("lowpass {}", 1000 + 50 * number),
            1 => format!("peak {} gain=1", 1000 + 50 * number),
            2 => "limiter ceiling=0dB".into(),
            3 => format!("delay {number}ms mix=50%"),
            _ => format!("delay {number}ms mix=100%"),
        })
    }

    /// Moves, adds, removes or rewrites a line, or wraps or unwraps some.
    fn edit(&mut self) {
        let (at, plain) = (self.noise.below(self.lines.len()), self.plain());
        let to = self.noise.below(self.lines.len());
        match (self.lines[at].clone(), self.noise.below(4)) {
            (Line::Open(_), 0 | 1) => {
                self.lines.remove(self.end(at) - 1);
                self.lines.remove(at);
            }
            (Line::Open(_), _) => {
                let moved = Vec::from_iter(self.lines.drain(at..self.end(at)));
                let to = to.min(self.lines.len());
                self.lines.splice(to..to, moved);
            }
            (Line::Plain(_), 0) => _ = self.lines.remove(at),
            (Line::Plain(_), 1) => self.lines[at] = plain,
            (Line::Close, _) | (_, 0) if self.lines.len() < 14 => self.lines.insert(to, plain),
            (Line::Close, _) => {}
            (_, 2) => {
                let name = ["chain", "channels select=1", "feedback 900ms amount=0%"];
                self.lines.insert(at + 1, Line::Close);
                self.lines.insert(at, Line::Open(name[self.noise.below(3)]));
            }
            _ => {
                let moved = self.lines.remove(at);
                self.lines.insert(to, moved);
            }
        }
    }

    /// The index after a container's closing line.
    fn end(&self, open: usize) -> usize {
        let mut depth = 0;
        let close = self.lines[open..].iter().position(|line| {
            depth +=
                i32::from(matches!(line, Line::Open(_))) - i32::from(matches!(line, Line::Close));
            depth == 0
        });
        open + close.unwrap() + 1
    }
}

/// Longer than all of a random rack's delays twice over, and the reloads that wait.
const SETTLING_MS: usize = 2500;
const LEVEL: f32 = 0.01;

#[test]
fn random_edits_never_move_the_level_that_was_set() {
    for seed in 0..30 {
        let mut editor = Editor {
            noise: Noise::new(seed),
            lines: (0..4).map(Line::Gain).collect(),
            knobs: Vec::from_iter([0.0, 0.0, -1.0, -2.0].map(|written| Knob {
                written,
                value: written,
                bypassed: false,
                recent: Vec::new(),
            })),
        };
        (0..6).for_each(|_| editor.edit());
        let (mut controller, mut processor) = start(&editor.text());
        let (mut now, mut filled, mut story) = (0, SETTLING_MS, editor.text());
        for turn in 0..40 {
            let (index, chance) = (editor.noise.below(4), editor.noise.below(24));
            let before = editor.knobs[index].db();
            let (stage, db) = (editor.stage(index), -5.0 - editor.noise.below(20) as f64);
            let knob = &mut editor.knobs[index];
            match if turn < 4 { turn } else { chance } {
                0..3 => {
                    knob.value = db;
                    controller.set_at(stage, "db", db).unwrap();
                }
                3 => {
                    knob.bypassed ^= true;
                    controller.bypass_at(stage, knob.bypassed).unwrap();
                }
                4 => {
                    // The device is lost, the rack is edited meanwhile, and the device comes back.
                    drop(processor);
                    editor.edit();
                    controller.reload(rack(&editor.text())).unwrap();
                    let format = Format::new(48_000, 1).with_block(32 + editor.noise.below(200));
                    (processor, filled) = (controller.start(format, 1).unwrap(), now + SETTLING_MS);
                }
                _ if controller.is_busy() => {}
                5 => {
                    // No two are written alike.
                    knob.written -= 4.0;
                    knob.value = knob.written;
                    controller.reload(rack(&editor.text())).unwrap();
                }
                _ => {
                    (0..=editor.noise.below(3)).for_each(|_| editor.edit());
                    controller.reload(rack(&editor.text())).unwrap();
                }
            }
            story += &format!(
                "-- {now} ms, {chance}, knob {index} from {before} dB\n{}",
                editor.text()
            );
            let knob = &mut editor.knobs[index];
            if knob.db() != before {
                knob.recent.push((before, now + SETTLING_MS));
            }
            if knob.bypassed && !knob.recent.is_empty() {
                // It may still be fading out.
                knob.recent.push((knob.value, now + SETTLING_MS));
            }
            let length = match editor.noise.below(5) {
                _ if turn == 3 => SETTLING_MS,
                0 => SETTLING_MS,
                1 => 2,
                _ => editor.noise.below(200),
            };
            for _ in 0..length.div_ceil(10) {
                let heard = play(&mut processor, |_| LEVEL, length.min(10));
                let (mut least, mut most) = (0.0, 0.0);
                for knob in &mut editor.knobs {
                    knob.recent.retain(|&(_, until)| now < until);
                    let all = || knob.recent.iter().map(|&(db, _)| db);
                    least += all().fold(knob.db(), f64::min);
                    most += all().fold(knob.db(), f64::max);
                }
                let gain = |db: f64| LEVEL * 10_f32.powf(db as f32 / 20.0);
                // After a start, delays are empty and filters ring.
                let allowed = match now < filled {
                    true => -gain(most + 4.0)..gain(most + 4.0),
                    false => gain(least - 0.1)..gain(most + 0.1),
                };
                let wrong = heard.iter().find(|sample| !allowed.contains(sample));
                assert_eq!(wrong, None, "seed {seed}, {now} ms, {allowed:?}:\n{story}");
                assert_eq!(controller.poll(), []);
                now += length.min(10);
            }
        }
    }
}
