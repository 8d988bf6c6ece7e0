//! What follows `Filter:`.

use std::f64::consts::FRAC_1_SQRT_2;

use baton_effects::{Item, Value};

use super::item;
use super::tokens::{at_end, decibels, eat_word, expect_end, frequency, number};
use crate::cursor::Cursor;
use crate::diagnostic::{Flaw, quoted};
use crate::figure::{Comma, figure};
use crate::files::Files;
use crate::source::Span;

pub(super) const EXAMPLE: &str = "Filter: ON PK Fc 100 Hz Gain -3 dB Q 1.4";

/// The slope of a shelf that gives no width.
const DEFAULT_SLOPE: f64 = 0.9;

#[derive(Clone, Copy)]
enum Design {
    Peak,
    /// A biquad with no gain, and its Q if the line gives no width.
    Pass(&'static str, Option<f64>),
    FirstOrder(&'static str),
    /// A shelf whose `Fc` is its centre.
    Shelf(Side),
    /// A shelf whose `Fc` is its corner, if the line gives a width.
    CornerShelf(Side),
    Coefficients,
}

#[derive(Clone, Copy)]
enum Side {
    Low,
    High,
}

const BUTTERWORTH: Option<f64> = Some(FRAC_1_SQRT_2);

const DESIGNS: &[(&str, Design)] = &[
    ("PK", Design::Peak),
    ("PEQ", Design::Peak),
    ("Modal", Design::Peak),
    ("LP", Design::Pass("lowpass", BUTTERWORTH)),
    ("LPQ", Design::Pass("lowpass", BUTTERWORTH)),
    ("HP", Design::Pass("highpass", BUTTERWORTH)),
    ("HPQ", Design::Pass("highpass", BUTTERWORTH)),
    ("BP", Design::Pass("bandpass", BUTTERWORTH)),
    ("NO", Design::Pass("notch", Some(30.0))),
    ("AP", Design::Pass("allpass", None)),
    ("LP1", Design::FirstOrder("lowpass")),
    ("HP1", Design::FirstOrder("highpass")),
    ("LS", Design::CornerShelf(Side::Low)),
    ("HS", Design::CornerShelf(Side::High)),
    ("LSC", Design::Shelf(Side::Low)),
    ("HSC", Design::Shelf(Side::High)),
    ("LSQ", Design::Shelf(Side::Low)),
    ("HSQ", Design::Shelf(Side::High)),
    ("IIR", Design::Coefficients),
];

#[derive(Clone, Copy)]
enum Width {
    Q(f64),
    Octaves(f64),
    /// The cookbook's S, where 1 is 12 dB an octave.
    Slope(f64),
}

/// The values on one line.
struct Fields {
    span: Span,
    freq: Option<f64>,
    gain: Option<f64>,
    width: Option<Width>,
}

/// The stage for a filter, or `None` for an empty slot.
pub(super) fn filter(line: &mut Cursor<'_>, files: &mut Files) -> Result<Option<Item>, Flaw> {
    let example = |flaw: Flaw| flaw.help(format!("as in `{EXAMPLE}`"));
    if at_end(line) || eat_word(line, "OFF") {
        return Ok(None);
    }
    if !eat_word(line, "ON") {
        return Err(example(line.expected("`ON` or `OFF`")));
    }
    if eat_word(line, "None") {
        return Ok(None);
    }
    line.skip_blanks();
    let (code, code_span) = line
        .name()
        .ok_or_else(|| example(line.expected("a filter type")))?;
    let known = |(known, _): &&(&str, Design)| known.eq_ignore_ascii_case(code);
    let Some(&(code, design)) = DESIGNS.iter().find(known) else {
        let codes: Vec<_> = DESIGNS.iter().map(|&(code, _)| code).collect();
        let flaw = Flaw::new(code_span, format!("{} is not a filter type", quoted(code)));
        return Err(flaw.help(format!("the types are {}", codes.join(", "))));
    };
    if let Design::Coefficients = design {
        return coefficients(line, code_span.start).map(Some);
    }
    let fields = Fields::read(line, code_span.start, files)?;
    fields.stage(code, design, files).map(Some)
}

impl Fields {
    fn read(line: &mut Cursor<'_>, start: usize, files: &mut Files) -> Result<Self, Flaw> {
        let (mut freq, mut gain, mut width) = (None, None, None);
        line.skip_blanks();
        if figure(&mut { *line }, Comma::Decimal).is_some() {
            width = Some(Width::Slope(decibels(line)? / 12.0));
        }
        let mut span = line.since(start);
        while !at_end(line) && !line.rest().starts_with("T60") && !line.rest().starts_with("t60") {
            let field = *line;
            let is_repeated = if eat_word(line, "Fc") {
                freq.replace(frequency(line, files)?).is_some()
            } else if eat_word(line, "Gain") {
                gain.replace(decibels(line)?).is_some()
            } else if eat_word(line, "Q") {
                width.replace(Width::Q(number(line, "a Q")?)).is_some()
            } else if eat_word(line, "BW") {
                if !eat_word(line, "Oct") {
                    let flaw = field.expected("`Q` or `BW Oct`");
                    return Err(flaw.help("in REW, export for the equaliser `Generic`"));
                }
                let octaves = number(line, "a width in octaves")?;
                width.replace(Width::Octaves(octaves)).is_some()
            } else if line.eat(',') {
                false
            } else {
                skip_remark(line, files)?;
                break;
            };
            if is_repeated {
                let message = "the line has already given this value";
                return Err(Flaw::new(line.since(field.offset), message));
            }
            span = line.since(start);
        }
        Ok(Self {
            span,
            freq,
            gain,
            width,
        })
    }

    fn stage(&self, code: &str, design: Design, files: &mut Files) -> Result<Item, Flaw> {
        let span = self.span;
        let refuse = |what: &str| Flaw::new(span, format!("`{code}` {what}"));
        let needs =
            |what: &str| refuse(&format!("needs {what}")).help(format!("as in `{EXAMPLE}`"));
        let freq = self.freq.ok_or_else(|| needs("`Fc`"))?;
        let gain = self.gain.ok_or_else(|| needs("`Gain`"));
        let width = |default: Option<f64>| match self.width.or(default.map(Width::Q)) {
            Some(Width::Q(q)) => Ok(("q", q)),
            Some(Width::Octaves(octaves)) => Ok(("bw", octaves)),
            Some(Width::Slope(_)) | None => Err(needs("`Q` or `BW Oct`")),
        };
        let numbers = |effect, numbers: &[(&'static str, f64)]| {
            let values = numbers.iter().map(|&(name, number)| (name, number.into()));
            item(effect, values, span)
        };
        let has_no_gain = matches!(design, Design::Pass(..) | Design::FirstOrder(_));
        if has_no_gain && self.gain.is_some_and(|gain| gain != 0.0) {
            files.warn(refuse("has no gain, so `Gain` is ignored"));
        }
        match design {
            Design::Peak => numbers("peak", &[("freq", freq), ("gain", gain?), width(None)?]),
            Design::Pass(effect, q) => numbers(effect, &[("freq", freq), width(q)?]),
            Design::FirstOrder(side) => {
                let side = ("type", Value::Choice(side));
                let values = [("freq", freq.into()), side, ("order", 1.0.into())];
                item("butterworth", values, span)
            }
            Design::Shelf(side) | Design::CornerShelf(side) => {
                let gain = gain?;
                let (q, slope) = self.shelf_width(gain).map_err(refuse)?;
                let is_corner = matches!(design, Design::CornerShelf(_)) && self.width.is_some();
                let to_centre = if is_corner {
                    10_f64.powf(gain.abs() / (80.0 * slope))
                } else {
                    1.0
                };
                if is_corner && matches!(self.width, Some(Width::Q(_))) {
                    let help = format!("AutoEq before 2023 meant the centre: write `{code}C`");
                    files.warn(refuse("with `Q` takes `Fc` as the shelf's corner").help(help));
                }
                let (effect, centre) = match side {
                    Side::Low => ("lowshelf", freq * to_centre),
                    Side::High => ("highshelf", freq / to_centre),
                };
                numbers(effect, &[("freq", centre), ("gain", gain), ("q", q)])
            }
            Design::Coefficients => unreachable!("coefficients are not fields"),
        }
    }

    /// A shelf's Q and its slope, of which the line gives one.
    fn shelf_width(&self, gain: f64) -> Result<(f64, f64), &'static str> {
        let amplitude = 10_f64.powf(gain / 40.0);
        let spread = amplitude + amplitude.recip();
        match self.width.unwrap_or(Width::Slope(DEFAULT_SLOPE)) {
            Width::Q(q) => Ok((q, ((q.powi(-2) - 2.0) / spread + 1.0).recip())),
            Width::Slope(slope) => {
                let q = (spread * (slope.recip() - 1.0) + 2.0).powf(-0.5);
                let possible = (q > 0.0 && q.is_finite()).then_some((q, slope));
                possible.ok_or("cannot have this slope at this gain")
            }
            Width::Octaves(_) => Err("takes `Q` or a slope in dB, not `BW Oct`"),
        }
    }
}

/// Passes over text after a filter's values, unless it seems to hold more of them.
fn skip_remark(line: &mut Cursor<'_>, files: &mut Files) -> Result<(), Flaw> {
    let start = *line;
    let is_key = |word: &str| {
        ["Fc", "Gain", "Q", "BW"]
            .iter()
            .any(|key| key.eq_ignore_ascii_case(word))
    };
    let remark = line.split_off('#');
    let text = remark.rest().trim_end();
    if text.split_whitespace().any(is_key)
        || !text.starts_with(|c: char| c.is_alphabetic() || "(/;".contains(c))
    {
        return Err(start.expected("`Fc`, `Gain`, `Q` or `BW Oct`"));
    }
    files.warn(Flaw::new(
        remark.whole(),
        "this text after the filter is ignored",
    ));
    Ok(())
}

/// `Order m Coefficients b0 … bm a0 … am`
fn coefficients(line: &mut Cursor<'_>, start: usize) -> Result<Item, Flaw> {
    let keyword = |line: &mut Cursor<'_>, word: &str| {
        line.skip_blanks();
        let flaw = line.expected(&format!("`{word}`"));
        let example = "as in `Filter: ON IIR Order 1 Coefficients 0.5 0.5 1 0`";
        eat_word(line, word).then_some(()).ok_or(flaw.help(example))
    };
    keyword(line, "Order")?;
    let order = number(line, "an order")?;
    if !(1.0..=16.0).contains(&order) || order.fract() != 0.0 {
        let message = "the order must be a whole number from 1 to 16";
        return Err(Flaw::new(line.since(start), message));
    }
    keyword(line, "Coefficients")?;
    let length = order as usize + 1;
    let what = format!("{} coefficients for order {order}", 2 * length);
    let mut half = || -> Result<Vec<f64>, Flaw> {
        let mut half = (0..length)
            .map(|_| number(line, &what))
            .collect::<Result<Vec<_>, _>>()?;
        half.resize(length.max(3), 0.0);
        Ok(half)
    };
    let (b, a) = (half()?, half()?);
    let span = line.since(start);
    expect_end(line).map_err(|flaw| flaw.help(format!("it takes {what}")))?;
    let list = |numbers: Vec<f64>| Value::List(numbers.into());
    if length <= 3 {
        item("biquad", [("coefficients", list([b, a].concat()))], span)
    } else {
        item("iir", [("b", list(b)), ("a", list(a))], span)
    }
}
