//! Whether a value suits its parameter.

use baton_engine::Automation;

use super::param_spec::{Kind, Number, ParamSpec};
use super::problem::Problem;
use super::value::Value;

impl ParamSpec {
    /// Refuses a value of the wrong kind, or out of range.
    pub(crate) fn check(&self, value: &Value) -> Result<(), Problem> {
        let refuse = |what: &str| {
            Err(Problem::with_param(
                self.name,
                format!("`{}` {what}", self.name),
            ))
        };
        match (self.kind, value) {
            (Kind::Number(number), &Value::Number(value)) => self.check_range(number, value),
            (Kind::Number(number), &Value::Samples(count))
                if number.unit.per_second().is_some() =>
            {
                if count >= 0.0 && count.is_finite() {
                    Ok(())
                } else {
                    refuse("cannot be a negative number of samples")
                }
            }
            (Kind::Number(_), Value::Automated(_)) if !self.live => {
                refuse("is fixed once the rack is built, so it cannot be automated")
            }
            (Kind::Number(number), Value::Automated(automation)) => {
                let sound = match automation {
                    Automation::Breakpoints(points) => {
                        !points.is_empty()
                            && points.is_sorted_by(|a, b| a.0 <= b.0)
                            && points
                                .iter()
                                .all(|(time, value)| time.is_finite() && value.is_finite())
                    }
                    Automation::Lfo {
                        rate_hz,
                        low,
                        high,
                        phase,
                        ..
                    } => *rate_hz > 0.0 && (rate_hz + low + high + phase).is_finite(),
                    Automation::Envelope(envelope) => {
                        let (attack, release) = (envelope.attack_seconds, envelope.release_seconds);
                        let range_db = envelope.loud_db - envelope.quiet_db;
                        (attack + release + range_db + envelope.from + envelope.to).is_finite()
                            && attack.min(release) >= 0.0
                            && range_db > 0.0
                    }
                    _ => true,
                };
                if !sound {
                    return refuse(
                        "needs breakpoints in order of time, an LFO with a rate above 0 Hz, or an envelope from quiet to loud",
                    );
                }
                let (least, most) = automation.bounds();
                self.check_range(number, least)
                    .and(self.check_range(number, most))
            }
            (Kind::List(number), Value::List(values)) if !values.is_empty() => values
                .iter()
                .try_for_each(|&value| self.check_range(number, value)),
            (Kind::Choice(words), Value::Choice(word)) if words.contains(word) => Ok(()),
            (Kind::Audio, Value::Audio(_)) | (Kind::Label, Value::Label(_)) => Ok(()),
            (Kind::Model, Value::Model(_)) => Ok(()),
            (Kind::Audio, Value::Recording(_)) if self.streams => Ok(()),
            (Kind::Number(_), _) => refuse("takes a number"),
            (Kind::List(_), _) => refuse("takes a list of numbers"),
            (Kind::Choice(words), _) => refuse(&format!("takes one of: {}", words.join(", "))),
            (Kind::Audio, _) => refuse("takes audio"),
            (Kind::Model, _) => refuse("takes an amp model"),
            (Kind::Label, _) => refuse("takes a label"),
        }
    }

    pub(crate) fn check_range(&self, number: Number, value: f64) -> Result<(), Problem> {
        if (number.min..=number.max).contains(&value) && (!number.whole || value.fract() == 0.0) {
            return Ok(());
        }
        let (name, unit, Number { min, max, .. }) = (self.name, number.unit.symbol(), number);
        let whole = if number.whole { "a whole number " } else { "" };
        let value = if value.abs() < 1e12 {
            value.to_string()
        } else {
            format!("{value:e}")
        };
        Err(Problem::with_param(
            name,
            format!("`{name}` must be {whole}from {min}{unit} to {max}{unit}, not {value}{unit}"),
        ))
    }
}
