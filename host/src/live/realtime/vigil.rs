//! Counts what one thread does that an audio thread must not.

use crate::probe::{CountingAllocator, count_allocations};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

/// Runs `work`, and gives its allocations and frees, and its system calls where they can be seen.
pub(super) fn watch(work: impl FnOnce()) -> (u64, Option<u64>) {
    let mut calls = None;
    (count_allocations(|| calls = system_calls(work)), calls)
}

/// While the selector is set, Linux turns each of this thread's system calls into a signal.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn system_calls(work: impl FnOnce()) -> Option<u64> {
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
        // Where reading the clock is itself a system call, no callback can measure its load without.
        selector.store(1, SeqCst);
        let _ = std::time::Instant::now();
        let usable = supported && selector.swap(1, SeqCst) == 1;
        work();
        let undisturbed = selector.swap(0, SeqCst) == 1;
        usable.then_some(u64::from(!undisturbed))
    })
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
fn system_calls(work: impl FnOnce()) -> Option<u64> {
    work();
    None
}

#[test]
fn the_vigil_sees_an_allocation_and_a_system_call() {
    assert_eq!(watch(|| drop(std::hint::black_box(Box::new(1)))).0, 2);
    match watch(std::thread::yield_now) {
        (0, Some(calls)) => assert_eq!(calls, 1),
        (0, None) => eprintln!("skipped: system calls cannot be watched on this machine"),
        other => panic!("{other:?}"),
    }
}
