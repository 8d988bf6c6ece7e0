//! Work that comes round once a period, spread evenly over the period's frames.

use std::ops::Range;

/// A step that can stop after any of its units, and gives the same result wherever it stops.
#[derive(Clone)]
pub(crate) struct Task<T> {
    step: T,
    units: Range<usize>,
    /// Of one unit.
    cost: u64,
}

/// Costs are whole numbers of this part of a cycle.
const TICKS: f64 = 16.0;

impl<T> Task<T> {
    /// `cycles` is a rough cost of one unit. A wrong one makes callbacks uneven, and no more.
    pub(crate) fn new(step: T, units: Range<usize>, cycles: f64) -> Self {
        let cost = (cycles * TICKS).ceil() as u64;
        Self { step, units, cost }
    }

    /// The same work, as a step of something larger.
    pub(crate) fn map<U>(self, wrap: impl FnOnce(T) -> U) -> Task<U> {
        Task {
            step: wrap(self.step),
            units: self.units,
            cost: self.cost,
        }
    }
}

/// Tasks in order, and how far they have got.
pub(crate) struct Schedule<T> {
    tasks: Box<[Task<T>]>,
    cost_per_frame: u64,
    task: usize,
    units_done: usize,
    spent: u64,
}

impl<T: Copy> Schedule<T> {
    /// A schedule that is through after `period` frames.
    pub(crate) fn new(mut tasks: Vec<Task<T>>, period: usize) -> Self {
        tasks.retain(|task| !task.units.is_empty());
        let costs = tasks.iter().map(|task| task.cost * task.units.len() as u64);
        Self {
            cost_per_frame: costs.sum::<u64>().div_ceil(period as u64),
            tasks: tasks.into(),
            task: 0,
            units_done: 0,
            spent: 0,
        }
    }

    pub(crate) fn restart(&mut self) {
        (self.task, self.units_done, self.spent) = (0, 0, 0);
    }

    /// The next piece of work that is due within the period's first `frames` frames.
    #[inline(always)]
    pub(crate) fn next(&mut self, frames: usize) -> Option<(T, Range<usize>)> {
        let task = self.tasks.get(self.task)?;
        let allowed = (self.cost_per_frame * frames as u64).saturating_sub(self.spent);
        let mut units = task.units.start + self.units_done..task.units.end;
        if allowed == 0 {
            return None;
        } else if allowed > task.cost * (units.len() as u64 - 1) {
            (self.task, self.units_done) = (self.task + 1, 0);
        } else {
            units.end = units.start + allowed.div_ceil(task.cost) as usize;
            self.units_done += units.len();
        }
        self.spent += task.cost * units.len() as u64;
        Some((task.step, units))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_unit_comes_once_in_order_and_no_frame_takes_more_than_its_share() {
        let tasks = [(3..40, 1.0), (0..0, 5.0), (0..7, 9.0), (5..900, 0.25)];
        let total: f64 = tasks
            .iter()
            .map(|(units, cycles)| units.len() as f64 * cycles)
            .sum();
        for period in [1, 2, 13, 5000] {
            let numbered = tasks.iter().cloned().enumerate();
            let list = numbered
                .clone()
                .map(|(step, (units, cycles))| Task::new(step, units, cycles));
            let (mut schedule, mut done) = (Schedule::new(list.collect(), period), Vec::new());
            for frames in 1..=period {
                let mut cycles = 0.0;
                while let Some((step, units)) = schedule.next(frames) {
                    // A step of one unit does not look at its units, and would be done twice.
                    assert!(!units.is_empty());
                    cycles += units.len() as f64 * tasks[step].1;
                    done.extend(units.map(|unit| (step, unit)));
                }
                assert!(cycles < total / period as f64 + 9.1, "{cycles} of {period}");
            }
            let all = numbered.flat_map(|(step, (units, _))| units.map(move |unit| (step, unit)));
            assert!(all.eq(done), "{period}");
        }
    }
}
