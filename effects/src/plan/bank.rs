//! Adjacent filters, fused into one stage. A lone filter is a bank of one.

use std::any::Any;

use baton_engine::{Block, Effect, Error, Panel, Stage};

use crate::dsp::cascade::Cascade;
use crate::dsp::resources::{OutOfMemory, Resources};
use crate::dsp::section::Section;
use crate::spec::{Filter, LiveValues};

struct Member {
    filter: Filter,
    first_section: usize,
    values: LiveValues,
    engaged: f64,
}

pub(super) struct Bank {
    cascade: Cascade,
    /// One bit for each member whose values have changed since it was designed.
    changed: u32,
    members: Box<[Member]>,
    /// For each parameter of the stage, its member and its index there; `None` is the bypass.
    controls: Box<[(u8, Option<u8>)]>,
}

impl Bank {
    pub(super) fn stage(
        resources: Resources<'_>,
        filters: Vec<(Filter, Panel)>,
    ) -> Result<Stage, OutOfMemory> {
        let (mut members, mut panels, mut controls, mut sections) =
            (Vec::new(), Vec::new(), Vec::new(), 0);
        for (index, (filter, panel)) in (0..).zip(filters) {
            controls.extend(
                (0..panel.params.len() as u8)
                    .map(Some)
                    .chain([None])
                    .map(|param| (index, param)),
            );
            let first_section = sections;
            sections += filter.sections;
            members.push(Member {
                filter,
                first_section,
                values: LiveValues::default(),
                engaged: 1.0,
            });
            panels.push(panel);
        }
        resources.reserve(size_of_val(&*members) + size_of_val(&*controls))?;
        let changed = u32::MAX >> (32 - members.len());
        let mut cascade = Cascade::new(resources, sections)?;
        if members.iter().any(|member| member.filter.is_automated) {
            cascade.expect_steps();
        }
        let bank = Self {
            cascade,
            changed,
            members: members.into(),
            controls: controls.into(),
        };
        Ok(Stage::fused(bank, panels))
    }

    /// Gives `apply` each section of the members that have changed, in order.
    #[inline(never)]
    fn redesign(&mut self, apply: impl Fn(&mut Cascade, usize, Section)) {
        while self.changed != 0 {
            let Member {
                filter,
                first_section,
                values,
                engaged,
            } = &self.members[self.changed.trailing_zeros() as usize];
            for section in 0..filter.sections {
                apply(
                    &mut self.cascade,
                    first_section + section,
                    (filter.design)(*values, section).mixed(*engaged),
                );
            }
            self.changed &= self.changed - 1;
        }
    }
}

impl Effect for Bank {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        if self.changed != 0 {
            self.redesign(|cascade, index, section| cascade.retune(index, section, block));
        }
        self.cascade.process(block);
        Ok(())
    }

    fn set(&mut self, param: usize, value: f64) {
        let (index, param) = self.controls[param];
        let member = &mut self.members[usize::from(index)];
        let slot = param.map_or(&mut member.engaged, |param| {
            &mut member.values[usize::from(param)]
        });
        self.changed |= u32::from(*slot != value) << index;
        *slot = value;
    }

    fn reset(&mut self) {
        self.redesign(Cascade::set);
        self.cascade.reset();
    }

    fn adopt(&mut self, member: usize, old: &mut dyn Effect, old_member: usize) -> bool {
        let Some(old) = (old as &mut dyn Any).downcast_mut::<Self>() else {
            return false;
        };
        let (new, was) = (&self.members[member], &old.members[old_member]);
        let alike = new.filter.sections == was.filter.sections;
        if alike {
            let differs = self.cascade.adopt(
                new.first_section,
                &old.cascade,
                was.first_section,
                new.filter.sections,
            );
            self.changed |= u32::from(differs) << member;
        }
        alike
    }

    fn failed_member(&mut self) -> usize {
        let sections =
            |member: &Member| member.first_section..member.first_section + member.filter.sections;
        self.cascade
            .first_to_overflow(self.members.iter().map(sections))
    }
}
