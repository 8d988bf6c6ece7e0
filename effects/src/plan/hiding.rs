//! How long a stage can silence a tail that is still there.

use baton_engine::Automation;

use super::item::Item;
use crate::spec::{Category, Kind, Setup, Unit, Value};

/// An envelope has come to rest after this many of its time constants.
const SETTLED: f64 = 5.0;

/// The seconds for which `item`, with these `contents`, can hold back sound that then returns.
///
/// What repeats has no bound, since echo after echo may fall into its troughs.
pub(super) fn hiding_seconds(item: &Item, contents: &[Item], setup: &Setup<'_>) -> f64 {
    let effect = item.effect();
    // Each time round, these move an echo on: into a channel or a band that may be heard.
    let moves_echoes = |inner: &Item| matches!(inner.effect().name, "matrix" | "pitch");
    if effect.name == "feedback" && contents.iter().any(moves_echoes) {
        return f64::INFINITY;
    }
    let by_parameter = effect
        .params
        .iter()
        .zip(item.values())
        .map(|(param, value)| {
            let most = || setup.bounds(param, value).map_or(0.0, |(_, most)| most);
            let by_value = match value {
                Value::Automated(Automation::Breakpoints(points)) => points[points.len() - 1].0,
                Value::Automated(_) => f64::INFINITY,
                _ => 0.0,
            };
            let by_role = match (effect.category, param.kind, value) {
                (Category::Dynamics, _, Value::Label(_) | Value::Audio(_)) => f64::INFINITY,
                (Category::Dynamics, Kind::Number(number), _)
                    if number.unit == Unit::Milliseconds =>
                {
                    SETTLED * most() / 1000.0
                }
                (Category::Time, ..) if param.name == "rate" => f64::INFINITY,
                _ => 0.0,
            };
            by_value.max(0.0) + by_role
        });
    by_parameter.sum()
}
