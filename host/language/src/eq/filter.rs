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
pub(super) enum Design {
    Peak,
    /// A biquad with no gain, and its Q if the line gives no width.
    Pass(&'static str, Option<f64>),
    FirstOrder(&'static str),
    /// A shelf whose `Fc` is its centre.
    Shelf(Side),
    /// A shelf whose `Fc` is its corner, if the line gives a width.
    CornerShelf(Side),
    Linkwitz,
    Coefficients,
}

impl Design {
    pub(super) fn has_gain(self) -> bool {
        matches!(self, Self::Peak | Self::Shelf(_) | Self::CornerShelf(_))
    }
}

#[derive(Clone, Copy)]
pub(super) enum Side {
    Low,
    High,
}

const BUTTERWORTH: Option<f64> = Some(FRAC_1_SQRT_2);

/// A space or an underscore may stand before a last `Q` or `pass`.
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
    ("Notch", Design::Pass("notch", Some(30.0))),
    ("NotchQ", Design::Pass("notch", None)),
    ("AP", Design::Pass("allpass", None)),
    ("AP2", Design::Pass("allpass", None)),
    ("Allpass", Design::Pass("allpass", None)),
    ("LP1", Design::FirstOrder("lowpass")),
    ("HP1", Design::FirstOrder("highpass")),
    ("LS", Design::CornerShelf(Side::Low)),
    ("HS", Design::CornerShelf(Side::High)),
    ("LSC", Design::Shelf(Side::Low)),
    ("HSC", Design::Shelf(Side::High)),
    ("LSQ", Design::Shelf(Side::Low)),
    ("HSQ", Design::Shelf(Side::High)),
    ("L-T", Design::Linkwitz),
    ("IIR", Design::Coefficients),
];

#[derive(Clone, Copy)]
pub(super) enum Width {
    Q(f64),
    Octaves(f64),
    /// The cookbook's S, where 1 is 12 dB an octave.
    Slope(f64),
}

/// The values on one line.
pub(super) struct Fields {
    span: Span,
    pub(super) freq: Option<f64>,
    pub(super) gain: Option<f64>,
    pub(super) width: Option<Width>,
    /// The resonance and the Q that a Linkwitz transform leads to.
    to_freq: Option<f64>,
    to_q: Option<f64>,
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
    line.skip_blanks();
    let start = line.offset;
    let stage = match kind(line)? {
        None => return Ok(None),
        Some((_, Design::Coefficients)) => coefficients(line, start),
        Some((code, design)) => {
            Fields::read(line, start, design, files)?.stage(code, design, files)
        }
    };
    stage.map(Some)
}

/// Takes a filter's type, which is `None` for an empty slot.
pub(super) fn kind(line: &mut Cursor<'_>) -> Result<Option<(&'static str, Design)>, Flaw> {
    if eat_word(line, "None") {
        return Ok(None);
    }
    line.skip_blanks();
    let start = *line;
    let first = line.take_while(|c| c.is_alphanumeric() || c == '-');
    if first.is_empty() {
        return Err(start
            .expected("a filter type")
            .help(format!("as in `{EXAMPLE}`")));
    }
    let find = |code: &str| {
        DESIGNS
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(code))
    };
    line.eat('_');
    for last in ["Q", "pass"] {
        let mut ahead = *line;
        // A `Q` with a number is the filter's width.
        if eat_word(&mut ahead, last)
            && number(&mut { ahead }, "").is_err()
            && let Some(&found) = find(&format!("{first}{last}"))
        {
            *line = ahead;
            return Ok(Some(found));
        }
    }
    find(first).map(|&found| Some(found)).ok_or_else(|| {
        let codes: Vec<_> = DESIGNS.iter().map(|&(code, _)| code).collect();
        line.take_while(char::is_alphanumeric);
        let span = line.since(start.offset);
        let flaw = Flaw::new(
            span,
            format!("{} is not a filter type", quoted(line.text(span))),
        );
        flaw.help(format!("the types are {}", codes.join(", ")))
    })
}

/// Takes the slope that may follow a shelf's type.
pub(super) fn slope(line: &mut Cursor<'_>) -> Result<Option<Width>, Flaw> {
    line.skip_blanks();
    if figure(&mut { *line }, Comma::Decimal).is_none() {
        return Ok(None);
    }
    Ok(Some(Width::Slope(decibels(line)? / 12.0)))
}

impl Fields {
    pub(super) fn at(span: Span) -> Self {
        Self {
            span,
            freq: None,
            gain: None,
            width: None,
            to_freq: None,
            to_q: None,
        }
    }

    fn read(
        line: &mut Cursor<'_>,
        start: usize,
        design: Design,
        files: &mut Files,
    ) -> Result<Self, Flaw> {
        let (mut freq, mut gain, mut width) = (None, None, slope(line)?);
        let (mut to_freq, mut to_q) = (None, None);
        let is_linkwitz = matches!(design, Design::Linkwitz);
        let mut span = line.since(start);
        while !at_end(line) && !line.rest().starts_with("T60") && !line.rest().starts_with("t60") {
            let field = *line;
            let is_repeated = if eat_word(line, "Fc") {
                freq.replace(frequency(line, files)?).is_some()
            } else if eat_word(line, "Gain") {
                gain.replace(decibels(line)?).is_some()
            } else if eat_word(line, "Q") {
                width.replace(Width::Q(number(line, "a Q")?)).is_some()
            } else if is_linkwitz && eat_word(line, "Fp") {
                to_freq.replace(frequency(line, files)?).is_some()
            } else if is_linkwitz && eat_word(line, "Qp") {
                to_q.replace(number(line, "a Q")?).is_some()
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
            to_freq,
            to_q,
        })
    }

    pub(super) fn stage(
        &self,
        code: &str,
        design: Design,
        files: &mut Files,
    ) -> Result<Item, Flaw> {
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
        if !design.has_gain() && self.gain.is_some_and(|gain| gain != 0.0) {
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
            Design::Linkwitz => match (self.width, self.to_freq, self.to_q) {
                (Some(Width::Q(q)), Some(to), Some(to_q)) => numbers(
                    "linkwitz",
                    &[("freq", freq), ("q", q), ("to", to), ("toq", to_q)],
                ),
                _ => Err(refuse("needs `Q`, `Fp` and `Qp`")
                    .help("as in `Filter: ON L-T Fc 55 Hz Q 0.9 Fp 28 Qp 0.6`")),
            },
            Design::Coefficients => Err(refuse("needs `Order` and `Coefficients`")),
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
