//! Real-time priority for the threads that a host starts.

/// While it lives, this thread and any that it starts are scheduled in real time. A callback's
/// thread thus has its priority before it first runs, and need make no system call to get it.
pub(super) struct RealTime {
    #[cfg(target_os = "linux")]
    before: (libc::c_int, libc::sched_param),
}

#[cfg(target_os = "linux")]
impl RealTime {
    /// Above ordinary work, and below the interrupt threads and sound servers that feed it.
    const PRIORITY: libc::c_int = 10;

    /// `None` if the system refuses.
    pub(super) fn ask() -> Option<Self> {
        // SAFETY: the structure is plain integers, so zeros are valid.
        let (mut policy, mut param) = (0, unsafe { std::mem::zeroed() });
        // SAFETY: both pointers are to live locals, and the thread is this one.
        unsafe { libc::pthread_getschedparam(libc::pthread_self(), &mut policy, &mut param) };
        let before = (policy, param);
        param.sched_priority = param.sched_priority.max(Self::PRIORITY);
        schedule(libc::SCHED_FIFO, param).then(|| Self { before })
    }
}

#[cfg(target_os = "linux")]
impl Drop for RealTime {
    fn drop(&mut self) {
        schedule(self.before.0, self.before.1);
    }
}

#[cfg(target_os = "linux")]
fn schedule(policy: libc::c_int, param: libc::sched_param) -> bool {
    // SAFETY: the pointer is to a live local, and the thread is this one.
    unsafe { libc::pthread_setschedparam(libc::pthread_self(), policy, &param) == 0 }
}

#[cfg(not(target_os = "linux"))]
impl RealTime {
    /// Elsewhere the host schedules its own threads.
    pub(super) fn ask() -> Option<Self> {
        Some(Self {})
    }
}
