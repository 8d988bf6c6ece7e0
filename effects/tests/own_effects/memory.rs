//! Racks near the memory limit. Their stages count memory that they never take.

use std::cell::Cell;
use std::sync::Arc;

use baton_effects::{Category, Clip, EffectSpec, Item, ParamSpec, Problem, Setup, Value};
use baton_engine::Stage;

use crate::building::wire;
use crate::echo::{MONO, assemble};

static HEAVY: EffectSpec = EffectSpec::new("heavy", Category::Space, "", build).with_params(&[
    ParamSpec::count("mib", "the memory for each channel", 0, 4096),
    ParamSpec::count("outputs", "the channels that it makes", 1, 64).or(1.0),
    ParamSpec::audio("file", "audio that its copies share").optional(),
]);

thread_local! {
    static BUILDS: Cell<usize> = const { Cell::new(0) };
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    BUILDS.set(BUILDS.get() + 1);
    setup.reserve((setup.number("mib") as usize * setup.format().channels) << 20)?;
    setup.audio("file")?;
    Ok(wire().with_output_channels(setup.number("outputs") as usize))
}

fn heavy(mib: f64) -> Item {
    Item::new(&HEAVY).with("mib", mib).unwrap()
}

#[test]
fn too_many_copies_are_refused_without_building_them() {
    let problem = assemble(vec![heavy(1.0); 100_000], MONO).unwrap_err();
    assert_eq!(problem.item, Some(4096));
    assert!(problem.message.contains("fewer copies"), "{problem}");
    assert_eq!(BUILDS.get(), 2, "one for the rack, and one to rehearse");
}

#[test]
fn copies_that_just_fit_are_all_built() {
    let (_, report) = assemble(vec![heavy(1.0); 4096], MONO).unwrap();
    assert_eq!(report.effect_bytes, 4 << 30);
    assert!(BUILDS.get() >= 4096);
}

#[test]
fn a_copy_costs_what_its_own_values_and_format_make_it() {
    // The first sees 64 channels and the others one. The last is changed after it is cloned.
    let first = heavy(32.0);
    let mut items = vec![first.clone(); 64];
    items.extend(vec![first.with("mib", 1.0).unwrap(); 32]);
    let (_, report) = assemble(items, MONO.with_channels(64)).unwrap();
    assert_eq!(report.effect_bytes, 4 << 30);
}

#[test]
fn what_copies_share_is_paid_for_once() {
    let mib = Clip::new(MONO.rate, vec![vec![0.0; 1 << 18]]);
    let item = heavy(1.0)
        .with("file", Value::Audio(Arc::new(mib)))
        .unwrap();
    let (_, report) = assemble(vec![item; 4095], MONO).unwrap();
    assert_eq!(report.effect_bytes, 4 << 30);
}
