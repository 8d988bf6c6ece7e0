//! What the engine is told of a stage's parameters.

use baton_engine::{Panel, Param};

use super::item::Item;
use crate::spec::{Kind, Problem, Setup, Value};

/// Checks what could not be known before the rate was, and makes the stage's panel.
pub(super) fn panel(item: &Item, setup: &Setup<'_>) -> Result<Panel, Problem> {
    let effect = item.effect();
    let mut panel = Panel::new(effect.name);
    (panel.label, panel.bypassed) = (item.label.clone(), item.bypassed);
    for (index, (param, value)) in effect.params.iter().zip(item.values()).enumerate() {
        if param.required && *value == Value::Absent {
            let message = format!(
                "`{}` needs `{}`, as in: {}",
                effect.name, param.name, effect.example
            );
            return Err(Problem::with_param(param.name, message));
        }
        let (Kind::Number(number), Some((least, _))) = (param.kind, setup.bounds(param, value))
        else {
            continue;
        };
        param.check_range(number, least)?;
        if param.live {
            let mut live = if param.is_mix {
                Param::mix(least)
            } else {
                Param::new(param.name, least, number.min, number.max)
            };
            if param.headroom.is_some() {
                live.max = setup.most(param.name);
            }
            live.stepped = number.whole;
            live.bpm = (item.metered.iter()).find_map(|&(at, bpm)| (at == index).then_some(bpm));
            if number.logarithmic {
                live = live.logarithmic();
            }
            if let Value::Automated(automation) = value {
                live = live.automated(automation.clone());
            }
            panel.params.push(live);
        }
    }
    Ok(panel)
}
