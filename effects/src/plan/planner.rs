//! Walks a description without recursion, and feeds the engine's builder.

use baton_engine::{FixedDelay, Format, Panel, RackBuilder};

use super::setup::Ledger;
use super::{Description, Options, Problem, Report, Setup, Value, limits};
use crate::Body;
use crate::catalog::containers::crossfade::CROSSFADE;
use crate::dsp::cascade::MOST_SECTIONS;
use crate::dsp::simd::Kernels;
use crate::plan::bank::{Bank, Filter};
use crate::spec::{Build, Container};

/// A container whose contents are being planned.
struct Open {
    index: usize,
    container: &'static Container,
    panel: Panel,
    outer: Format,
    inner: Format,
    upstream: usize,
}

struct Planner<'a> {
    description: &'a Description,
    options: &'a Options,
    kernels: Kernels,
    ledger: Ledger,
    open: Vec<Open>,
}

/// A rack that grows past this is rehearsed to its end, so that one over the limit never takes it.
const REHEARSAL_BYTES: u64 = 64 << 20;

pub(super) fn plan(
    description: &Description,
    builder: &mut RackBuilder,
    options: &Options,
) -> Result<Report, Problem> {
    let rehearsal = builder.rehearsal();
    walk(description, builder, options, Some(rehearsal))
}

fn walk(
    description: &Description,
    builder: &mut RackBuilder,
    options: &Options,
    mut rehearsal: Option<RackBuilder>,
) -> Result<Report, Problem> {
    let count = description.items().len();
    // A reload holds the old rack and the new, inside a crossfade with a chain for each.
    let (most_stages, deepest) = if options.live {
        (3 * limits::STAGES, limits::NESTING + 2)
    } else {
        (limits::STAGES, limits::NESTING)
    };
    if count > most_stages {
        return Err(Problem::new(format!(
            "a rack holds at most {} stages, and this one has {count}",
            limits::STAGES
        )));
    }
    let kernels = Kernels::new(options.simd)
        .ok_or_else(|| Problem::new(format!("this CPU does not have {}", options.simd.name())))?;
    let mut planner = Planner {
        description,
        options,
        kernels,
        ledger: Ledger::default(),
        open: Vec::new(),
    };
    let mut index = 0;
    while index < count {
        let taken = planner.ledger.effect_bytes + planner.ledger.engine_bytes;
        if let Some(mut rehearsal) = rehearsal.take_if(|_| taken > REHEARSAL_BYTES) {
            walk(description, &mut rehearsal, options, None)?;
        }
        index += planner
            .begin(index, builder)
            .map_err(|problem| problem.at(index))?;
        if planner.open.len() > deepest {
            return Err(
                Problem::new(format!("containers nest at most {} deep", limits::NESTING))
                    .at(index - 1),
            );
        }
        while let Some(open) = planner
            .open
            .pop_if(|open| description.contents(open.index).end == index)
        {
            let container = open.index;
            planner
                .end(open, builder)
                .map_err(|problem| problem.at(container))?;
        }
    }
    if planner.ledger.keys.is_any_heard {
        builder.keep_whole();
    }
    Ok(Report {
        warnings: planner.ledger.warnings,
        effect_bytes: planner.ledger.effect_bytes,
    })
}

impl Planner<'_> {
    fn setup(&mut self, index: usize, format: Format, upstream: usize) -> Setup<'_> {
        let item = &self.description.items()[index];
        Setup {
            format,
            kernels: self.kernels,
            upstream,
            index,
            item,
            options: self.options,
            ledger: &mut self.ledger,
        }
    }

    /// Plans the item at `index`, and says how many items that took in.
    fn begin(&mut self, index: usize, builder: &mut RackBuilder) -> Result<usize, Problem> {
        if let Some(open) = self
            .open
            .last()
            .filter(|open| open.container.body == Body::Branches)
        {
            builder.branch(open.inner);
        }
        let (format, upstream) = (builder.format(), builder.latency());
        let effect = self.description.items()[index].effect();
        if effect.body().is_none() && !self.description.contents(index).is_empty() {
            return Err(Problem::new(format!(
                "`{}` cannot hold other stages",
                effect.name
            )));
        }
        let mut setup = self.setup(index, format, upstream);
        let panel = setup.panel()?;
        match &effect.build {
            Build::Stage(build) => {
                builder.push(build(&mut setup)?.with_panel(panel));
                self.count_dry_path(index, format, builder.latency() - upstream)?;
            }
            Build::Filter(build) => {
                let mut filters = vec![(build(&mut setup)?, panel)];
                self.gather_filters(index, format, &mut filters)?;
                let count = filters.len();
                builder.push(Bank::stage(
                    &mut self.setup(index, format, upstream),
                    filters,
                )?);
                return Ok(count);
            }
            Build::Container(container) => {
                let inner = (container.inner)(&mut setup)?;
                builder.open();
                if container.body == Body::Series {
                    builder.branch_after(inner, setup.upstream - upstream);
                }
                if *effect == CROSSFADE
                    && let Some(old) = self.description.children(Some(index)).next()
                {
                    self.ledger.keys.outgoing_end = self.description.contents(old).end;
                }
                self.open.push(Open {
                    index,
                    container,
                    panel,
                    outer: format,
                    inner,
                    upstream,
                });
                self.ledger.engine_bytes += FixedDelay::bytes(format, 0) as u64;
            }
        }
        Ok(1)
    }

    /// Adds the filters that follow the one at `first` and can share its stage.
    fn gather_filters(
        &mut self,
        first: usize,
        format: Format,
        filters: &mut Vec<(Filter, Panel)>,
    ) -> Result<(), Problem> {
        let description = self.description;
        let end = match self.open.last() {
            Some(open) if open.container.body == Body::Branches => return Ok(()),
            Some(open) => description.contents(open.index).end,
            None => description.items().len(),
        };
        // An automated filter runs frame by frame, and would hold its neighbours to that pace.
        let fusable = |index: usize| {
            let mut values = description.items()[index].values().iter();
            description.contents(index).is_empty()
                && !values.any(|value| matches!(value, Value::Automated(_)))
        };
        if !self.options.fuse || !fusable(first) {
            return Ok(());
        }
        let mut sections = filters[0].0.sections;
        for index in (first + 1..end).take_while(|&index| fusable(index)) {
            let Build::Filter(build) = description.items()[index].effect().build else {
                break;
            };
            let warnings = self.ledger.warnings.len();
            let mut setup = self.setup(index, format, 0);
            let panel = setup.panel().map_err(|problem| problem.at(index))?;
            let filter = build(&mut setup).map_err(|problem| problem.at(index))?;
            sections += filter.sections;
            if sections > MOST_SECTIONS {
                // It starts the next stage, and warns then.
                self.ledger.warnings.truncate(warnings);
                break;
            }
            filters.push((filter, panel));
        }
        Ok(())
    }

    fn end(&mut self, open: Open, builder: &mut RackBuilder) -> Result<(), Problem> {
        let mut setup = self.setup(open.index, open.outer, open.upstream);
        builder.close(|branches| {
            (open.container.stage)(&mut setup, branches).map(|stage| stage.with_panel(open.panel))
        })?;
        self.count_dry_path(open.index, open.outer, builder.latency() - open.upstream)
    }

    /// Counts the delay by which the engine keeps a late stage's dry path in step.
    fn count_dry_path(
        &mut self,
        index: usize,
        format: Format,
        latency: usize,
    ) -> Result<(), Problem> {
        if latency > 0 {
            self.ledger.engine_bytes += FixedDelay::bytes(format, latency) as u64;
        }
        self.setup(index, format, 0).reserve(0)
    }
}
