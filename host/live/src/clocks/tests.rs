//! Two devices in simulated time.

use std::f64::consts::TAU;

use super::*;

/// Callbacks that are due at a steady pace, and come late at random.
#[derive(Clone, Copy)]
struct Device {
    rate: u32,
    ppm: f64,
    sizes: (usize, usize),
    /// When it starts, and the most that a callback is late, in seconds.
    offset: f64,
    jitter: f64,
    /// When it stalls for 100 ms, and whether it then catches up or has lost that time.
    stall: Option<(f64, bool)>,
}

const CARD: Device = Device {
    rate: 48_000,
    ppm: 0.0,
    sizes: (256, 256),
    offset: 0.0,
    jitter: 0.001,
    stall: None,
};

struct Calls {
    device: Device,
    is_input: bool,
    random: u64,
    frame: u64,
    /// The next callback.
    time: f64,
    frames: usize,
}

impl Calls {
    fn new(device: Device, is_input: bool) -> Self {
        let random = 0x9e37_79b9 + u64::from(is_input);
        let mut calls = Self {
            device,
            is_input,
            random,
            frame: 0,
            time: 0.0,
            frames: 0,
        };
        calls.advance();
        calls
    }

    fn uniform(&mut self) -> f64 {
        self.random = self
            .random
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (self.random >> 11) as f64 / (1_u64 << 53) as f64
    }

    fn time_of(&self, frame: u64) -> f64 {
        let Device {
            rate, ppm, offset, ..
        } = self.device;
        offset + frame as f64 / (f64::from(rate) * (1.0 + ppm * 1e-6))
    }

    fn advance(&mut self) {
        let (least, most) = self.device.sizes;
        self.frame += self.frames as u64;
        self.frames = least + (self.uniform() * (most - least + 1) as f64) as usize;
        let due = self.time_of(self.frame + if self.is_input { self.frames as u64 } else { 0 });
        let due = match self.device.stall {
            Some((start, true)) if due >= start => due.max(start + 0.1),
            Some((start, false)) if due >= start => due + 0.1,
            _ => due,
        };
        self.time = self.time.max(due + self.uniform() * self.device.jitter);
    }
}

struct Rig {
    input: Calls,
    output: Calls,
    timing: Timing,
}

impl Rig {
    fn new(input: Device, output: Device, cadence: Cadence) -> Self {
        Self {
            input: Calls::new(input, true),
            output: Calls::new(output, false),
            timing: Timing {
                input_rate: input.rate,
                output_rate: output.rate,
                clock: Clock::Auto,
                cadence,
                latency: None,
            },
        }
    }

    /// Runs the pacer alone. Gives the dropouts, and each second's true latency in milliseconds.
    fn count(mut self, seconds: usize) -> (usize, Vec<f64>) {
        let mut pacer = Pacer::new(self.timing);
        let (mut taken, mut delivered_at, mut delivery) = (0.0, 0.0, 0);
        let (mut dropouts, mut was_flowing, mut latencies) = (0, false, Vec::new());
        while latencies.len() < seconds {
            let (input, output) = (&mut self.input, &mut self.output);
            if input.time <= output.time {
                (delivered_at, delivery) = (input.time, delivery.max(input.frames));
                input.advance();
                continue;
            }
            let supply = Supply {
                queued: input.frame as f64 - taken,
                age: (output.time - delivered_at) * f64::from(input.device.rate),
                delivery: std::mem::take(&mut delivery),
            };
            let verdict = pacer.pace(output.frames, supply);
            dropouts += usize::from(was_flowing && (verdict.step.is_none() || verdict.skip > 0));
            was_flowing = verdict.step.is_some();
            taken += verdict.skip as f64;
            if output.time >= 1.0 + latencies.len() as f64 {
                let lost = |calls: &Calls| match calls.device.stall {
                    Some((start, false)) if output.time > start => 0.1,
                    _ => 0.0,
                };
                let heard = output.time_of(output.frame) + lost(output);
                latencies.push(1e3 * (heard - input.time_of(taken as u64) - lost(input)));
            }
            taken += verdict.step.unwrap_or(0.0) * output.frames as f64;
            output.advance();
        }
        (dropouts, latencies)
    }

    /// Runs the whole bridge on a mono signal, and hands over what each callback plays.
    fn play(
        mut self,
        seconds: f64,
        signal: impl Fn(u64) -> f32,
        mut hear: impl FnMut(&[f32]),
    ) -> Gauges {
        let intake = Intake {
            device_channels: 2,
            routing: vec![1],
        };
        let (mut capture, mut feed) = bridge(intake, self.timing);
        let (gauges, epoch, mut buffer) = (Gauges::default(), Instant::now(), Vec::new());
        while self.output.time < seconds {
            let calls = if self.input.time <= self.output.time {
                &mut self.input
            } else {
                &mut self.output
            };
            let now = epoch + Duration::from_secs_f64(calls.time);
            buffer.clear();
            if calls.is_input {
                buffer.extend(
                    (calls.frame..)
                        .take(calls.frames)
                        .flat_map(|frame| [9.0, signal(frame)]),
                );
                capture.run(&buffer, now);
            } else {
                buffer.resize(calls.frames, 0.0);
                feed.prepare(calls.frames, now, &gauges);
                buffer.chunks_mut(BLOCK).for_each(|piece| feed.read(piece));
                hear(&buffer);
            }
            calls.advance();
        }
        gauges
    }

    /// For a half-scale sine, the most that the output strays from one after its first second.
    fn roughness(self, seconds: f64, hertz: f64) -> (f64, Gauges) {
        let (input_rate, output_rate) = (self.timing.input_rate, self.timing.output_rate);
        let sine =
            |frame| (0.5 * (TAU * hertz * frame as f64 / f64::from(input_rate)).sin()) as f32;
        let twice_cosine = 2.0 * (TAU * hertz / f64::from(output_rate)).cos();
        let (mut older, mut old, mut count, mut worst, mut peak) = (0.0, 0.0, 0, 0.0_f64, 0.0_f64);
        let gauges = self.play(seconds, sine, |samples| {
            for sample in samples.iter().copied().map(f64::from) {
                if count > output_rate {
                    worst = worst.max((sample - twice_cosine * old + older).abs());
                    peak = peak.max(sample);
                }
                (older, old, count) = (old, sample, count + 1);
            }
        });
        assert!((peak - 0.5).abs() < 0.002, "the peak is {peak}");
        (worst, gauges)
    }
}

fn spread(latencies: &[f64]) -> f64 {
    let (least, most) = latencies
        .iter()
        .fold((f64::MAX, f64::MIN), |(a, b), &x| (a.min(x), b.max(x)));
    most - least
}

#[test]
fn an_hour_of_drift_and_jitter_has_no_dropout() {
    let other = Device {
        rate: 44_100,
        sizes: (64, 512),
        ..CARD
    };
    for (input, ppm) in [
        (CARD, 200.0),
        (CARD, -200.0),
        (other, 200.0),
        (other, -200.0),
    ] {
        let (dropouts, latencies) =
            Rig::new(Device { ppm, ..input }, CARD, Cadence::Steady).count(3600);
        assert_eq!(dropouts, 0, "at {ppm} ppm");
        assert!(
            spread(&latencies) < 2.0,
            "{} ms at {ppm} ppm",
            spread(&latencies)
        );
        assert!(
            spread(&latencies[60..]) < 0.3,
            "{} ms at {ppm} ppm",
            spread(&latencies[60..])
        );
    }
}

#[test]
fn a_server_that_calls_back_loosely_is_steered_only_if_it_drifts() {
    let server = Device {
        sizes: (512, 512),
        jitter: 0.01,
        ..CARD
    };
    for ppm in [200.0, -200.0] {
        assert_eq!(
            Rig::new(Device { ppm, ..server }, server, Cadence::Loose)
                .count(3600)
                .0,
            0
        );
    }
    let gauges = Rig::new(server, server, Cadence::Loose).play(60.0, |_| 0.0, |_| ());
    assert!(!gauges.resampling.load(Relaxed));
}

#[test]
fn the_same_drift_does_drop_out_when_it_is_not_steered() {
    for ppm in [200.0, -200.0] {
        let mut rig = Rig::new(Device { ppm, ..CARD }, CARD, Cadence::Steady);
        rig.timing.clock = Clock::Shared;
        assert!(rig.count(120).0 > 0);
    }
}

#[test]
fn latency_returns_to_its_target_after_a_stall() {
    for (cadence, ppm) in [(Cadence::Steady, 200.0), (Cadence::Steady, 0.0)] {
        for (input_stalls, catches_up) in
            [(true, true), (true, false), (false, true), (false, false)]
        {
            let stall = |stalls: bool| stalls.then_some((60.5, catches_up));
            let input = Device {
                ppm,
                stall: stall(input_stalls),
                ..CARD
            };
            let output = Device {
                stall: stall(!input_stalls),
                ..CARD
            };
            let (dropouts, latencies) = Rig::new(input, output, cadence).count(120);
            let case = format!("{cadence:?}, {ppm} ppm, {input_stalls}, {catches_up}");
            assert!(dropouts <= 2, "{case}: {dropouts} dropouts");
            for latency in &latencies[62..] {
                assert!(
                    (latency - latencies[58]).abs() < 1.5,
                    "{case}: {latency} ms"
                );
            }
        }
    }
}

#[test]
fn a_margin_that_proves_too_small_grows() {
    let unruly = Device {
        jitter: 0.03,
        ..CARD
    };
    let count = |seconds| Rig::new(unruly, CARD, Cadence::Steady).count(seconds).0;
    assert!(count(60) > 0);
    assert_eq!(count(600), count(1200));
}

#[test]
fn the_latency_that_is_asked_for_is_kept() {
    let steady = Device {
        jitter: 0.0,
        ..CARD
    };
    let mut rig = Rig::new(
        Device {
            ppm: 100.0,
            ..steady
        },
        steady,
        Cadence::Steady,
    );
    rig.timing.latency = Some(0.03);
    // The input device's own period comes on top.
    assert!((rig.count(200).1[199] - 30.0 - 256.0 / 48.0).abs() < 0.1);
}

#[test]
fn one_clock_gives_the_exact_samples_in_callbacks_of_any_size() {
    let input = Device {
        sizes: (279, 279),
        ..CARD
    };
    let output = Device {
        sizes: (1, 700),
        ..CARD
    };
    let mut heard = Vec::new();
    let rig = Rig::new(input, output, Cadence::Steady);
    let gauges = rig.play(
        20.0,
        |frame| frame as f32,
        |samples| heard.extend_from_slice(samples),
    );
    assert!(
        heard[48_000..]
            .windows(2)
            .all(|pair| pair[1] == pair[0] + 1.0)
    );
    assert!(!gauges.resampling.load(Relaxed));
}

#[test]
fn resampling_begins_without_a_seam_and_finds_the_drift() {
    let rig = Rig::new(
        Device {
            ppm: -200.0,
            ..CARD
        },
        CARD,
        Cadence::Steady,
    );
    let (roughness, gauges) = rig.roughness(45.0, 1000.0);
    assert!(roughness < 5e-5, "{roughness}");
    assert!(
        (gauges.drift.get() + 200.0).abs() < 15.0,
        "{}",
        gauges.drift.get()
    );
}

#[test]
#[ignore = "it takes minutes"]
fn an_hour_of_audio_crosses_two_clocks_unbroken() {
    for ppm in [200.0, -200.0] {
        let rig = Rig::new(Device { ppm, ..CARD }, CARD, Cadence::Steady);
        let (roughness, gauges) = rig.roughness(3600.0, 1000.0);
        assert!(roughness < 5e-5, "{roughness}");
        assert_eq!(gauges.underruns.get(), 0);
    }
}

#[test]
fn an_underrun_fades_and_is_counted() {
    let input = Device {
        stall: Some((2.0, false)),
        ..CARD
    };
    let mut heard = Vec::new();
    let rig = Rig::new(input, CARD, Cadence::Steady);
    let gauges = rig.play(3.0, |_| 1.0, |samples| heard.extend_from_slice(samples));
    assert_eq!(gauges.underruns.get(), 1);
    assert_eq!(
        (heard[90_000], heard[98_500], heard[120_000]),
        (1.0, 0.0, 1.0)
    );
    assert!(
        heard
            .windows(2)
            .all(|pair| (pair[1] - pair[0]).abs() < 0.007)
    );
}

#[test]
fn the_resampler_is_within_90_db_of_a_sine_and_rejects_aliases() {
    for (from, to, hertz, gain) in [
        (44_100.0, 48_000.0, 19_000.0, 1.0),
        (48_000.0, 48_010.0, 1000.0, 1.0),
        (8_000.0, 192_000.0, 3000.0, 1.0),
        (192_000.0, 44_100.0, 19_000.0, 1.0),
        (96_000.0, 48_000.0, 27_000.0, 0.0),
    ] {
        let sine = |seconds: f64| (TAU * hertz * seconds).sin();
        let (mut producer, mut ring) = HeapRb::new(20_000).split();
        producer.push_iter((0..).map(|frame| sine(f64::from(frame) / from) as f32));
        let (mut resampler, mut output) = (Resampler::new(1, Some(from / to)), [0.0; 3000]);
        output
            .chunks_mut(BLOCK - 1)
            .for_each(|piece| resampler.read(&mut ring, from / to, piece));
        for (frame, &sample) in output.iter().enumerate().skip(1000) {
            let error = (f64::from(sample) - gain * sine(frame as f64 / to)).abs();
            assert!(error < 3.2e-5, "{from} to {to}: {error}");
        }
    }
}

#[test]
fn after_a_doze_no_sound_is_dropped_however_late_the_output_starts() {
    let intake = Intake {
        device_channels: 1,
        routing: vec![0],
    };
    let timing = Rig::new(CARD, CARD, Cadence::Loose).timing;
    let ((mut capture, mut feed), gauges) = (bridge(intake, timing), Gauges::default());
    let (epoch, mut heard) = (Instant::now(), Vec::<f32>::new());
    // Both sides rest at block 200. Sound comes at 300, and the output takes one block and stalls.
    for block in 0..800_u32 {
        let now = epoch + Duration::from_millis(5) * block;
        if !(200..300).contains(&block) {
            let count = |frame: u32| (240 * block + frame).saturating_sub(240 * 300) as f32;
            capture.run(&Vec::from_iter((0..240).map(count)), now);
        }
        if block == 300 {
            feed.wake();
        }
        if !(200..300).contains(&block) && !(306..360).contains(&block) {
            let mut output = [0.0; 240];
            feed.prepare(240, now, &gauges);
            feed.read(&mut output);
            heard.extend(output.into_iter().filter(|&sample| sample != 0.0));
        }
    }
    assert!(heard.len() > 100_000);
    assert!(
        heard
            .iter()
            .zip(1..)
            .all(|(&sample, count)| sample == count as f32)
    );
}
