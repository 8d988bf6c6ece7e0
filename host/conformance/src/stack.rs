//! Runs code on a stack of its own, and reads off how much of it was used.

pub use platform::ProbedStack;

#[cfg(unix)]
mod platform {
    use std::io;
    use std::mem::MaybeUninit;
    use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
    use std::ptr::null_mut;

    const PAINT: u64 = 0xA5C3_96E1_5A3C_691E;
    /// A multiple of every page size.
    const GUARD_BYTES: usize = 64 << 10;

    /// A painted stack directly above a guard page, so that overflowing it kills the process.
    pub struct ProbedStack {
        mapping: *mut u8,
        bytes: usize,
    }

    impl ProbedStack {
        /// A stack of exactly `bytes`, a multiple of 64.
        pub fn new(bytes: usize) -> io::Result<Self> {
            assert!(bytes > 0 && bytes.is_multiple_of(64));
            let flags = libc::MAP_PRIVATE | libc::MAP_ANON;
            // SAFETY: a new anonymous mapping overlaps nothing.
            let mapping = unsafe {
                libc::mmap(
                    null_mut(),
                    GUARD_BYTES + bytes,
                    libc::PROT_NONE,
                    flags,
                    -1,
                    0,
                )
            };
            if mapping == libc::MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
            let mut stack = Self {
                mapping: mapping.cast(),
                bytes,
            };
            // SAFETY: the range is the upper part of our own mapping.
            if unsafe {
                libc::mprotect(
                    stack.base().cast(),
                    bytes,
                    libc::PROT_READ | libc::PROT_WRITE,
                )
            } != 0
            {
                return Err(io::Error::last_os_error());
            }
            stack.words().fill(PAINT);
            Ok(stack)
        }

        fn base(&self) -> *mut u8 {
            self.mapping.wrapping_add(GUARD_BYTES)
        }

        fn words(&mut self) -> &mut [u64] {
            // SAFETY: the range is ours, writable and aligned, and nothing is running on it.
            unsafe { std::slice::from_raw_parts_mut(self.base().cast(), self.bytes / 8) }
        }

        /// Runs `work` on this stack.
        pub fn run(&mut self, work: impl FnOnce()) {
            // SAFETY: the stack is ours and aligned, it has a guard page, and no panic unwinds off it.
            let outcome = unsafe {
                psm::on_stack(self.base(), self.bytes, || {
                    catch_unwind(AssertUnwindSafe(work))
                })
            };
            outcome.unwrap_or_else(|panic| resume_unwind(panic));
        }

        /// Runs `work` with signals blocked, since a signal's frame alone can take 3 KB.
        pub fn run_undisturbed(&mut self, work: impl FnOnce()) {
            let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
            // SAFETY: the first call fills `all`, and the second `before`.
            unsafe {
                libc::sigfillset(all.as_mut_ptr());
                libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
            }
            self.run(work);
            // SAFETY: `before` was filled above.
            unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), null_mut()) };
        }

        /// The most bytes that any run has used.
        pub fn depth(&mut self) -> Option<usize> {
            Some(
                self.bytes
                    - 8 * self
                        .words()
                        .iter()
                        .take_while(|&&word| word == PAINT)
                        .count(),
            )
        }
    }

    impl Drop for ProbedStack {
        fn drop(&mut self) {
            // SAFETY: the mapping is ours, and nothing is running on it.
            unsafe { libc::munmap(self.mapping.cast(), GUARD_BYTES + self.bytes) };
        }
    }
}

#[cfg(not(unix))]
mod platform {
    /// Stacks cannot be switched here, so work runs on the caller's and is not measured.
    pub struct ProbedStack;

    impl ProbedStack {
        /// It ignores the size.
        pub fn new(_bytes: usize) -> std::io::Result<Self> {
            Ok(Self)
        }

        /// Runs `work`.
        pub fn run(&mut self, work: impl FnOnce()) {
            work();
        }

        /// Runs `work`.
        pub fn run_undisturbed(&mut self, work: impl FnOnce()) {
            work();
        }

        /// Unknown.
        pub fn depth(&mut self) -> Option<usize> {
            None
        }
    }
}
