//! Whether a rack could use an effect as it describes itself.

use super::effect_spec::EffectSpec;
use super::param_spec::{Kind, Number, ParamSpec};
use super::problem::Problem;

const MOST_PARAMS: usize = 63;

const SPELLING: &str = "use letters, digits, `_` and `-`, and do not start with `-`";

impl EffectSpec {
    pub(crate) fn validate(&self) -> Result<(), Problem> {
        let (effect, count) = (self.name, self.params.len());
        if !can_be_spelled(effect) {
            return Err(Problem::new(format!(
                "rack text cannot spell an effect named `{effect}`; {SPELLING}"
            )));
        }
        if count > MOST_PARAMS {
            return Err(Problem::new(format!(
                "`{effect}` has {count} parameters, and the limit is {MOST_PARAMS}; use a list, or two effects"
            )));
        }
        for (index, param) in self.params.iter().enumerate() {
            let checked = if self.find_param(param.name) == Some(index) {
                validate_param(param)
            } else {
                Err("is declared twice; letter case aside, give each its own name".into())
            };
            checked.map_err(|why| {
                let message = format!("the parameter `{}` of `{effect}` {why}", param.name);
                Problem::with_param(param.name, message)
            })?;
        }
        Ok(())
    }
}

fn can_be_spelled(name: &str) -> bool {
    let is_allowed = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    !name.is_empty() && !name.starts_with('-') && name.chars().all(is_allowed)
}

/// The error completes a sentence about the parameter.
fn validate_param(param: &ParamSpec) -> Result<(), String> {
    if !can_be_spelled(param.name) {
        return Err(format!("cannot be spelled in rack text; {SPELLING}"));
    }
    if param.name.eq_ignore_ascii_case("bypass") {
        return Err("takes the name of the switch that every stage has; rename it".into());
    }
    if param.is_mix && !param.live {
        return Err("is applied by the engine, so it must stay a live number".into());
    }
    let is_number = matches!(param.kind, Kind::Number(_));
    if !is_number && param.default.is_some() {
        return Err("is not one number, so it takes no default; use `optional`".into());
    }
    if param
        .headroom
        .is_some_and(|room| !(param.live && room > 0.0 && room.is_finite()))
    {
        return Err(
            "cannot size a buffer; `sizing` takes a live number, and a headroom above 0".into(),
        );
    }
    match param.kind {
        Kind::Number(number) | Kind::List(number) => validate_number(param, number),
        Kind::Choice(words) => validate_words(words),
        Kind::Audio | Kind::Label | Kind::Model => Ok(()),
    }
}

fn validate_number(param: &ParamSpec, number: Number) -> Result<(), String> {
    let Number { min, max, .. } = number;
    if !(min.is_finite() && max.is_finite() && min < max) {
        return Err(format!(
            "ranges from {min} to {max}; give two finite numbers, the lower first"
        ));
    }
    if number.logarithmic && min <= 0.0 {
        return Err(format!(
            "is logarithmic but starts at {min}; start its range above 0"
        ));
    }
    param.default.map_or(Ok(()), |default| {
        let checked = param.check_range(number, default);
        checked.map_err(|problem| format!("refuses its own default: {problem}"))
    })
}

fn validate_words(words: &[&str]) -> Result<(), String> {
    if words.is_empty() {
        return Err("has nothing to choose from; give it words, the default first".into());
    }
    for (index, word) in words.iter().enumerate() {
        if !can_be_spelled(word) {
            return Err(format!(
                "offers `{word}`, which rack text cannot spell; {SPELLING}"
            ));
        }
        if words[..index]
            .iter()
            .any(|other| other.eq_ignore_ascii_case(word))
        {
            return Err(format!("offers `{word}` twice; keep one"));
        }
    }
    Ok(())
}
