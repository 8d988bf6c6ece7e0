//! Finding effects by name, and refusing those that no rack could use.

use baton_effects::{Category, EffectSpec, Item, ParamSpec, Problem, Registry, catalog};

use crate::building::wire;
use crate::echo::{ECHO, spec};

fn add(name: &'static str, params: Vec<ParamSpec>) -> Result<(), Problem> {
    let effect = EffectSpec::new(name, Category::Colour, "", |_| Ok(wire()));
    Registry::new().add(Box::leak(Box::new(effect.with_params(params.leak()))))
}

fn number(name: &'static str) -> ParamSpec {
    ParamSpec::plain(name, "", 0.0, 1.0)
}

#[test]
fn an_added_effect_is_found_in_any_case_and_listed_last() {
    let mut registry = Registry::new();
    assert_eq!(registry.find("echo"), None);
    registry.add(&ECHO).unwrap();
    assert_eq!(registry.find("Echo"), Some(&ECHO));
    assert_eq!(registry.find("GAIN"), Some(catalog()[0]));
    assert!(
        registry
            .effects()
            .eq(catalog().iter().copied().chain([&ECHO]))
    );
}

#[test]
fn an_added_effect_hides_a_built_in_one_and_is_never_taken_for_it() {
    static CHAIN: EffectSpec = EffectSpec::new("chain", Category::Time, "", |_| Ok(wire()))
        .with_params(&[
            ParamSpec::mix(100.0),
            ParamSpec::choice("spill", "", &["off", "on"]),
        ]);
    let mut registry = Registry::new();
    registry.add(&CHAIN).unwrap();
    assert_eq!(registry.find("chain"), Some(&CHAIN));
    let chains = registry.effects().filter(|effect| effect.name == "chain");
    assert!(chains.eq([&CHAIN]));

    let (ours, built_in) = (Item::new(&CHAIN), Item::named("chain").unwrap());
    assert_eq!(ours.values(), built_in.values());
    assert!(ours.is_built_like(&Item::new(&CHAIN)));
    assert!(!ours.is_built_like(&built_in));
    assert_ne!(ours, built_in);
}

#[test]
fn a_name_is_added_once() {
    static SHOUTED: EffectSpec = spec("ECHO");
    let mut registry = Registry::new();
    registry.add(&ECHO).unwrap();
    let problem = registry.add(&SHOUTED).unwrap_err();
    assert!(problem.message.contains("already been added"), "{problem}");
    assert_eq!(registry.find("ECHO"), Some(&ECHO));
}

#[test]
fn the_built_in_effects_meet_the_same_rules() {
    let mut registry = Registry::new();
    for effect in catalog() {
        assert_eq!(registry.add(effect), Ok(()));
    }
}

#[test]
fn a_name_must_be_one_that_rack_text_can_spell() {
    for name in ["", "two words", "-x", "a.b", "a=b", "a:b"] {
        assert!(
            add(name, vec![])
                .unwrap_err()
                .message
                .contains("cannot spell")
        );
        assert_eq!(add("x", vec![number(name)]).unwrap_err().param, Some(name));
    }
    for name in ["3band", "ring-mod", "_x", "écho"] {
        assert_eq!(add(name, vec![number(name)]), Ok(()));
    }
}

#[test]
fn an_effect_has_up_to_63_parameters() {
    let params = |count| (0..count).map(|n| number(format!("p{n}").leak())).collect();
    assert_eq!(add("x", params(63)), Ok(()));
    assert!(
        add("x", params(64))
            .unwrap_err()
            .message
            .contains("limit is 63")
    );
}

#[test]
fn a_parameter_that_makes_no_sense_is_refused_with_the_reason() {
    for (param, reason) in [
        (number("First"), "declared twice"),
        (number("Bypass"), "every stage has"),
        (ParamSpec::db("p", "", 6.0, -6.0), "the lower first"),
        (ParamSpec::db("p", "", f64::NAN, 0.0), "finite"),
        (ParamSpec::ms("p", "", 0.0, f64::INFINITY), "finite"),
        (number("p").logarithmic(), "above 0"),
        (number("p").or(2.0), "from 0 to 1, not 2"),
        (number("p").or(f64::NAN), "its own default"),
        (ParamSpec::count("p", "", 1, 4).or(1.5), "a whole number"),
        (number("p").list().or(0.5), "takes no default"),
        (number("p").sizing(0.0), "headroom above 0"),
        (number("p").fixed().sizing(0.5), "takes a live number"),
        (ParamSpec::mix(50.0).fixed(), "must stay a live number"),
        (ParamSpec::choice("p", "", &[]), "nothing to choose"),
        (ParamSpec::choice("p", "", &["a b"]), "cannot spell"),
        (ParamSpec::choice("p", "", &["a", "A"]), "`A` twice"),
    ] {
        let name = param.name;
        let problem = add("x", vec![number("first"), param]).unwrap_err();
        assert_eq!(problem.param, Some(name));
        assert!(problem.message.contains(reason), "{problem}");
    }
}
