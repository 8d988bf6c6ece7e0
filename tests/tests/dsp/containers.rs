use baton_effects::Options;
use baton_host::language::RackFile;
use baton_tests::{Audio, STEREO, build, error_db, gain_at, impulse, music, noise, run, run_text};

/// Below its ceiling a limiter is a pure latency.
const LATE: &str = "limiter ceiling=0dB";

fn scaled(audio: &Audio, gain: f32, delay: usize) -> Audio {
    let late = |channel: &Vec<f32>| {
        (0..channel.len())
            .map(|frame| {
                frame
                    .checked_sub(delay)
                    .map_or(0.0, |from| gain * channel[from])
            })
            .collect()
    };
    audio.iter().map(late).collect()
}

#[test]
fn branches_and_dry_paths_line_up_to_the_sample() {
    let (input, latency) = (
        scaled(&music(2, 5000), 0.5, 0),
        build(LATE, STEREO).latency(),
    );
    assert!(latency > 0);
    let cases = [
        (
            format!("parallel {{ chain {{ }}; {LATE}; repeat 2 {{ {LATE} }} }}"),
            3.0,
            2,
        ),
        (format!("chain mix=25% {{ {LATE}; gain -20dB }}"), 0.775, 1),
        (format!("channels 2 {{ {LATE} }}"), 1.0, 1),
        (format!("midside {{ chain {{ }}; {LATE} }}"), 1.0, 1),
        (
            format!(
                "parallel mix=50% {{ chain mix=50% {{ {LATE} }}; channels 1 {{ {LATE}; {LATE} }} }}"
            ),
            1.5,
            2,
        ),
    ];
    for (text, gain, latencies) in cases {
        let mut rack = build(&text, STEREO);
        assert_eq!(rack.latency(), latencies * latency, "{text}");
        assert!(
            error_db(
                &run(&mut rack, &input),
                &scaled(&input, gain, latencies * latency)
            ) < -130.0,
            "{text}"
        );
    }
}

#[test]
fn untouched_bands_sum_flat_and_each_band_is_its_own() {
    let response = |body: &str| {
        run_text(
            &format!("multiband split=120Hz,400Hz,3kHz {{ {body} }}"),
            &impulse(1, 32_768, 0.25),
        )
        .remove(0)
    };
    let db = |response: &[f32], freq: f64| {
        20.0 * (4.0 * gain_at(response, freq / 48_000.0).norm()).log10()
    };
    let flat = response(&format!("chain {{ }}; {LATE}; chain {{ }}; chain {{ }}"));
    assert!((0..60).all(|step| db(&flat, 20.0 * 1.125f64.powi(step)).abs() < 0.01));
    let top_cut = response("chain { }; chain { }; chain { }; gain -12dB");
    assert!(db(&top_cut, 200.0).abs() < 0.01 && (db(&top_cut, 18_000.0) + 12.0).abs() < 0.05);
}

#[test]
fn feedback_echoes_come_at_the_stated_time_whatever_the_bodys_latency() {
    let latency = build(LATE, STEREO).latency();
    for (time, body, latency) in [
        (1, "", 0),
        (700, "", 0),
        (3000, "", 0),
        (latency + 5, LATE, latency),
    ] {
        let output = run_text(
            &format!("feedback time={time}samples amount=-50% {{ {body} }}"),
            &impulse(1, 10_000, 0.5),
        );
        let echo = |frame: usize| {
            frame
                .checked_sub(latency)
                .filter(|since| since % time == 0)
                .map_or(0.0, |since| 0.5 * (-0.5f64).powi((since / time) as i32))
        };
        assert!(
            error_db(&output, &[(0..10_000).map(echo).collect()]) < -130.0,
            "{time}"
        );
    }
}

#[test]
fn midside_and_channels_reach_only_what_they_should() {
    let input = noise(2, 100);
    let mid: Vec<f32> = input[0]
        .iter()
        .zip(&input[1])
        .map(|(left, right)| 0.5 * (left + right))
        .collect();
    assert!(
        error_db(
            &run_text("midside { chain { }; gain -200dB }", &input),
            &[mid.clone(), mid]
        ) < -130.0
    );
    let mut want = noise(4, 100);
    let output = run_text("channels 4,2 { channels 1 { gain -20dB } }", &want);
    want[3].iter_mut().for_each(|sample| *sample *= 0.1);
    assert_eq!(output, want);
}

#[test]
fn tails_add_in_series_and_take_the_longest_in_parallel() {
    let gap = |text: &str| build(text, STEREO).tail().map(|tail| tail.gap);
    let (short, long) = (gap("delay 1s").unwrap(), gap("delay 3s").unwrap());
    assert!(short >= 48_000 && long >= 144_000);
    assert_eq!(gap("delay 1s; chain { delay 3s }"), Some(short + long));
    assert_eq!(gap("parallel { delay 1s; delay 3s; gain }"), Some(long));
    assert_eq!(gap("peak 1kHz; compressor"), None);
    assert_eq!(
        build("feedback time=1s amount=100% { }", STEREO)
            .tail()
            .unwrap()
            .length,
        None
    );
}

#[test]
fn a_body_that_does_not_suit_is_refused_with_the_reason() {
    let cases = [
        ("parallel { }".to_owned(), "at least one branch"),
        ("multiband split=200Hz { gain }".into(), "2 bands"),
        (
            "multiband split=3kHz,200Hz { gain; gain; gain }".into(),
            "above the last",
        ),
        ("midside { gain }".into(), "two stages"),
        ("channels 3 { gain }".into(), "no channel 3"),
        (
            format!("feedback time=1samples {{ {LATE} }}"),
            "must exceed",
        ),
        ("repeat 1000 { delay 60s }".into(), "4 GiB"),
    ];
    for (text, reason) in cases {
        let refusal = RackFile::parse(&text)
            .unwrap()
            .build(STEREO, &Options::default())
            .unwrap_err();
        assert!(refusal.message().contains(reason), "{text}: {refusal}");
    }
}
