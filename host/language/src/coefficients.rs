//! An impulse response as bare numbers, the way filter designers export it.

use std::path::Path;

use baton_effects::Clip;

use crate::cursor::{Cursor, is_blank};
use crate::diagnostic::Flaw;
use crate::figure::{Comma, figure};

/// No filter has a larger coefficient, but integers or doubles that are read as floats do.
const GREATEST: f32 = 1000.0;

#[derive(Clone, Copy)]
pub(crate) enum Form {
    Text,
    /// Little-endian floats of this many bytes.
    Binary(usize),
}

impl Form {
    pub(crate) fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "txt" | "csv" => Some(Self::Text),
            "f32" | "bin" | "pcm" | "raw" => Some(Self::Binary(4)),
            "f64" | "dbl" => Some(Self::Binary(8)),
            _ => None,
        }
    }
}

pub(crate) fn from_binary(bytes: &[u8], width: usize) -> Result<Clip, String> {
    let taps: Vec<f32> = match width {
        4 => bytes
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| f32::from_le_bytes(bytes))
            .collect(),
        _ => bytes
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| f64::from_le_bytes(bytes) as f32)
            .collect(),
    };
    // Small positive integers read as subnormal floats.
    let is_absurd = |tap: &f32| !(-GREATEST..=GREATEST).contains(tap);
    if !bytes.len().is_multiple_of(width)
        || taps.iter().any(is_absurd)
        || !taps.iter().any(|tap| tap.is_normal())
    {
        return Err(format!(
            "it does not hold a filter as little-endian {}-bit floats; name 32-bit floats .f32 and \
             64-bit ones .f64, or export WAV",
            8 * width
        ));
    }
    Ok(Clip::new(Clip::NO_RATE, vec![taps]))
}

/// A number on each line, bare or as miniDSP's `b0 = 0.5,`, and perhaps under REW's heading.
pub(crate) fn from_text(mut cursor: Cursor<'_>, warn: &mut dyn FnMut(Flaw)) -> Result<Clip, Flaw> {
    let (mut rate, mut length, mut taps) = (Clip::NO_RATE, None, Vec::new());
    let mut in_heading = cursor.rest().contains("* Data start");
    loop {
        cursor.skip_lines();
        if cursor.peek().is_none() {
            break;
        }
        let mut line = cursor.split_off('\n');
        let (text, span) = (line.rest(), line.whole());
        if text.starts_with("* IR is normalised") {
            let flaw = Flaw::new(
                span,
                "this response was scaled to a peak of 1, which changes its gain",
            );
            warn(flaw.help("for a filter, export it without normalising"));
        }
        in_heading &= !text.starts_with("* Data start");
        if text.starts_with('*') || text.starts_with("//") || text.chars().all(is_filler) {
            continue;
        }
        if let Some((name, span)) = line.name_before("=")
            && !name.eq_ignore_ascii_case(&format!("b{}", taps.len()))
        {
            return Err(Flaw::new(span, format!("expected `b{}`", taps.len()))
                .help("`eq` reads a list of biquads"));
        }
        line.take_while(|c| is_blank(c) || c == '"');
        let number = figure(&mut line, Comma::Decimal).map(|figure| figure.value);
        line.take_while(is_filler);
        let remark = line.rest();
        let is_alone = remark.is_empty() || remark.starts_with("//") || remark.starts_with('#');
        match number.filter(|_| is_alone) {
            Some(seconds) if in_heading && remark.contains("Sample interval") => {
                rate = (seconds.recip().round() as u32).max(1);
            }
            Some(count) if in_heading && remark.contains("Response length") => {
                length = Some((count, span))
            }
            _ if in_heading => {}
            Some(tap) if tap.abs() <= f64::from(GREATEST) => taps.push(tap as f32),
            Some(_) => {
                let flaw = Flaw::new(span, format!("a coefficient is at most ±{GREATEST}"));
                return Err(flaw.help("export them as floats, not as integers"));
            }
            None => {
                let flaw = Flaw::new(span, "expected one coefficient on this line");
                return Err(
                    flaw.help("start any other line with `#`; `eq` reads a file of EQ settings")
                );
            }
        }
    }
    if let Some((count, span)) = length.filter(|&(count, _)| count != taps.len() as f64) {
        let flaw = Flaw::new(
            span,
            format!("the file has {} samples, not {count}", taps.len()),
        );
        return Err(flaw.help("export it again"));
    }
    Ok(Clip::new(rate, vec![taps]))
}

/// What a spreadsheet or a program puts around a number.
fn is_filler(c: char) -> bool {
    is_blank(c) || ",;\"".contains(c)
}
