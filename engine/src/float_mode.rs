//! Flushes denormals, which would make a fading signal many times slower to process.

/// Flushes denormals to zero on this thread until it is dropped.
///
/// The compiler assumes the default mode, so it may fold a constant without flushing it. That
/// changes a result by less than 1e-37, and no memory access depends on it.
pub(crate) struct FlushDenormals(register::Mode);

impl FlushDenormals {
    #[inline]
    pub(crate) fn new() -> Self {
        let callers = register::read();
        register::write(callers | register::FLUSH);
        Self(callers)
    }
}

impl Drop for FlushDenormals {
    #[inline]
    fn drop(&mut self) {
        register::write(self.0);
    }
}

#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    pub(super) type Mode = u32;
    /// MXCSR's flush-to-zero and denormals-are-zero bits.
    pub(super) const FLUSH: Mode = 0x8040;

    #[inline]
    pub(super) fn read() -> Mode {
        let mut mode = 0;
        // SAFETY: it writes four bytes to a live local.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mode, options(nostack, preserves_flags)) };
        mode
    }

    #[inline]
    pub(super) fn write(mode: Mode) {
        // SAFETY: the value was read from the register, so no reserved bit is set.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    pub(super) type Mode = u64;
    /// FPCR's flush-to-zero bit.
    pub(super) const FLUSH: Mode = 1 << 24;

    #[inline]
    pub(super) fn read() -> Mode {
        let mode;
        // SAFETY: reading FPCR has no side effect.
        unsafe { asm!("mrs {}, fpcr", out(reg) mode, options(nostack, preserves_flags)) };
        mode
    }

    #[inline]
    pub(super) fn write(mode: Mode) {
        // SAFETY: the value was read from the register, so no reserved bit is set.
        unsafe { asm!("msr fpcr, {}", in(reg) mode, options(nostack, preserves_flags)) };
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub(super) type Mode = u32;
    pub(super) const FLUSH: Mode = 0;

    pub(super) fn read() -> Mode {
        0
    }

    pub(super) fn write(_: Mode) {}
}
