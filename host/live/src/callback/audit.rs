//! Counts what one thread does that an audio thread must not.

use baton_conformance::{CountingAllocator, count_allocations};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

/// Runs `work`, and fails if it allocates or frees. On Linux x86-64 a system call fails it too.
pub(super) fn assert_real_time(work: impl FnOnce()) {
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    let work = || assert!(!makes_a_system_call(work), "a system call");
    assert_eq!(count_allocations(work), 0, "allocations and frees");
}

/// While the selector is set, Linux turns each of this thread's system calls into a signal.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn makes_a_system_call(work: impl FnOnce()) -> bool {
    use std::sync::atomic::AtomicU8;
    use std::sync::atomic::Ordering::SeqCst;

    const SYSCALL_USER_DISPATCH: libc::c_int = 59;
    const INSTRUCTION_BYTES: i64 = 2;
    thread_local! {
        static SELECTOR: AtomicU8 = const { AtomicU8::new(0) };
    }

    /// Clears the selector, which is the evidence, and winds back to make the call for real.
    extern "C" fn caught(_: libc::c_int, _: *mut libc::siginfo_t, context: *mut libc::ucontext_t) {
        SELECTOR.with(|selector| selector.store(0, SeqCst));
        // SAFETY: the kernel passes the interrupted thread's context, which is ours to change.
        unsafe { (*context).uc_mcontext.gregs[libc::REG_RIP as usize] -= INSTRUCTION_BYTES };
    }

    SELECTOR.with(|selector| {
        // SAFETY: the handler has the signature that SA_SIGINFO calls for, and the selector lives
        // as long as its thread.
        let supported = unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            (action.sa_sigaction, action.sa_flags) =
                (caught as *const () as usize, libc::SA_SIGINFO);
            libc::sigaction(libc::SIGSYS, &action, std::ptr::null_mut());
            libc::prctl(
                SYSCALL_USER_DISPATCH,
                1_usize,
                0_usize,
                0_usize,
                selector.as_ptr(),
            ) == 0
        };
        assert!(supported, "watching system calls needs Linux 5.11 or later");
        selector.store(1, SeqCst);
        work();
        selector.swap(0, SeqCst) == 0
    })
}

#[test]
#[should_panic = "allocations and frees"]
fn an_allocation_is_seen() {
    // The first of its size could take memory from the system.
    let allocate = || drop(std::hint::black_box(Box::new(1)));
    allocate();
    assert_real_time(allocate);
}

#[test]
#[should_panic = "a system call"]
#[cfg_attr(
    not(all(target_os = "linux", target_arch = "x86_64")),
    ignore = "system calls are not watched on this platform"
)]
fn a_system_call_is_seen() {
    assert_real_time(std::thread::yield_now);
}
