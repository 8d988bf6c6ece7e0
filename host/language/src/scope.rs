//! Numbers that may name what came before them: a knob, the tempo, or a value of the host's.

use std::collections::HashMap;
use std::sync::Arc;

use baton_effects::{Unit, Value};

use crate::cursor::Cursor;
use crate::curve::{Curve, Travel};
use crate::diagnostic::{Flaw, nearest_of_many, quoted};
use crate::figure::Comma;
use crate::knob::{Knob, Target};
use crate::labels::Labels;
use crate::midi::MidiMapping;
use crate::note::{self, BPM};
use crate::quantity::{Quantity, Scale, not_in_samples};
use crate::signature::Shape;
use crate::source::{SourceText, Span};
use crate::supply::{Supply, supplied};
use crate::units::written;

/// The most knobs in a rack.
const MOST_KNOBS: usize = 1000;

/// A knob, before anything uses it.
pub(crate) struct Declaration<'a> {
    pub(crate) name: &'a str,
    pub(crate) span: Span,
    pub(crate) value: f64,
    pub(crate) written: (f64, Span),
    pub(crate) quantity: Quantity,
    pub(crate) range: Option<Travel>,
    pub(crate) midi: Option<MidiMapping>,
}

/// How a parameter follows a knob.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Link {
    knob: usize,
    curve: Curve,
}

struct Declared {
    knob: Knob,
    span: Span,
    range: Option<Travel>,
    fixed_at: Option<Span>,
    is_used: bool,
}

/// The knobs and labels so far.
#[derive(Default)]
pub(crate) struct Scope {
    supply: Option<Arc<dyn Supply>>,
    pub(crate) labels: Labels,
    knobs: Vec<Declared>,
    /// The latest knob with each name, in lower case.
    latest: HashMap<String, usize>,
    /// How often a knob has been declared or used. Text that did neither reads the same anywhere.
    pub(crate) mentions: usize,
}

impl Scope {
    pub(crate) fn new(supply: Option<Arc<dyn Supply>>) -> Self {
        Self {
            supply,
            ..Self::default()
        }
    }

    /// Takes the name of a value that the host holds.
    pub(crate) fn supplied(
        &self,
        cursor: &mut Cursor<'_>,
        shape: Shape,
    ) -> Result<Option<Value>, Flaw> {
        supplied(self.supply.as_deref(), cursor, shape)
    }

    pub(crate) fn declare(
        &mut self,
        declaration: Declaration<'_>,
        sources: &[SourceText],
    ) -> Result<(), Flaw> {
        let Declaration { name, span, .. } = declaration;
        let key = name.to_lowercase();
        let same_file = |other: &Declared| {
            other.span.source == span.source && other.knob.name.to_lowercase() == key
        };
        let index = match self.knobs.iter().position(same_file) {
            // Its file is included again.
            Some(index) if self.knobs[index].span == span => index,
            Some(index) => {
                let line = (sources[span.source].place(self.knobs[index].span.start)).line;
                let message = format!("{} is already declared on line {line}", quoted(name));
                return Err(Flaw::new(span, message).help("keep one of the two"));
            }
            None if self.knobs.len() == MOST_KNOBS => {
                let message = format!("a rack has at most {MOST_KNOBS} knobs");
                return Err(Flaw::new(span, message));
            }
            None => {
                let knob = Knob {
                    name: name.into(),
                    unit: declaration.quantity.scale.unit,
                    value: declaration.value,
                    min: declaration.quantity.scale.min,
                    max: declaration.quantity.scale.max,
                    fixed_by: None,
                    quantity: declaration.quantity,
                    targets: Vec::new(),
                    written: declaration.written,
                    midi: declaration.midi,
                };
                self.knobs.push(Declared {
                    knob,
                    span,
                    range: declaration.range,
                    fixed_at: None,
                    is_used: false,
                });
                self.knobs.len() - 1
            }
        };
        self.latest.insert(key, index);
        self.mentions += 1;
        Ok(())
    }

    /// A number in range or a count of samples, and the knob that it comes from, if any.
    pub(crate) fn value(
        &mut self,
        cursor: &mut Cursor<'_>,
        quantity: Quantity,
        comma: Comma,
    ) -> Result<(Value, Option<Link>), Flaw> {
        let (start, Quantity { name, scale }) = (cursor.offset, quantity);
        let link = if cursor.eat('$') {
            self.reference(cursor, quantity)?
        } else if let Some(link) = self.note(cursor, scale.unit, comma)? {
            link
        } else {
            return match self.supplied(cursor, Shape::Number(scale))? {
                Some(Value::Number(number)) if !scale.holds(number) => {
                    Err(quantity.out_of_range(cursor, start))
                }
                Some(value) => Ok((value, None)),
                None => Ok((quantity.value(cursor, comma)?, None)),
            };
        };
        let (span, declared) = (cursor.since(start), &mut self.knobs[link.knob]);
        let value = link.curve.at(declared.knob.value);
        let ends = declared
            .range
            .iter()
            .flat_map(|range| [range.from, range.to]);
        let reached = [value]
            .into_iter()
            .chain(ends.map(|end| link.curve.at(end)));
        let unfit = |&(index, value): &(usize, f64)| match index {
            0 => !scale.holds(value),
            _ => !(scale.min..=scale.max).contains(&value),
        };
        if let Some((index, unfit)) = reached.enumerate().find(unfit) {
            let whole = if scale.whole { "a whole number " } else { "" };
            let (text, unfit) = (quoted(cursor.text(span)), written(unfit, scale.unit));
            let verb = if index == 0 { "is" } else { "can reach" };
            let message =
                format!("`{name}` must be {whole}from {scale}, and {text} {verb} {unfit}");
            return Err(Flaw::new(span, message));
        }
        let (knob, (least, most)) = (&mut declared.knob, link.curve.domain(scale.min, scale.max));
        knob.min = knob.min.max(least).min(knob.value);
        knob.max = knob.max.min(most).max(knob.value);
        declared.is_used = true;
        self.mentions += 1;
        Ok((Value::Number(value), Some(link)))
    }

    /// Notes that a knob sets something at `span` that cannot change once the rack is built.
    pub(crate) fn fix(&mut self, link: Link, span: Span) -> Result<(), Flaw> {
        let declared = &mut self.knobs[link.knob];
        if declared.knob.midi.is_some() {
            let name = quoted(&declared.knob.name);
            let message = format!("this is fixed once the rack is built, but MIDI turns {name}");
            return Err(Flaw::new(span, message).help("write a number here, or use another knob"));
        }
        declared.fixed_at.get_or_insert(span);
        Ok(())
    }

    /// A number in range, which stays as it is.
    pub(crate) fn number(
        &mut self,
        cursor: &mut Cursor<'_>,
        quantity: Quantity,
        comma: Comma,
    ) -> Result<f64, Flaw> {
        let start = cursor.offset;
        let (value, link) = self.value(cursor, quantity, comma)?;
        link.map_or(Ok(()), |link| self.fix(link, cursor.since(start)))?;
        match value {
            Value::Number(number) => Ok(number),
            Value::Samples(_) => Err(not_in_samples(cursor.since(start))),
            _ => Err(Flaw::new(cursor.since(start), "this takes one number")),
        }
    }

    /// Numbers with commas between them. A line may end after a comma.
    pub(crate) fn list(
        &mut self,
        cursor: &mut Cursor<'_>,
        quantity: Quantity,
    ) -> Result<Vec<f64>, Flaw> {
        let mut numbers = vec![self.number(cursor, quantity, Comma::Separator)?];
        while cursor.eat_spaced(",") {
            cursor.skip_lines();
            numbers.push(self.number(cursor, quantity, Comma::Separator)?);
        }
        Ok(numbers)
    }

    /// `FROM..TO`.
    pub(crate) fn range(
        &mut self,
        cursor: &mut Cursor<'_>,
        quantity: Quantity,
    ) -> Result<(f64, f64), Flaw> {
        range(cursor, |cursor| {
            self.number(cursor, quantity, Comma::Decimal)
        })
    }

    /// `NAME` or `NAME(FROM..TO)`, after a `$`.
    fn reference(&mut self, cursor: &mut Cursor<'_>, quantity: Quantity) -> Result<Link, Flaw> {
        let Some((name, span)) = cursor.name() else {
            return Err(cursor.expected("the name of a knob"));
        };
        let Some(&index) = self.latest.get(&name.to_lowercase()) else {
            let message = format!("no earlier knob is named {}", quoted(name));
            return Err(Flaw::new(span, message).help(self.suggest(name)));
        };
        let (Declared { knob, range, .. }, scale) = (&self.knobs[index], quantity.scale);
        let curve = if cursor.eat('(') {
            let is_share = knob.unit == Unit::Percent && (0.0..=100.0).contains(&knob.value);
            let travel = range.or(is_share.then(|| Travel::new((0.0, 100.0), false)));
            let travel = travel.ok_or_else(|| {
                let flaw = Flaw::new(span, format!("{} has no range to map from", quoted(name)));
                flaw.help("declare it with `range=FROM..TO`, or from 0% to 100%")
            })?;
            Curve::Mapped(travel, mapped_travel(cursor, quantity)?)
        } else {
            Curve::Times(factor(knob.unit, scale.unit).ok_or_else(|| {
                let (value, param) = (written(knob.value, knob.unit), quantity.name);
                let Scale { min, max, unit, .. } = scale;
                let [min, max] = [min, max].map(|end| written(end, unit));
                let message = format!(
                    "{} is {value}, which is not in the unit of `{param}`",
                    quoted(name)
                );
                let help =
                    format!("give the knob that unit, or map it, as in `${name}({min}..{max})`");
                Flaw::new(span, message).help(help)
            })?)
        };
        Ok(Link { knob: index, curve })
    }

    /// A note value, as a time or as one cycle of a rate.
    fn note(
        &self,
        cursor: &mut Cursor<'_>,
        unit: Unit,
        comma: Comma,
    ) -> Result<Option<Link>, Flaw> {
        let start = cursor.offset;
        let has_tempo = unit == Unit::Hertz || unit.per_second().is_some();
        let Some(beats) = has_tempo.then(|| note::beats(cursor, comma)).flatten() else {
            return Ok(None);
        };
        let Some(&knob) = self.latest.get(BPM) else {
            let flaw = Flaw::new(cursor.since(start), "a note value needs a tempo");
            return Err(flaw.help("put a line such as `bpm 120` before it"));
        };
        let curve = match unit.per_second() {
            Some(per_second) => Curve::Over(60.0 * beats * per_second),
            None => Curve::Times(1.0 / (60.0 * beats)),
        };
        Ok(Some(Link { knob, curve }))
    }

    /// The tempo, if a note value starts here.
    pub(crate) fn tempo_of(&self, mut ahead: Cursor<'_>) -> Option<f64> {
        note::beats(&mut ahead, Comma::Decimal)?;
        Some(self.knobs[*self.latest.get(BPM)?].knob.value)
    }

    /// The knob that `name` may have been meant for, or else how to declare one.
    pub(crate) fn suggest(&self, name: &str) -> String {
        match nearest_of_many(name, self.knobs.iter().map(|each| &*each.knob.name)) {
            Some(name) => format!("did you mean `{name}`?"),
            None => "a rack declares one with `knob NAME=VALUE`".into(),
        }
    }

    /// A warning for each knob that drives nothing.
    pub(crate) fn warnings(&self) -> impl Iterator<Item = Flaw> {
        let unused = self.knobs.iter().filter(|declared| !declared.is_used);
        unused.map(|Declared { knob, span, .. }| {
            let help = match &*knob.name {
                BPM => "write a time or a rate as a note value, such as `1/8`".into(),
                name => format!("write `${name}` in place of a number"),
            };
            Flaw::new(*span, format!("nothing uses {}", quoted(&knob.name))).help(help)
        })
    }

    /// The knobs, each with the parameters that it drives. `links` has those of each item.
    pub(crate) fn finish<'a>(
        self,
        links: impl Iterator<Item = &'a [(&'static str, Link)]>,
        sources: &[SourceText],
    ) -> Vec<Knob> {
        let place = |span: Span| sources[span.source].place(span.start);
        let mut knobs = Vec::from_iter(self.knobs.into_iter().map(|declared| Knob {
            fixed_by: declared.fixed_at.map(place),
            ..declared.knob
        }));
        for (item, links) in links.enumerate() {
            for &(param, Link { knob, curve }) in links {
                knobs[knob].targets.push(Target { item, param, curve });
            }
        }
        knobs
    }
}

/// `FROM..TO)`, in plain numbers so that reading a value never recurses.
fn mapped_travel(cursor: &mut Cursor<'_>, quantity: Quantity) -> Result<Travel, Flaw> {
    cursor.skip_blanks();
    let ends = range(cursor, |cursor| quantity.number(cursor, Comma::Decimal))?;
    cursor.skip_blanks();
    if !cursor.eat(')') {
        return Err(cursor.expected("`)`"));
    }
    Ok(Travel::new(ends, quantity.scale.logarithmic))
}

fn range(
    cursor: &mut Cursor<'_>,
    mut number: impl FnMut(&mut Cursor<'_>) -> Result<f64, Flaw>,
) -> Result<(f64, f64), Flaw> {
    let from = number(cursor)?;
    if !cursor.eat_spaced("..") && !cursor.eat_spaced("…") {
        cursor.skip_blanks();
        return Err(cursor.expected("`..` and the other end of the range"));
    }
    Ok((from, number(cursor)?))
}

/// What turns a number of one unit into one of another, if they measure the same thing.
fn factor(from: Unit, to: Unit) -> Option<f64> {
    match from.per_second().zip(to.per_second()) {
        Some((from, to)) => Some(to / from),
        None => (from == to).then_some(1.0),
    }
}
