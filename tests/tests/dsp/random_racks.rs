//! Properties of seeded random racks.

use baton_effects::{Body, Category, SimdLevel, catalog};
use baton_tests::{STEREO, build, build_with, error_db, music, options, run, run_in_pieces};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Nested racks of random filters and of the examples that `allowed` admits.
fn racks(allowed: fn(&baton_effects::EffectSpec) -> bool) -> impl Strategy<Value = String> {
    let keeps_stereo = |text: &&str| {
        !text.contains("room.wav")
            && !text.contains(".nam")
            && build(text, STEREO).output_format() == STEREO
    };
    let examples = catalog()
        .iter()
        .filter(|effect| effect.body() != Some(Body::Branches) && allowed(effect));
    let examples: Vec<_> = examples
        .map(|effect| effect.example)
        .filter(keeps_stereo)
        .map(|text| format!("chain {{ {text} }}"))
        .collect();
    let filter =
        (3.0..10.0, -12.0..12.0, 0.3..8.0).prop_map(|(log_freq, gain, q): (f64, f64, f64)| {
            format!(
                "peak freq={:.1}Hz gain={gain:.1}dB q={q:.2}",
                log_freq.exp()
            )
        });
    let run_of_filters = prop::collection::vec(filter, 1..24)
        .prop_map(|filters| format!("chain {{ {} }}", filters.join("; ")));
    let stage = prop_oneof![prop::sample::select(examples), run_of_filters].prop_recursive(
        3,
        12,
        3,
        |inner| {
            let heads = [
                "chain mix=60%",
                "parallel",
                "multiband split=700Hz",
                "channels 2,1",
                "repeat 1",
            ];
            (prop::sample::select(heads.to_vec()), inner.clone(), inner)
                .prop_map(|(head, a, b)| format!("{head} {{ {a}; {b} }}"))
        },
    );
    prop::collection::vec(stage, 1..5).prop_map(|stages| stages.join("\n"))
}

/// Effects with a hard decision or a steep curve amplify the rounding of whatever feeds them.
fn is_smooth(effect: &baton_effects::EffectSpec) -> bool {
    !matches!(effect.category, Category::Colour | Category::Dynamics) && effect.name != "pitch"
        || effect.name == "compressor"
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_rack_stays_finite_and_splits_into_an_identical_pipeline(text in racks(|_| true), parts in 2..5usize) {
        let input = music(2, 5000);
        let want = run(&mut build(&text, STEREO), &input);
        prop_assert!(want.iter().flatten().all(|sample| sample.is_finite()));
        let piped = build(&text, STEREO).into_pipeline(parts).iter_mut().fold(input, |audio, rack| run(rack, &audio));
        prop_assert!(piped == want);
    }

    #[test]
    fn neither_block_size_nor_fusion_changes_the_sound(text in racks(is_smooth), block in 1..600usize) {
        let input = music(2, 5000);
        let want = run(&mut build(&text, STEREO), &input);
        let cut = run_in_pieces(&mut build(&text, STEREO.with_block(block)), &input, &[777, 2]);
        prop_assert!(error_db(&cut, &want) < -120.0, "block size: {}", error_db(&cut, &want));
        let unfused = run(&mut build_with(&text, STEREO, &options(SimdLevel::best(), false)), &input);
        prop_assert!(error_db(&unfused, &want) < -110.0, "fusion: {}", error_db(&unfused, &want));
    }
}
