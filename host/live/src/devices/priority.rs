//! Real-time priority for the threads that run callbacks.

use std::process::{Command, Stdio};

/// Above ordinary work, and below the interrupt threads and sound servers that feed it.
const PRIORITY: libc::c_int = 10;
/// RealtimeKit serves only a process that the kernel would stop from hogging a core for longer.
const MOST_MICROSECONDS: libc::rlim_t = 200_000;

pub(super) fn this_thread() -> libc::pid_t {
    // SAFETY: it takes nothing, and cannot fail.
    unsafe { libc::gettid() }
}

/// Says whether the thread now has it.
pub(super) fn raise(thread: libc::pid_t) -> bool {
    // SAFETY: the structure is plain integers, so zeros are valid.
    let mut param: libc::sched_param = unsafe { std::mem::zeroed() };
    // SAFETY: the pointer is to a live local.
    unsafe { libc::sched_getparam(thread, &mut param) };
    param.sched_priority >= PRIORITY
        || schedule(thread, libc::SCHED_FIFO, PRIORITY)
        || ask_realtime_kit(thread)
}

fn schedule(thread: libc::pid_t, policy: libc::c_int, priority: libc::c_int) -> bool {
    // SAFETY: zeros are valid, and the pointer is to a live local.
    unsafe {
        let mut param: libc::sched_param = std::mem::zeroed();
        param.sched_priority = priority;
        libc::sched_setscheduler(thread, policy, &param) == 0
    }
}

fn ask_realtime_kit(thread: libc::pid_t) -> bool {
    /// The kernel warns the thread that is over the soft limit, and kills at the hard one. So a
    /// rack that is too slow loses its priority, and plays on.
    extern "C" fn step_down(_: libc::c_int) {
        schedule(0, libc::SCHED_OTHER | libc::SCHED_RESET_ON_FORK, 0);
    }
    let limit = libc::rlimit {
        rlim_cur: MOST_MICROSECONDS / 2,
        rlim_max: MOST_MICROSECONDS,
    };
    // SAFETY: the handler makes one system call, and the pointer is to a live local.
    unsafe {
        libc::signal(libc::SIGXCPU, step_down as *const () as libc::sighandler_t);
        libc::setrlimit(libc::RLIMIT_RTTIME, &limit);
    }
    let asked = Command::new("dbus-send")
        .args(["--system", "--print-reply", "--reply-timeout=1000"])
        .args([
            "--dest=org.freedesktop.RealtimeKit1",
            "/org/freedesktop/RealtimeKit1",
        ])
        .arg("org.freedesktop.RealtimeKit1.MakeThreadRealtimeWithPID")
        .arg(format!("uint64:{}", std::process::id()))
        .args([format!("uint64:{thread}"), format!("uint32:{PRIORITY}")])
        .stdin(Stdio::null())
        .output();
    asked.is_ok_and(|answer| answer.status.success())
}
