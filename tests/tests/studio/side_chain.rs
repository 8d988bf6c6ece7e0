use std::sync::Arc;

use baton_effects::{Clip, Description, Item, Options, Value};
use baton_engine::{Format, Rack};
use baton_host::language::RackFile;

use crate::probe::*;

/// Passes its input for exactly the frames in which its key is loud.
const SWITCH: &str = "gate threshold=-20 attack=0 hold=0 release=0 hysteresis=0";
/// Taps the second channel, and leaves the first.
const TAP: &str = "channels 2 { k: tap }; matrix from=1";

fn burst() -> Vec<f32> {
    steps(&[(-99.0, 3000), (0.0, 2000), (-99.0, 3000)])
}

/// A quiet constant, with the burst beside it.
fn input() -> Audio {
    vec![steps(&[(-40.0, 8000)]), burst()]
}

fn open_span(output: &[f32]) -> Option<(usize, usize)> {
    let open = |sample: &f32| *sample > 0.005;
    output
        .iter()
        .position(open)
        .zip(output.iter().rposition(open))
}

#[test]
fn a_key_stays_in_step_across_latency_and_containers() {
    for listener in [
        "SWITCH",
        "limiter; limiter peak=true; SWITCH",
        "parallel { limiter lookahead=9 ceiling=-80; chain { limiter; SWITCH } }",
        "feedback time=37samples amount=0% { SWITCH }",
        "SWITCH range=lfo(-90dB..-80dB rate=1Hz)",
        "oversample 4 { SWITCH }",
        "limiter; oversample 3 { limiter; SWITCH }",
    ] {
        let text = format!(
            "limiter ceiling=6; {TAP}; {}",
            listener.replace("SWITCH", &format!("{SWITCH} key=k"))
        );
        assert_eq!(
            open_span(&run(&text, &input())[0]),
            Some((3000, 4999)),
            "{text}"
        );
    }
}

#[test]
fn a_tap_inside_a_container_is_heard_outside_it() {
    for container in [
        "feedback time=37samples amount=0%",
        "oversample 2",
        "oversample 5",
    ] {
        let switch = SWITCH.replace("-20", "-6");
        let text =
            format!("channels 2 {{ {container} {{ k: tap }} }}; matrix from=1; {switch} key=k");
        assert_eq!(
            open_span(&run(&text, &input())[0]),
            Some((3000, 4999)),
            "{text}"
        );
    }
}

#[test]
fn every_dynamics_effect_takes_a_key() {
    let key: Vec<f32> = noise(1, 8000)
        .iter()
        .zip(burst())
        .map(|(noise, level)| noise * level)
        .collect();
    let input = [steps(&[(-30.0, 8000)]), key.clone()];
    for effect in [
        "compressor",
        "limiter -12",
        "gate",
        "expander",
        "deesser mode=wide",
        "transient 6",
    ] {
        // Keyed by a signal, the gain is the one that the signal itself would get.
        let keyed = run(&format!("{TAP}; {effect} key=k"), &input).remove(0);
        let direct = run_mono(effect, &key);
        let expected: Vec<f32> = (3000..5000)
            .map(|at| direct[at] / key[at] * input[0][at])
            .collect();
        assert_under(error_db(&keyed[3000..5000], &expected), -100.0, effect);
        assert!(error_db(&keyed, &input[0]) > -30.0, "{effect} did nothing");
    }
}

#[test]
fn true_peak_mode_does_not_shift_a_key() {
    let keyed = |limiter| run(&format!("{TAP}; {limiter} key=k"), &input()).remove(0);
    let error = error_db(&keyed("limiter -12 peak=true"), &keyed("limiter -12.1"));
    assert_under(error, -100.0, "against sample mode");
}

#[test]
fn a_bypassed_tap_offers_silence() {
    let mut rack = build(&format!("{TAP}; {SWITCH} key=k"), 2);
    let loud = [steps(&[(-40.0, 8000)]), steps(&[(0.0, 8000)])];
    let mut is_open_after = |bypassed| {
        rack.bypass(1, bypassed);
        feed(&mut rack, &loud)[0][7000..]
            .iter()
            .any(|&sample| sample > 0.005)
    };
    assert_eq!(
        [false, true, false].map(&mut is_open_after),
        [true, false, true]
    );
}

#[test]
fn a_key_survives_a_reload_whichever_stages_are_kept() {
    let text = format!("{TAP}; limiter; compressor threshold=-20 key=k");
    let whole = feed(&mut build(&text, 2), &input()).remove(0);
    for kept in [&[0, 1, 2, 3, 4][..], &[3, 4]] {
        let (mut old, mut new) = (build(&text, 2), build(&text, 2));
        let input = input();
        feed(&mut old, &[&input[0][..3050], &input[1][..3050]]);
        let pairs: Vec<_> = kept.iter().map(|&stage| (stage, stage)).collect();
        assert_eq!(new.adopt(&mut old, &pairs), kept.len());
        let rest = feed(&mut new, &[&input[0][3050..], &input[1][3050..]]);
        assert_under(error_db(&rest[0], &whole[3050..]), -120.0, "after a reload");
    }
}

fn items(text: &str) -> Vec<Item> {
    RackFile::parse(text)
        .unwrap()
        .description()
        .items()
        .to_vec()
}

fn assemble(description: &Description) -> Rack {
    description
        .build(Format::new(48_000, 1), &Options::default())
        .unwrap()
        .0
}

#[test]
fn a_tap_that_is_fading_out_does_not_capture_a_key() {
    let [tap, gate] = &items("k: tap; gate key=k")[..] else {
        panic!()
    };
    let mut description = Description::new();
    description.push(tap.clone());
    description.open_crossfade();
    description.push(tap.clone());
    description.push(Item::named("gain").unwrap());
    description.close();
    description.push(gate.clone());
    let input = steps(&[(-6.0, SECOND)]);
    assert_eq!(
        feed(&mut assemble(&description), &[&input])[0][SECOND / 2..],
        input[SECOND / 2..]
    );
}

#[test]
fn a_key_file_starts_with_the_input_at_any_rate() {
    for (rate, repeat) in [(48_000, 1), (96_000, 2)] {
        let samples = burst()[..5000]
            .iter()
            .flat_map(|&sample| vec![sample; repeat])
            .collect();
        let clip = Value::Audio(Arc::new(Clip::new(rate, vec![vec![], samples])));
        let [limiter, gate] = &items(&format!("limiter; {}", SWITCH.replace("-20", "-6")))[..]
        else {
            panic!()
        };
        let mut description = Description::new();
        description.push(limiter.clone());
        description.push(gate.clone().with("keyfile", clip).unwrap());
        assert_eq!(
            open_span(&aligned(assemble(&description), &input()[..1])[0]),
            Some((3000, 4999))
        );
    }
}

#[test]
fn a_keyed_rack_is_not_cut_into_a_pipeline() {
    let parts = |key| {
        build(&format!("k: tap; repeat 8 {{ compressor {key} }}"), 2)
            .into_pipeline(2)
            .len()
    };
    assert_eq!((parts(""), parts("key=k")), (2, 1));
}

#[test]
fn mistakes_with_keys_are_explained() {
    assert!(refusal("tap", 2).contains("needs a label"));
    assert!(refusal("k: gain; gate key=k", 2).contains("is not an earlier tap"));
    let late = RackFile::parse("parallel { chain { limiter; k: tap }; gate key=k }").unwrap();
    let built = late
        .build(Format::new(48_000, 2), &Options::default())
        .unwrap();
    assert!(built.warnings[0].to_string().contains("2.00 ms late"));
}
