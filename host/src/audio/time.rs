//! A length of audio, before the rate is known.

use std::str::FromStr;

/// A length of audio.
///
/// It parses from `1.5` or `1.5s`, `250ms`, `2min`, `1h`, `1:30`, `1:02:03.5` and `48000samples`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Time {
    /// Seconds, which are rounded to the nearest frame.
    Seconds(f64),
    /// Frames.
    Frames(u64),
}

impl Time {
    pub(crate) fn frames(self, rate: u32) -> u64 {
        match self {
            Self::Seconds(seconds) => (seconds * f64::from(rate)).round() as u64,
            Self::Frames(frames) => frames,
        }
    }
}

impl FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_ascii_lowercase();
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let number = number.trim();
        let plain = |text: &str| {
            text.parse::<f64>()
                .ok()
                .filter(|n| n.is_finite() && n.is_sign_positive())
        };
        let scaled = |scale: f64| plain(number).map(|count| Self::Seconds(count * scale));
        let time = match unit {
            "" if number.matches(':').count() <= 2 => (number.split(':'))
                .try_fold(0.0, |total, part| Some(total * 60.0 + plain(part)?))
                .map(Self::Seconds),
            "s" | "sec" => scaled(1.0),
            "ms" => scaled(1e-3),
            "m" | "min" => scaled(60.0),
            "h" => scaled(3600.0),
            "samples" | "frames" => number.parse().ok().map(Self::Frames),
            _ => None,
        };
        time.ok_or_else(|| "write a time such as 1.5s, 250ms, 1:30 or 48000samples".into())
    }
}

#[cfg(test)]
mod tests {
    use super::Time;

    #[test]
    fn times_parse_as_people_write_them() {
        let frames = |text: &str| text.parse::<Time>().ok().map(|time| time.frames(1000));
        let good = [
            ("2", 2000),
            ("1.5 S", 1500),
            ("250ms", 250),
            ("2min", 120_000),
            ("1:02:03.5", 3_723_500),
            ("7samples", 7),
        ];
        for (text, want) in good {
            assert_eq!(frames(text), Some(want), "{text}");
        }
        for text in [
            "",
            "-1",
            "inf",
            "nan",
            "1:",
            "1:-2",
            "1:2:3:4",
            "1.5samples",
            "3 beats",
        ] {
            assert_eq!(frames(text), None, "{text}");
        }
    }
}
