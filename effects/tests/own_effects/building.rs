//! What the planner does for an effect of one's own.

use std::sync::Arc;

use baton_effects::{Category, Clip, EffectSpec, Item, ParamSpec, Problem, Setup, Value};
use baton_engine::{Automation, Port, Stage};

use crate::echo::{ECHO, MONO, assemble, echo};

fn output(item: Item, input: &[f32]) -> Vec<f32> {
    let mut output = vec![0.0; input.len()];
    let (mut rack, _) = assemble([item], MONO).unwrap();
    rack.process_interleaved(input, &mut output);
    output
}

/// A stage that passes its input on.
pub(crate) fn wire() -> Stage {
    Stage::coroutine((), |mut port: Port| async move { Ok(port.receive().await) })
}

#[test]
fn each_value_reaches_its_own_parameter() -> Result<(), Problem> {
    let item = echo(0.25).with("level", 50.0)?.with("mix", 25.0)?;
    let item = item.with("sign", Value::Choice("minus"))?;
    assert_eq!(
        output(item, &[1.0, 0.0, 0.0, 0.0]),
        [0.75, 0.0, -0.125, 0.0]
    );
    Ok(())
}

#[test]
fn automation_moves_a_parameter_each_frame() -> Result<(), Problem> {
    let ramp = Automation::Breakpoints([(0.0, 0.0), (0.0005, 100.0)].into());
    let item = echo(0.0).with("level", Value::Automated(ramp))?;
    assert_eq!(output(item, &[1.0; 6]), [0.0, 0.25, 0.5, 0.75, 1.0, 1.0]);
    Ok(())
}

#[test]
fn a_labelled_stage_gets_headroom_and_its_memory_is_reported() {
    let mut labelled = echo(1.0);
    labelled.label = Some("slap".into());
    let bytes = |item| assemble([item], MONO).unwrap().1.effect_bytes;
    assert_eq!((bytes(echo(1.0)), bytes(labelled)), (4 * 9, 4 * 33));
}

#[test]
fn refusals_and_warnings_point_at_the_stage() {
    let gain = Item::named("gain").unwrap();
    let refusal = |item, format| assemble([gain.clone(), item], format).unwrap_err();
    for (problem, param, text) in [
        (
            refusal(echo(1.0), MONO.with_channels(2)),
            None,
            "takes mono",
        ),
        (
            refusal(Item::new(&ECHO), MONO),
            Some("time"),
            "as in: echo time=1ms",
        ),
        (refusal(echo(1e9), MONO), None, "4 GiB"),
    ] {
        assert_eq!((problem.item, problem.param), (Some(1), param));
        assert!(problem.message.contains(text), "{problem}");
    }
    let silent = echo(1.0).with("level", 0.0).unwrap();
    let warnings = assemble([gain, silent], MONO).unwrap().1.warnings;
    let places: Vec<_> = warnings.iter().map(|it| (it.item, it.param)).collect();
    assert_eq!(places, [(Some(1), Some("level"))]);
}

#[test]
fn a_stage_cannot_make_more_channels_than_the_limit() {
    static WIDE: EffectSpec = EffectSpec::new("wide", Category::Routing, "", |_| {
        Ok(wire().with_output_channels(65))
    });
    let problem = assemble([Item::new(&WIDE)], MONO).unwrap_err();
    assert_eq!(
        problem.message,
        "`wide` makes 65 channels, and the limit is 64"
    );
}

#[test]
fn audio_arrives_at_the_rate_of_the_stage_and_copies_share_it() {
    static SAMPLER: EffectSpec = EffectSpec::new("sampler", Category::Space, "", build)
        .with_params(&[ParamSpec::audio("file", "")]);
    fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
        assert_eq!(setup.audio("file")?.unwrap().rate(), MONO.rate);
        Ok(wire())
    }
    let second = Value::Audio(Arc::new(Clip::new(16_000, vec![vec![0.5; 16_000]])));
    let item = Item::new(&SAMPLER).with("file", second).unwrap();
    let (_, report) = assemble(vec![item; 3], MONO).unwrap();
    assert_eq!(report.effect_bytes, 4 * 8000);
}
