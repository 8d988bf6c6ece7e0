//! Times one call by the wall clock and by the thread's own CPU clock.

use std::time::{Duration, Instant};

use hdrhistogram::Histogram;

/// The CPU time that this thread has had, where the system tells.
#[cfg(unix)]
fn thread_time() -> Option<Duration> {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: it writes only to the local.
    let status = unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &raw mut time) };
    (status == 0).then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

#[cfg(not(unix))]
fn thread_time() -> Option<Duration> {
    None
}

/// How long `work` took, and for how much of that the thread was on a CPU.
pub(super) fn time(work: impl FnOnce()) -> (Duration, Duration) {
    // The CPU clock is a system call, so it is read outside the wall clock, which then caps it.
    let (cpu_before, start) = (thread_time(), Instant::now());
    work();
    let wall = start.elapsed();
    (
        wall,
        thread_time()
            .zip(cpu_before)
            .map_or(wall, |(after, before)| wall.min(after - before)),
    )
}

/// A distribution of times, to three digits, in constant memory.
pub(crate) struct Times(Histogram<u64>);

impl Times {
    pub(super) fn new() -> Self {
        const AN_HOUR: u64 = 3_600_000_000_000;
        Self(Histogram::new_with_max(AN_HOUR, 3).expect("the bounds are valid"))
    }

    pub(super) fn record(&mut self, time: Duration) {
        self.0.saturating_record(time.as_nanos() as u64);
    }

    /// The time, in microseconds, that this share of the calls kept within.
    pub(super) fn quantile_us(&self, share: f64) -> f64 {
        self.0.value_at_quantile(share) as f64 / 1e3
    }

    pub(super) fn mean_us(&self) -> f64 {
        self.0.mean() / 1e3
    }

    /// Each time that was seen, in microseconds, with how often.
    pub(super) fn counts(&self) -> impl Iterator<Item = (f64, u64)> {
        self.0.iter_recorded().map(|bucket| {
            (
                bucket.value_iterated_to() as f64 / 1e3,
                bucket.count_at_value(),
            )
        })
    }
}
