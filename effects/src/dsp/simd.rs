//! Chooses, at run time, which instructions the kernels use.

use fearless_simd::Level;

/// A set of vector instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SimdLevel {
    /// x86-64's baseline.
    Sse2,
    /// AVX2 with FMA.
    Avx2,
    /// AVX-512, as on Ice Lake, Zen 4 and later.
    Avx512,
    /// 64-bit Arm's baseline.
    Neon,
    /// Whatever the compiler makes of plain code, on any other CPU.
    Portable,
}

impl SimdLevel {
    /// The levels that this CPU has, best last.
    pub fn available() -> Vec<Self> {
        [
            Self::Portable,
            Self::Neon,
            Self::Sse2,
            Self::Avx2,
            Self::Avx512,
        ]
        .into_iter()
        .filter(|&level| Kernels::new(level).is_some())
        .collect()
    }

    /// The best level that this CPU has.
    pub fn best() -> Self {
        Self::available().pop().unwrap_or(Self::Portable)
    }

    /// Its name, in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sse2 => "sse2",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
            Self::Neon => "neon",
            Self::Portable => "portable",
        }
    }
}

/// Proof that the CPU has a level. [`vectorised!`] runs code at it.
#[derive(Clone, Copy)]
pub(crate) enum Kernels {
    #[cfg(target_arch = "x86_64")]
    Sse2(fearless_simd::Sse2),
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
    #[cfg(not(target_arch = "x86_64"))]
    Native(Level),
}

impl Kernels {
    pub(crate) fn f64_lanes(self) -> usize {
        fn lanes<S: fearless_simd::Simd>(_: S) -> usize {
            <S::f64s as fearless_simd::SimdBase<S>>::LEN
        }
        self::vectorised!(self, simd => lanes(simd))
    }

    pub(crate) fn f32_lanes(self) -> usize {
        2 * self.f64_lanes()
    }

    pub(crate) fn new(level: SimdLevel) -> Option<Self> {
        let detected = Level::new();
        match level {
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Sse2 => detected.as_sse2().map(Self::Sse2),
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx2 => detected.as_avx2().map(Self::Avx2),
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx512 => detected.as_avx512().map(Self::Avx512),
            #[cfg(target_arch = "aarch64")]
            SimdLevel::Neon => Some(Self::Native(detected)),
            #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
            SimdLevel::Portable => Some(Self::Native(detected)),
            _ => None,
        }
    }
}

/// Compiles an expression once for each level, and runs the one for `kernels`.
///
/// Everything that the expression calls must be `#[inline(always)]`, or it is compiled for the
/// baseline. Plain loops inside it are vectorised for the level too.
macro_rules! vectorised {
    ($kernels:expr, $simd:pat => $work:expr) => {{
        use $crate::dsp::simd::Kernels;
        match $kernels {
            #[cfg(target_arch = "x86_64")]
            Kernels::Sse2(token @ $simd) => $crate::dsp::simd::outlined(#[inline(always)] || fearless_simd::Simd::vectorize(token, #[inline(always)] || $work)),
            #[cfg(target_arch = "x86_64")]
            Kernels::Avx2(token @ $simd) => fearless_simd::Simd::vectorize(token, #[inline(always)] || $work),
            #[cfg(target_arch = "x86_64")]
            Kernels::Avx512(token @ $simd) => fearless_simd::Simd::vectorize(token, #[inline(always)] || $work),
            #[cfg(not(target_arch = "x86_64"))]
            Kernels::Native(level) => fearless_simd::dispatch!(level, $simd => $work),
        }
    }};
}

/// A loop that the compiler cannot leave rolled, so that the arrays it indexes stay in registers.
macro_rules! unrolled {
    ($index:ident in [$($value:literal),*] $body:block) => {
        $({
            let $index: usize = $value;
            $body
        })*
    };
}

/// Replaces each whole vector of `values` by an expression of its first frame and of itself.
macro_rules! map_vectors {
    ($simd:expr, $values:expr, |$frame:ident, $vector:ident| $work:expr) => {
        for (index, values) in $values.chunks_exact_mut(S::f32s::LEN).enumerate() {
            let ($frame, $vector) = (index * S::f32s::LEN, S::f32s::from_slice($simd, values));
            $work.store_slice(values);
        }
    };
}

pub(crate) use {map_vectors, unrolled, vectorised};

/// Keeps the baseline kernel's stack frame out of the caller that the other levels share.
#[cfg(target_arch = "x86_64")]
#[inline(never)]
pub(crate) fn outlined<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Starts to bring what lies `ahead` of a value into the cache, where the CPU has a way to ask.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(crate) fn prefetch<S: fearless_simd::Simd>(simd: S, value: &f32, ahead: usize) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse2) = simd.level().as_sse2() {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        fearless_simd::kernel!(
            #[inline(always)]
            fn fetch(sse2: Sse2, address: *const f32) {
                _mm_prefetch::<_MM_HINT_T0>(address.cast());
            }
        );
        fetch(sse2, std::ptr::from_ref(value).wrapping_add(ahead));
    }
}

/// Has values worked out here. The checks of a debug build would otherwise put the work off until
/// after them, and keep all its operands on the stack meanwhile.
#[inline(always)]
pub(crate) fn settle<T>(values: &mut T) {
    if cfg!(debug_assertions) {
        std::hint::black_box(values);
    }
}
