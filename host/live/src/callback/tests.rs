//! The callback with its controller, and no device. Every call here is made under the [`audit`].

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use baton_conformance::peak;
use baton_control::Controller;
use baton_effects::{Options, catalog};
use baton_engine::Format;
use baton_files::Spec;
use baton_language::RackFile;
use ringbuf::traits::{Consumer, Split};
use ringbuf::{HeapCons, HeapRb};

use super::*;
use crate::clocks::{self, Cadence, Capture, Clock, Intake, Timing};
use signals::{hum, treble_db};

#[path = "../../../control/src/test_signals.rs"]
mod signals;

const SPEC: Spec = Spec {
    rate: 48_000,
    channels: 2,
};
const FORMAT: Format = Format::new(48_000, 2).with_block(BLOCK);

fn parsed(text: &str) -> RackFile {
    RackFile::parse(text).unwrap_or_else(|error| panic!("{error}"))
}

fn stereo_hum(frames: u64) -> Vec<f32> {
    (0..frames).flat_map(|frame| [hum(frame); 2]).collect()
}

fn left(stereo: &[f32]) -> Vec<f32> {
    stereo.iter().step_by(2).copied().collect()
}

struct Host {
    controller: Controller,
    callback: Callback,
    gauges: Arc<Gauges>,
    tape: HeapCons<f32>,
    /// An input device at 44.1 kHz, and the frames that it has given.
    capture: Option<(Capture, u64)>,
    epoch: Instant,
    /// The device's frames so far, interleaved.
    heard: Vec<f32>,
    width: usize,
    faults: Vec<String>,
    stop: Arc<AtomicBool>,
}

impl Host {
    fn new(rack: &str, feed: Feed, adjust: impl FnOnce(&mut Setup)) -> Self {
        let mut controller = Controller::new(parsed(rack), &Options::default());
        let (recorder, tape) = HeapRb::new(1 << 18).split();
        let mut setup = Setup {
            device_channels: 2,
            routing: vec![0, 1],
            stop: Arc::default(),
            duration: None,
            tape: Some(recorder),
            scope: Some(HeapRb::new(1000).split().0),
            gauges: Arc::default(),
        };
        adjust(&mut setup);
        let (gauges, width) = (setup.gauges.clone(), setup.device_channels);
        let stop = setup.stop.clone();
        let callback = Callback::new(controller.start(FORMAT, 2).unwrap(), feed, setup);
        Self {
            controller,
            callback,
            gauges,
            tape,
            capture: None,
            epoch: Instant::now(),
            heard: Vec::new(),
            width,
            faults: Vec::new(),
            stop,
        }
    }

    fn playing(rack: &str, file: &[f32], adjust: impl FnOnce(&mut Setup)) -> Self {
        let (mut tap, feed) = FileFeed::new(SPEC, false);
        tap.push(file);
        tap.end();
        Self::new(rack, Feed::File(feed), adjust)
    }

    /// With a hum from an input device.
    fn live(rack: &str) -> Self {
        let intake = Intake {
            device_channels: 1,
            routing: vec![0, 0],
        };
        let timing = Timing {
            input_rate: 44_100,
            output_rate: 48_000,
            clock: Clock::Auto,
            cadence: Cadence::Steady,
            latency: None,
        };
        let (capture, feed) = clocks::bridge(intake, timing);
        let mut host = Self::new(rack, Feed::Capture(feed), |_| ());
        host.capture = Some((capture, 0));
        host
    }

    fn call(&mut self, frames: usize) {
        self.exchange();
        let (channels, start) = (self.width, self.heard.len());
        let now = self.epoch + Duration::from_secs_f64((start / channels) as f64 / 48e3);
        let due = (start / channels) as u64 * 441 / 480;
        let given = self
            .capture
            .as_mut()
            .map_or(due, |(_, given)| std::mem::replace(given, due));
        let input: Vec<f32> = (given..due).map(hum).collect();
        let mut buffer = vec![9.0; frames * channels];
        audit::assert_real_time(|| {
            if let Some((capture, _)) = &mut self.capture {
                capture.run(&input, now);
            }
            self.callback
                .run(&mut buffer, now, || Duration::from_micros(1));
        });
        self.heard.extend(buffer);
        self.exchange();
    }

    fn exchange(&mut self) {
        let faults = self.controller.poll();
        self.faults.extend(faults.iter().map(ToString::to_string));
    }

    fn is_finished(&self) -> bool {
        self.gauges.finished.load(Relaxed)
    }

    /// Plays in callbacks of 96 frames, and gives the peak of the last 20 ms.
    fn play(&mut self, milliseconds: usize) -> f32 {
        (0..milliseconds / 2).for_each(|_| self.call(96));
        peak(&self.heard[self.heard.len().saturating_sub(1920)..])
    }

    fn reload(&mut self, rack: &str) {
        while self.controller.is_busy() {
            self.call(96);
        }
        self.controller.reload(parsed(rack)).unwrap();
    }
}

#[test]
fn swaps_parameters_faults_and_meters_touch_neither_heap_nor_kernel() {
    let mut host = Host::live("");
    host.play(100);
    let examples = catalog().iter().map(|effect| effect.example);
    for example in
        examples.filter(|example| !example.contains("room.wav") && !example.contains(".nam"))
    {
        let mut trial = Controller::new(parsed(example), &Options::default());
        if trial.start(FORMAT, 2).is_err() {
            continue;
        }
        host.reload(&format!("knob: peak 1k gain=2; {example}"));
        host.play(10);
        host.controller.set("knob", "freq", 300.0).unwrap();
        host.controller.set_muted(!host.controller.is_muted());
        host.controller
            .set_input_gain_db(host.controller.input_gain_db() + 1.0);
        host.reload(&format!("knob: peak 1k gain=3; notch 5k; {example}"));
        host.controller.bypass("knob", true).unwrap();
    }
    assert_eq!(host.faults, [""; 0]);
    host.reload("repeat 8 { gain +120 }");
    host.play(400);
    assert!(
        host.faults[0].contains("NaN or infinity"),
        "{:?}",
        host.faults
    );
    host.stop.store(true, Relaxed);
    host.play(40);
    assert!(host.is_finished());
}

#[test]
fn any_callback_sizes_give_what_the_rack_gives() {
    let rack = "highpass 80; compressor threshold=-20dB ratio=3; reverb decay=1s mix=30%; limiter";
    let (file, mut expected) = (stereo_hum(20_000), vec![0.0; 40_000]);
    let mut alone = parsed(rack)
        .build(Format::new(48_000, 2), &Options::default())
        .unwrap()
        .rack;
    alone.process_interleaved(&file, &mut expected);
    for sizes in [&[32][..], &[279], &[128, 279, 0, 1, 4000, 31]] {
        let mut host = Host::playing(rack, &file, |_| ());
        let mut sizes = sizes.iter().cycle();
        while host.heard.len() < expected.len() {
            host.call(*sizes.next().unwrap());
        }
        assert!(
            host.heard
                .iter()
                .zip(&expected)
                .all(|(a, b)| (a - b).abs() < 2e-7)
        );
    }
}

#[test]
fn outputs_reach_the_chosen_channels() {
    let mut host = Host::playing("", &[0.25, -2.0], |setup| {
        (setup.device_channels, setup.routing) = (5, vec![3, 1]);
    });
    host.call(2);
    assert_eq!(
        host.heard,
        [0.0, -2.0, 0.0, 0.25, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
    );
    assert_eq!(host.gauges.clipped.get(), 1);
    assert_eq!(host.controller.take_peaks().output, [0.25, 2.0]);
}

#[test]
fn a_file_ends_after_its_last_echo() {
    let mut host = Host::playing("delay 500ms mix=100%; limiter", &stereo_hum(4800), |_| ());
    assert!(host.play(600) > 0.25 && !host.is_finished());
    host.play(600);
    assert!(host.is_finished());
}

#[test]
fn a_trough_is_not_the_end_of_a_tail() {
    let rack = "delay 50ms feedback=80%; tremolo 1Hz depth=100% shape=square";
    let mut host = Host::playing(rack, &stereo_hum(4800), |_| ());
    host.play(700);
    assert!(host.play(300) > 1e-3 && !host.is_finished());
}

#[test]
fn without_a_tail_a_file_keeps_its_length() {
    let mut host = Host::playing("highpass 80; limiter", &stereo_hum(1234), |_| ());
    host.play(100);
    let latency = (host.gauges.rack_latency.get() * 48e3).round() as usize;
    assert!(host.is_finished() && latency > 0);
    assert_eq!(host.tape.pop_iter().count(), 2 * (1234 + latency));
}

#[test]
fn mute_stop_and_duration_fade_and_the_tape_has_it_all() {
    let mut host = Host::playing("", &stereo_hum(48_000), |setup| {
        setup.duration = Some(24_123)
    });
    host.play(102);
    host.controller.set_muted(true);
    assert_eq!(host.play(100), 0.0);
    host.controller.set_muted(false);
    host.controller.set_input_gain_db(-6.0);
    assert!((host.play(100) - 0.251 * 0.501).abs() < 1e-4);
    assert_eq!((host.play(300), host.is_finished()), (0.0, true));
    assert!(treble_db(&left(&host.heard)) < -80.0);
    assert_eq!(
        host.tape.pop_iter().collect::<Vec<_>>(),
        host.heard[..2 * 24_123]
    );

    let mut host = Host::playing("", &stereo_hum(48_000), |_| ());
    host.play(102);
    host.stop.store(true, Relaxed);
    assert_eq!((host.play(60), host.is_finished()), (0.0, true));
    assert!(treble_db(&left(&host.heard)) < -80.0);
}

#[test]
fn a_slow_decoder_gives_faded_silence_and_loses_nothing() {
    let (mut tap, feed) = FileFeed::new(SPEC, false);
    let mut host = Host::new("", Feed::File(feed), |_| ());
    host.play(20);
    tap.push(&[0.5; 30_000]);
    // A first callback that is longer than what has been decoded must not use it up.
    host.call(32_768);
    assert_eq!(
        (host.gauges.file_frames.get(), host.gauges.underruns.get()),
        (0, 0)
    );
    host.heard.clear();
    assert_eq!((host.play(400), host.gauges.underruns.get()), (0.0, 1));
    tap.push(&[0.5; 30_000]);
    assert_eq!(host.play(100), 0.5);
    assert!(
        left(&host.heard)[1000..]
            .windows(2)
            .all(|pair| (pair[1] - pair[0]).abs() < 0.004)
    );
    tap.end();
    host.play(300);
    assert_eq!(
        (host.gauges.file_frames.get(), host.is_finished()),
        (30_000, true)
    );
}

#[test]
fn the_rack_sleeps_once_its_tail_is_over_and_wakes_with_the_first_frame() {
    let intake = Intake {
        device_channels: 1,
        routing: vec![0, 0],
    };
    let timing = Timing {
        input_rate: 48_000,
        output_rate: 48_000,
        clock: Clock::Auto,
        cadence: Cadence::Duplex,
        latency: None,
    };
    let (mut capture, feed) = clocks::bridge(intake, timing);
    let mut host = Host::new("echo: delay 2.5s mix=50%", Feed::Capture(feed), |_| ());
    host.gauges.may_sleep.store(true, Relaxed);
    // Plays a click and then silence, and gives the frames that sounded.
    let mut click = |host: &mut Host, seconds: usize| {
        host.heard.clear();
        for block in 0..100 * seconds {
            let mut input = [0.0; 480];
            input[0] = f32::from(block == 0);
            capture.run(&input, host.epoch);
            host.call(480);
        }
        let heard = left(&host.heard);
        Vec::from_iter((0..heard.len()).filter(|&frame| heard[frame] != 0.0))
    };
    for _ in 0..2 {
        assert_eq!(click(&mut host, 10), [0, 120_000]);
        assert!(host.gauges.is_asleep.load(Relaxed));
    }
    // A mute is carried out at once, and not when the next sound comes.
    host.controller.set_muted(true);
    for _ in 0..5 {
        host.call(480);
    }
    assert_eq!(click(&mut host, 1), [0; 0]);
}
