//! Runs loops with the best instructions that the CPU has.

/// Compiles an expression once for each level, and runs the best. No result may depend on which.
///
/// Everything that the expression calls must be inlined, or it is compiled for the baseline.
macro_rules! vectorised {
    ($simd:pat => $work:expr) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), $simd => $work)
    };
}

pub(crate) use vectorised;
