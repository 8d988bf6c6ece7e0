//! An effect that is nothing but biquads, which the planner can fuse with its neighbours.

use baton_engine::{Course, Cubic};

use super::setup::Setup;
use crate::dsp::cascade::Cascade;
use crate::dsp::section::Section;
use crate::dsp::track::Track;

/// The index, after those of a filter's live parameters, of how far it is engaged.
pub(crate) const ENGAGED: usize = 4;

type Values = [f64; ENGAGED + 1];
type Design = dyn Fn(&Values, usize) -> Section + Send;

/// A filter, as a recipe for its sections and the values that it is made from.
pub(crate) struct Filter {
    pub(crate) sections: usize,
    design: Box<Design>,
    /// Each value, and the frame at which its course ends.
    values: [(Track<f64>, u64); ENGAGED + 1],
    /// Where the latest course starts.
    now: u64,
}

impl Filter {
    /// `design` gives the section at an index, from the values of the live parameters in `names`.
    /// It runs on the audio thread.
    pub(crate) fn new<const N: usize>(
        setup: &Setup<'_>,
        names: [&str; N],
        sections: usize,
        design: impl Fn([f64; N], usize) -> Section + Send + 'static,
    ) -> Self {
        let mut values = [(Track::steady(1.0), 0); ENGAGED + 1];
        let indices = names.map(|name| {
            let index = setup.live_names().position(|live| live == name);
            let index = index.expect("a filter follows only its own live parameters");
            values[index].0 = Track::steady(setup.number(name));
            index
        });
        Self {
            sections,
            design: Box::new(move |values, section| {
                design(indices.map(|index| values[index]), section).mixed(values[ENGAGED])
            }),
            values,
            now: 0,
        }
    }

    /// A filter of one section.
    pub(crate) fn single<const N: usize>(
        setup: &Setup<'_>,
        names: [&str; N],
        design: impl Fn([f64; N]) -> Section + Send + 'static,
    ) -> Self {
        Self::new(setup, names, 1, move |values, _| design(values))
    }

    /// Takes a value's course, and says whether it is smooth enough. [`tune`](Self::tune) is next.
    pub(crate) fn follow(&mut self, value: usize, course: &Course<'_>) -> bool {
        let (track, end) = &mut self.values[value];
        self.now = course.start();
        *end = self.now + course.frames() as u64;
        track.follow(course, |value| value)
    }

    /// Gives a cascade its sections, from `first` on, up to where the next course ends. It says
    /// whether they can move as they should.
    #[inline(never)]
    pub(crate) fn tune(&self, cascade: &mut Cascade, first: usize) -> bool {
        let now = self.now;
        // A course that has ended is about to be replaced.
        let is_moving = |(track, end): &&(Track<f64>, u64)| track.moves() && *end > now;
        let values_at = |offset: f64| {
            self.values.each_ref().map(|value| match is_moving(&value) {
                true => value.0.between(now, offset),
                false => value.0.first(),
            })
        };
        let engaged = &self.values[ENGAGED];
        if !is_moving(&engaged) && engaged.0.first() == 0.0 {
            // Nothing of it is heard, so it forgets its ringing.
            (first..first + self.sections).for_each(|index| cascade.set(index, Section::flat(1.0)));
            return true;
        }
        let ends = self.values.iter().filter(is_moving).map(|&(_, end)| end);
        let Some(frames) = ends.min().map(|end| (end - now) as usize) else {
            let values = values_at(0.0);
            for section in 0..self.sections {
                cascade.set(first + section, (self.design)(&values, section));
            }
            return true;
        };
        let (knots, mut is_close) = (Cubic::knots(frames).map(values_at), true);
        for section in 0..self.sections {
            let designs = knots.each_ref().map(|at| (self.design)(at, section));
            is_close &= cascade.sweep(first + section, now, frames, &designs);
        }
        is_close
    }
}
