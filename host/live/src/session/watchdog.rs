//! Notices a stream that reports an error, and one that just stops.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::devices::Health;
use crate::error::{Error, Result};

/// How long a device may go without calling back, beyond a few periods, and before its first call.
const SILENCE: Duration = Duration::from_secs(2);
const FIRST_SILENCE: Duration = Duration::from_secs(6);
/// The most that one check counts for, so that time spent suspended is not held against a device.
const LONGEST_STEP: Duration = Duration::from_millis(500);

pub(super) struct Watchdog {
    pub(super) health: Health,
    rate: u32,
    /// For the output, and the input if there is one.
    sides: Vec<Side>,
}

struct Side {
    callbacks: u64,
    silence: Duration,
    patience: Duration,
}

impl Watchdog {
    pub(super) fn new(health: Health, rate: u32, has_input: bool) -> Self {
        let gauges = &health.gauges;
        let counts = [gauges.output_callbacks.get(), gauges.input_callbacks.get()];
        let sides = counts.map(|callbacks| Side {
            callbacks,
            silence: Duration::ZERO,
            patience: FIRST_SILENCE,
        });
        Self {
            health,
            rate,
            sides: sides.into_iter().take(1 + usize::from(has_input)).collect(),
        }
    }

    /// `step` is the time since the last check.
    pub(super) fn check(&mut self, step: Duration) -> Result<()> {
        let gauges = &self.health.gauges;
        let periods =
            Duration::from_secs_f64(4.0 * gauges.period.get() as f64 / f64::from(self.rate));
        let counts = [
            (&gauges.output_callbacks, "output"),
            (&gauges.input_callbacks, "input"),
        ];
        for (side, (count, name)) in self.sides.iter_mut().zip(counts) {
            if gauges.is_dozing.load(Relaxed) {
                (side.silence, side.patience) = (Duration::ZERO, FIRST_SILENCE);
            } else if std::mem::replace(&mut side.callbacks, count.get()) == side.callbacks {
                side.silence += step.min(LONGEST_STEP);
            } else {
                (side.silence, side.patience) = (Duration::ZERO, SILENCE);
            }
            if side.silence > side.patience + periods {
                (self.health).lose(format_args!("the {name} has stopped calling back"));
            }
        }
        let ending = self.health.ending.get();
        ending.map_or(Ok(()), |reason| Err(Error::Device(reason.clone())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn watchdog() -> Watchdog {
        Watchdog::new(Health::default(), 48_000, true)
    }

    #[test]
    fn a_device_that_reports_an_error_is_noticed() {
        let mut dog = watchdog();
        dog.check(Duration::ZERO).unwrap();
        dog.health.lose("unplugged.");
        assert_eq!(
            dog.check(Duration::ZERO).unwrap_err().to_string(),
            "the device was lost: unplugged"
        );
    }

    #[test]
    fn an_input_that_stops_is_noticed_but_a_suspended_machine_is_not() {
        let mut dog = watchdog();
        dog.health.gauges.input_callbacks.add(1);
        dog.check(Duration::ZERO).unwrap();
        dog.check(Duration::from_secs(3600)).unwrap();
        let mut checks = (0..20).map(|_| {
            dog.health.gauges.output_callbacks.add(1);
            dog.check(Duration::from_millis(100))
        });
        let error = checks.find_map(Result::err).unwrap();
        assert_eq!(
            error.to_string(),
            "the device was lost: the input has stopped calling back"
        );
    }
}
