//! Adjacent filters, fused into one stage. A lone filter is a bank of one.

use std::any::Any;

use baton_engine::{Block, Course, Effect, Error, Panel, Stage};

use crate::dsp::cascade::Cascade;
use crate::dsp::resources::{OutOfMemory, Resources};
use crate::spec::{ENGAGED, Filter};

struct Member {
    filter: Filter,
    first_section: usize,
}

pub(super) struct Bank {
    cascade: Cascade,
    /// One bit for each member whose values have changed since it was designed.
    changed: u32,
    members: Box<[Member]>,
    /// For each parameter of the stage, its member and its index there.
    controls: Box<[(u8, u8)]>,
}

impl Bank {
    pub(super) fn stage(
        resources: Resources<'_>,
        filters: Vec<(Filter, Panel)>,
    ) -> Result<Stage, OutOfMemory> {
        let (mut members, mut panels, mut controls, mut sections) =
            (Vec::new(), Vec::new(), Vec::new(), 0);
        for (index, (filter, panel)) in (0..).zip(filters) {
            let params = (0..panel.params.len()).chain([ENGAGED]);
            controls.extend(params.map(|param| (index, param as u8)));
            let first_section = sections;
            sections += filter.sections;
            members.push(Member {
                filter,
                first_section,
            });
            panels.push(panel);
        }
        resources.reserve(size_of_val(&*members) + size_of_val(&*controls))?;
        let changed = u32::MAX >> (32 - members.len());
        let bank = Self {
            cascade: Cascade::new(resources, sections)?,
            changed,
            members: members.into(),
            controls: controls.into(),
        };
        Ok(Stage::fused(bank, panels))
    }

    #[inline(never)]
    fn redesign(&mut self) {
        while self.changed != 0 {
            let member = &self.members[self.changed.trailing_zeros() as usize];
            member.filter.tune(&mut self.cascade, member.first_section);
            self.changed &= self.changed - 1;
        }
    }
}

impl Effect for Bank {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        if self.changed != 0 {
            self.redesign();
        }
        self.cascade.process(block);
        Ok(())
    }

    fn follow(&mut self, param: usize, course: &Course<'_>) -> bool {
        let (index, param) = self.controls[param];
        let member = &mut self.members[usize::from(index)];
        let is_smooth = member.filter.follow(usize::from(param), course);
        // A steady value cannot be refused, so its design can wait for the member's other values.
        if course.steady().is_some() {
            self.changed |= 1 << index;
            return true;
        }
        is_smooth && member.filter.tune(&mut self.cascade, member.first_section)
    }

    fn reset(&mut self) {
        self.redesign();
        self.cascade.reset();
    }

    fn adopt(&mut self, member: usize, old: &mut dyn Effect, old_member: usize) -> bool {
        let Some(old) = (old as &mut dyn Any).downcast_mut::<Self>() else {
            return false;
        };
        let (new, was) = (&self.members[member], &old.members[old_member]);
        let alike = new.filter.sections == was.filter.sections;
        if alike {
            self.cascade.adopt(
                new.first_section,
                &old.cascade,
                was.first_section,
                new.filter.sections,
            );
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
