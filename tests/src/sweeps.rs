//! Each live parameter of each effect, ready to be moved.

use baton_effects::{Description, Kind, Unit, Value};
use baton_engine::{Automation, Waveform};

use crate::for_every_effect;

/// One live parameter of an effect's example, and a range around its value there.
pub struct Sweep {
    /// The effect's name and the parameter's.
    pub name: String,
    /// The least and the greatest value.
    pub range: [f64; 2],
    /// Whether it moves by equal ratios.
    pub logarithmic: bool,
    example: Description,
    stage: usize,
    param: &'static str,
}

impl Sweep {
    /// One for each live parameter in the catalog.
    pub fn all() -> Vec<Self> {
        let mut sweeps = Vec::new();
        for_every_effect(|effect, suite| {
            let example = suite.example();
            let mut items = example.items().iter().enumerate();
            let (stage, item) = items
                .rfind(|(_, item)| item.effect() == effect)
                .expect("its use");
            for (param, value) in effect.params.iter().zip(item.values()) {
                let (true, Kind::Number(number), &Value::Number(value)) =
                    (param.live, param.kind, value)
                else {
                    continue;
                };
                let range = match number.unit {
                    _ if number.logarithmic => [value / 2.0, value * 2.0],
                    Unit::Decibels | Unit::Lufs => [value - 6.0, value + 6.0],
                    Unit::Percent => [value - 40.0, value + 40.0],
                    _ => [value / 2.0, value * 1.5],
                };
                sweeps.push(Self {
                    name: format!("{} {}", effect.name, param.name),
                    range: range.map(|end| end.clamp(number.min, number.max)),
                    logarithmic: number.logarithmic,
                    example: example.clone(),
                    stage,
                    param: param.name,
                });
            }
            Ok(())
        });
        sweeps
    }

    /// An oscillation over the range.
    pub fn lfo(&self, waveform: Waveform, rate_hz: f64) -> Value {
        let [low, high] = self.range;
        Value::Automated(Automation::Lfo {
            waveform,
            rate_hz,
            low,
            high,
            phase: 0.0,
        })
    }

    /// The example, with this value for the parameter.
    pub fn with(&self, value: Value) -> Description {
        let (mut description, mut ends) = (Description::new(), Vec::new());
        for (index, item) in self.example.items().iter().enumerate() {
            let mut item = item.clone();
            if index == self.stage {
                item.set(self.param, value.clone())
                    .expect("a value in range");
            }
            description.open(item);
            ends.push(self.example.contents(index).end);
            while ends.pop_if(|end| *end == index + 1).is_some() {
                description.close();
            }
        }
        description
    }
}
