//! What a section computes at each frame.

/// The states of a section's band-pass and low-pass integrators.
pub(crate) type Memory = [f64; 2];

/// Two trapezoidal integrators, with their loop solved for the present frame (Simper's form).
///
/// With `error` for the input less the second state, each field weighs the terms that it names.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Recurrence {
    /// The first state and the error.
    pub(crate) to_first: [f64; 2],
    /// The first state and the error, which are added to the second state.
    pub(crate) to_second: [f64; 2],
    /// Both states and the input.
    pub(crate) to_output: [f64; 3],
}

impl Recurrence {
    #[inline(always)]
    pub(crate) fn tick(&self, state: &mut Memory, input: f64) -> f64 {
        let ([p, q], [r, s], [u, v, w]) = (self.to_first, self.to_second, self.to_output);
        let [first, second] = *state;
        let error = input - second;
        *state = [p * first + q * error, (second + r * first) + s * error];
        (u * first + v * second) + w * input
    }

    /// The same after a [`carry`] so slight that it is linear.
    pub(crate) fn after_carrying(self, [first, second]: [f64; 2]) -> Self {
        let ([p, q], [r, s], [u, v, w]) = (self.to_first, self.to_second, self.to_output);
        Self {
            to_first: [p * first, q * second],
            to_second: [r * first, s * second + (1.0 - second)],
            to_output: [u * first, v * second, w + v * (1.0 - second)],
        }
    }

    pub(crate) fn to_array(self) -> [f64; 7] {
        let ([p, q], [r, s], [u, v, w]) = (self.to_first, self.to_second, self.to_output);
        [p, q, r, s, u, v, w]
    }

    pub(crate) fn from_array([p, q, r, s, u, v, w]: [f64; 7]) -> Self {
        Self {
            to_first: [p, q],
            to_second: [r, s],
            to_output: [u, v, w],
        }
    }
}

/// One sample through sections in series, whose memories lie in a row.
#[inline(always)]
pub(crate) fn tick(sections: &[Recurrence], row: &mut [f64], input: f64) -> f64 {
    let sections = sections.iter().zip(row.as_chunks_mut().0);
    sections.fold(input, |sample, (section, memory)| {
        section.tick(memory, sample)
    })
}

/// Scales the integrators' ringing by what is [carried](super::section::Section::carried).
pub(crate) fn carry(scales: [f64; 2], [first, second]: Memory, input: f64) -> Memory {
    // Ringing aside, the low-pass integrator lies between 0, for treble, and the input, for bass.
    // A step leaves that part alone. A glide takes it for bass, and so stays linear.
    let calm = second.max(input.min(0.0)).min(input.max(0.0));
    let suddenness = 1.0 - scales[1].min(1.0).powi(4);
    let centre = input + suddenness * (calm - input);
    [scales[0] * first, centre + scales[1] * (second - centre)]
}
