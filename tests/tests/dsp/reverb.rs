use baton_effects::SimdLevel;
use baton_engine::Format;
use baton_tests::{
    STEREO, build, build_with, error_db, impulse, noise, options, peak, rms_db, run, run_text,
};

/// Schroeder's backward integral of one octave band, from −5 to −35 dB, as in ISO 3382.
fn rt60(settings: &str, rate: u32, band_hz: u32, seconds: f64) -> f64 {
    let text = format!("reverb mix=100% {settings}; repeat 3 {{ bandpass {band_hz}Hz q=0.8 }}");
    let output = run(
        &mut build(&text, Format::new(rate, 2)),
        &impulse(2, (seconds * f64::from(rate)) as usize, 1.0),
    );
    let mut energy = 0.0;
    let mut remaining: Vec<f64> = (0..output[0].len())
        .rev()
        .map(|frame| {
            energy += output
                .iter()
                .map(|channel| f64::from(channel[frame]).powi(2))
                .sum::<f64>();
            energy
        })
        .collect();
    remaining.reverse();
    let frame_at =
        |db: f64| remaining.partition_point(|&left| left > energy * 10f64.powf(db / 10.0));
    2.0 * (frame_at(-35.0) - frame_at(-5.0)) as f64 / f64::from(rate)
}

#[test]
fn rt60_is_within_a_tenth_of_the_decay() {
    for decay in [0.2, 0.5, 0.8, 1.8, 5.0, 15.0] {
        for (rate, extra) in [
            (48_000, ""),
            (8_000, "damping=100%"),
            (192_000, "modulation=0%"),
            (44_100, "size=50% damping=100%"),
        ] {
            for band in [500, 1000] {
                let measured = rt60(
                    &format!("decay={decay}s {extra}"),
                    rate,
                    band,
                    1.2 * decay + 0.2,
                );
                assert!(
                    (measured / decay - 1.0).abs() < 0.1,
                    "{measured} s for {decay} s at {rate} Hz, {band} Hz band, {extra}"
                );
            }
        }
    }
}

#[test]
fn damping_shortens_the_highs() {
    assert!((rt60("decay=2s damping=0%", 48_000, 8000, 2.5) / 2.0 - 1.0).abs() < 0.1);
    assert!(rt60("decay=2s damping=100%", 48_000, 8000, 2.5) < 1.4);
}

#[test]
fn the_tail_is_as_dense_as_noise_and_its_sides_differ() {
    let output = run_text("reverb decay=3s mix=100%", &impulse(2, 24_000, 1.0));
    // Abel and Huang's echo density: Gaussian noise has 31.7% of its samples beyond one deviation.
    for window in output[0][4800..].chunks(1920) {
        let deviation = 10f64.powf(rms_db(window) / 20.0) as f32;
        let density = window
            .iter()
            .filter(|sample| sample.abs() > deviation)
            .count() as f64
            / window.len() as f64
            / 0.3173;
        assert!(density > 0.85, "{density}");
    }
    let product: f32 = output[0]
        .iter()
        .zip(&output[1])
        .map(|(left, right)| left * right)
        .sum();
    let power: f32 = output[0].iter().map(|sample| sample * sample).sum();
    assert!((product / power).abs() < 0.15);
}

/// How unevenly the tail's power lies over 150 Hz to 3 kHz, taken over three seconds. A resonance
/// that rings on stays in its bin, while chance peaks average out.
fn lasting_colour(settings: &str) -> f32 {
    const WINDOW: usize = 16_384;
    let mut tail = run_text(
        &format!("reverb decay=4s mix=100% {settings}"),
        &impulse(1, 11 * WINDOW, 1.0),
    )
    .remove(0);
    let fft = realfft::RealFftPlanner::new().plan_fft_forward(WINDOW);
    let (mut spectrum, mut shares) = (fft.make_output_vec(), [0.0; 1000]);
    for window in tail.chunks_exact_mut(WINDOW).skip(1) {
        fft.process(window, &mut spectrum).unwrap();
        let powers = || spectrum[50..1050].iter().map(|bin| bin.norm_sqr());
        let mean = powers().sum::<f32>() / 1000.0;
        shares
            .iter_mut()
            .zip(powers())
            .for_each(|(share, power)| *share += 0.1 * power / mean);
    }
    (shares
        .iter()
        .map(|share| (share - 1.0).powi(2))
        .sum::<f32>()
        / 1000.0)
        .sqrt()
}

#[test]
fn modulation_keeps_resonances_from_ringing_on() {
    assert!(lasting_colour("") < 0.75 && lasting_colour("modulation=0%") > 0.9);
}

#[test]
fn predelay_shifts_it_and_no_width_makes_it_mono() {
    let input = impulse(2, 20_000, 1.0);
    let [early, late] = [10, 110].map(|ms| {
        run_text(
            &format!("reverb mix=100% modulation=0% width=0% predelay={ms}ms"),
            &input,
        )
    });
    assert_eq!(early[0][..15_200], late[0][4800..]);
    assert!(peak(&early[0]) > 0.0 && error_db(&vec![early[0].clone()], &early[1..]) < -120.0);
}

#[test]
fn every_channel_gets_half_its_power_back_whatever_the_decay() {
    for (channels, decay) in [(1, 0.4), (2, 3.0), (5, 1.0), (6, 1.0)] {
        let input = noise(channels, 96_000);
        for (output, input) in run_text(&format!("reverb {decay}s mix=100% damping=0%"), &input)
            .iter()
            .zip(&input)
        {
            let gain = rms_db(&output[72_000..]) - rms_db(input);
            assert!((gain + 3.0).abs() < 1.5, "{gain} dB at {decay} s");
        }
    }
}

#[test]
fn every_level_gives_the_same_sound() {
    let input = noise(2, 20_000);
    let mut outputs = SimdLevel::available().into_iter().map(|level| {
        run(
            &mut build_with("reverb mix=100%", STEREO, &options(level, true)),
            &input,
        )
    });
    let first = outputs.next().unwrap();
    assert!(outputs.all(|output| error_db(&output, &first) < -120.0));
}
