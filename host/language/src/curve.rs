//! How one value follows another.

/// A parameter's value as a function of its knob's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Curve {
    Times(f64),
    /// This, divided by the knob.
    Over(f64),
    /// From the knob's travel to the parameter's.
    Mapped(Travel, Travel),
}

impl Curve {
    pub(crate) fn at(self, knob: f64) -> f64 {
        match self {
            // Dividing by 1000 is exact where multiplying by 0.001 is not.
            Self::Times(0.001) => knob / 1000.0,
            Self::Times(factor) => knob * factor,
            Self::Over(dividend) => dividend / knob,
            Self::Mapped(from, to) => to.at(from.share(knob)),
        }
    }

    /// The knob's values that keep the parameter from `min` to `max`.
    pub(crate) fn domain(self, min: f64, max: f64) -> (f64, f64) {
        match self {
            Self::Times(factor) => (min / factor, max / factor),
            Self::Over(dividend) => (dividend / max, dividend / min.max(0.0)),
            Self::Mapped(knob, _) => (knob.from, knob.to),
        }
    }
}

/// The way from one value to another, which may be lower.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Travel {
    pub(crate) from: f64,
    pub(crate) to: f64,
    /// Whether it goes by equal ratios.
    pub(crate) logarithmic: bool,
}

impl Travel {
    /// It goes by equal ratios if `by_ratios` asks for that, and it does not reach 0.
    pub(crate) fn new((from, to): (f64, f64), by_ratios: bool) -> Self {
        Self {
            from,
            to,
            logarithmic: by_ratios && from * to > 0.0,
        }
    }

    pub(crate) fn at(self, share: f64) -> f64 {
        let Self { from, to, .. } = self;
        let value = if self.logarithmic {
            from * (to / from).powf(share)
        } else {
            from + (to - from) * share
        };
        value.clamp(from.min(to), from.max(to))
    }

    fn share(self, value: f64) -> f64 {
        let Self { from, to, .. } = self;
        if self.logarithmic {
            (value / from).ln() / (to / from).ln()
        } else {
            (value - from) / (to - from)
        }
    }
}
