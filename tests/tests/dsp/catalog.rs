//! Every effect in the catalog conforms. The real-time checks are in `proofs`.

use baton_conformance::{Check, Noise};
use baton_effects::{Description, Item, Kind, Value};
use baton_engine::Format;
use baton_tests::{STEREO, bench_rack, build, check_every_effect, error_db, music, peak, run};

macro_rules! every_effect {
    ($($name:ident: $check:ident,)+) => {$(
        #[test]
        fn $name() {
            check_every_effect(Check::$check);
        }
    )+};
}

every_effect! {
    every_example_sounds_at_any_rate: Example,
    extreme_parameters_and_formats_never_fault: Finite,
    output_does_not_depend_on_block_size_even_while_parameters_glide: BlockSize,
    every_simd_level_agrees: Simd,
    a_reset_forgets_everything: Reset,
    a_live_change_ends_where_building_with_that_value_would: LiveChange,
    the_declared_latency_is_the_true_one: Latency,
    nothing_comes_after_the_declared_gap_or_length: Tail,
    bypass_keeps_the_latency_and_leaves_no_stale_audio: Bypass,
}

#[test]
fn block_sizes_agree_on_every_benchmark_rack() {
    let input = music(2, 12_000);
    for name in ["eq512", "rack512", "moving512", "strip"] {
        let render = |block| {
            run(
                &mut build(&bench_rack(name), STEREO.with_block(block)),
                &input,
            )
        };
        let want = render(4096);
        assert!(peak(&want[0]) > 0.0, "{name} is silent");
        for block in [1, 32, 257] {
            let error = error_db(&render(block), &want);
            assert!(error < -120.0, "{name} in blocks of {block}: {error} dB");
        }
    }
}

/// The suite passes over a corner that an effect refuses, which these have no reason to do.
#[test]
fn studio_effects_build_at_any_corner_of_their_ranges() {
    let names = "limiter delay compressor gate expander deesser transient chorus flanger phaser tremolo \
                 vibrato pitch saturate clip bitcrush pan width crossfeed svf ladder";
    let mut coins = Noise::new(9);
    for name in names.split(' ') {
        for (rate, channels) in [(8_000, 3), (8_000, 64), (44_100, 2), (768_000, 1)].repeat(6) {
            let (mut item, mut description) = (Item::named(name).unwrap(), Description::new());
            for param in item.effect().params {
                let value = match param.kind {
                    // A minute of memory would be slow, and tests nothing more.
                    _ if param.name == "time" => [0.0, 0.07, 3.3][coins.below(3)].into(),
                    Kind::Number(number) => [number.min, number.max][coins.below(2)].into(),
                    Kind::Choice(words) => Value::Choice(words[coins.below(words.len())]),
                    _ => continue,
                };
                item.set(param.name, value).unwrap();
            }
            description.push(item);
            let built = description.build(
                Format::new(rate, channels).with_block(333),
                &Default::default(),
            );
            run(&mut built.expect(name).0, &music(channels, 3000));
        }
    }
}
