//! Walks a description without recursion, and feeds the engine's builder.

use baton_engine::{FixedDelay, Format, Panel, Rack, RackBuilder, SideChains, Stage};

use super::bank::Bank;
use super::description::Description;
use super::hiding::hiding_seconds;
use super::options::Options;
use super::panel::panel;
use super::rehearsal::{Cost, Costs, Recipe};
use crate::catalog::side_chains;
use crate::dsp::cascade::MOST_SECTIONS;
use crate::dsp::resources::{Budget, Resources};
use crate::dsp::simd::Kernels;
use crate::spec::{Body, Build, Container, Filter, Ledger, Problem, Setup, Value, limits};

/// What building a description found out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// Things that may not do what was meant.
    pub warnings: Vec<Problem>,
    /// The memory that the effects keep on the heap. [`Rack::engine_bytes`] is the rest.
    pub effect_bytes: u64,
}

impl Description {
    /// Builds a rack for input of this format.
    pub fn build(&self, format: Format, options: &Options) -> Result<(Rack, Report), Problem> {
        let Format {
            rate,
            channels,
            block,
            ..
        } = format;
        if !limits::RATES.contains(&rate) {
            return Err(Problem::new(format!(
                "a rack runs at 8000 to 768000 Hz, not {rate} Hz; resample the audio first"
            )));
        }
        if !(1..=limits::CHANNELS).contains(&channels) {
            return Err(Problem::new(format!(
                "a rack takes 1 to {} channels, not {channels}",
                limits::CHANNELS
            )));
        }
        if !(1..=limits::BLOCK).contains(&block) {
            return Err(Problem::new(format!(
                "a block holds 1 to {} frames, not {block}",
                limits::BLOCK
            )));
        }
        let mut builder = Rack::builder(format);
        let report = self.append_to(&mut builder, options)?;
        Ok((builder.build(), report))
    }

    /// Adds its stages to a rack that may also have stages of your own. After an error the builder
    /// is of no further use.
    pub fn append_to(
        &self,
        builder: &mut RackBuilder,
        options: &Options,
    ) -> Result<Report, Problem> {
        let rehearsal = builder.rehearsal();
        walk(self, builder, options, Some(rehearsal))
    }
}

/// A container whose contents are being planned.
struct Open {
    index: usize,
    container: &'static Container,
    panel: Panel,
    side_chains: SideChains,
    /// The second from which its contents count time, if not from the start.
    epoch: Option<f64>,
    outer: Format,
    inner: Format,
    upstream: usize,
    /// How many of its branches have begun.
    branches: usize,
}

struct Planner<'a> {
    description: &'a Description,
    options: &'a Options,
    kernels: Kernels,
    budget: Budget,
    /// The part of the budget that is an estimate of what the engine will add.
    engine_bytes: u64,
    ledger: Ledger,
    open: Vec<Open>,
    /// Present in a rehearsal.
    costs: Option<Costs>,
}

const MOST_FOREIGN: usize = 1000;

/// A rack that grows past this is rehearsed to its end, so that one over the limit never takes it.
const REHEARSAL_BYTES: u64 = 64 << 20;

/// Plans into `builder`. `rehearsal` is where to rehearse, or `None` if this is the rehearsal.
fn walk(
    description: &Description,
    builder: &mut RackBuilder,
    options: &Options,
    mut rehearsal: Option<RackBuilder>,
) -> Result<Report, Problem> {
    let count = description.items().len();
    let (most_stages, deepest) = description.allowance();
    if count > most_stages {
        return Err(Problem::new(format!(
            "a rack holds at most {} stages, and this one has {count}",
            limits::STAGES
        )));
    }
    // Their memory cannot be counted, so their number is.
    let foreign = description
        .items()
        .iter()
        .filter(|it| it.effect().is_foreign);
    if foreign.count() > MOST_FOREIGN * (most_stages / limits::STAGES) {
        return Err(Problem::new(format!(
            "a rack holds at most {MOST_FOREIGN} plug-ins"
        )));
    }
    let kernels = Kernels::new(options.simd)
        .ok_or_else(|| Problem::new(format!("this CPU does not have {}", options.simd.name())))?;
    let mut planner = Planner {
        description,
        options,
        kernels,
        budget: Budget::new(limits::MEMORY),
        engine_bytes: 0,
        ledger: Ledger::default(),
        open: Vec::new(),
        costs: rehearsal.is_none().then(Costs::new),
    };
    let (mut index, mut taken_before) = (0, 0);
    while index < count {
        let taken = planner.budget.taken();
        // If the rest are copies of the last stage, the slow work of building them may be wasted.
        let forecast = (taken - taken_before) * (count - index) as u64;
        let is_large = taken > REHEARSAL_BYTES || forecast > limits::MEMORY - taken;
        if let Some(mut rehearsal) = rehearsal.take_if(|_| is_large) {
            walk(description, &mut rehearsal, options, None)?;
        }
        taken_before = taken;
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
    if planner.ledger.keep_whole {
        builder.keep_whole();
    }
    Ok(Report {
        warnings: planner.ledger.warnings,
        effect_bytes: planner.budget.taken() - planner.engine_bytes,
    })
}

impl Planner<'_> {
    fn setup(&mut self, index: usize, format: Format, upstream: usize) -> Setup<'_> {
        let item = &self.description.items()[index];
        Setup {
            resources: Resources {
                format,
                kernels: self.kernels,
                budget: &self.budget,
            },
            upstream,
            epoch: self.open.last().and_then(|open| open.epoch),
            plays_until: 0,
            index,
            params: item.effect().params,
            values: item.values(),
            own_label: item.label.as_deref(),
            is_changeable: self.options.live || item.label.is_some(),
            reach: item.reach,
            is_offline: self.options.offline,
            has_shared: false,
            ledger: &mut self.ledger,
        }
    }

    /// Plans the item at `index`, and says how many items that took in.
    fn begin(&mut self, index: usize, builder: &mut RackBuilder) -> Result<usize, Problem> {
        self.begin_branch(builder);
        let (format, upstream) = (builder.format(), builder.latency());
        let item = &self.description.items()[index];
        let effect = item.effect();
        if effect.body().is_none() && !self.description.contents(index).is_empty() {
            return Err(Problem::new(format!(
                "`{}` cannot hold other stages",
                effect.name
            )));
        }
        let contents = &self.description.items()[self.description.contents(index)];
        let mut setup = self.setup(index, format, upstream);
        let panel = panel(item, &setup)?;
        builder.may_hide_tail(hiding_seconds(item, contents, &setup));
        builder.count_time_from(setup.epoch.unwrap_or(0.0));
        let side_chains = side_chains(&mut setup)?;
        match &effect.build {
            Build::Stage(build) => {
                let dress = |stage: Stage| stage.with_panel(panel).with_side_chains(side_chains);
                self.push_stage(index, *build, dress, builder)?;
            }
            Build::Filter(build) => {
                let mut filters = vec![(build(&mut setup)?, panel)];
                self.gather_filters(index, format, &mut filters)?;
                let count = filters.len();
                let resources = self.setup(index, format, upstream).resources;
                builder.push(Bank::stage(resources, filters)?.with_side_chains(side_chains));
                return Ok(count);
            }
            Build::Container(container) => {
                let inner = (container.inner)(&mut setup)?;
                builder.open();
                if container.body == Body::Series {
                    builder.branch_after(inner, setup.upstream - upstream);
                }
                let epoch = setup.epoch;
                self.open.push(Open {
                    index,
                    container,
                    panel,
                    side_chains,
                    epoch,
                    outer: format,
                    inner,
                    upstream,
                    branches: 0,
                });
                self.count_delay(format, 0)?;
            }
        }
        Ok(1)
    }

    fn push_stage(
        &mut self,
        index: usize,
        build: fn(&mut Setup<'_>) -> Result<Stage, Problem>,
        dress: impl FnOnce(Stage) -> Stage,
        builder: &mut RackBuilder,
    ) -> Result<(), Problem> {
        let item = &self.description.items()[index];
        let (format, upstream) = (builder.format(), builder.latency());
        let recipe = Recipe::of(item, format);
        if let Some(cost) = self.costs.as_ref().and_then(|costs| costs.get(&recipe)) {
            builder.push(cost.stand_in(&self.budget)?);
            return self.count_dry_path(format, cost.latency);
        }
        let taken = self.budget.taken();
        let mut setup = self.setup(index, format, upstream);
        builder.push(dress(build(&mut setup)?));
        let (has_shared, plays_until) = (setup.has_shared, setup.plays_until);
        self.play_until(plays_until, item.bypassed, builder);
        let (latency, output_channels) = (builder.latency() - upstream, builder.format().channels);
        if output_channels > limits::CHANNELS.max(format.channels) {
            return Err(Problem::new(format!(
                "`{}` makes {output_channels} channels, and the limit is {}",
                item.effect().name,
                limits::CHANNELS
            )));
        }
        if let Some(costs) = self.costs.as_mut().filter(|_| !has_shared) {
            let bytes = self.budget.taken() - taken;
            costs.insert(
                recipe,
                Cost {
                    bytes,
                    latency,
                    output: builder.format(),
                },
            );
        }
        self.count_dry_path(format, latency)
    }

    /// Gives the next item a branch of its own, if its container asks for that.
    fn begin_branch(&mut self, builder: &mut RackBuilder) {
        let is_branching = |open: &&mut Open| open.container.body == Body::Branches;
        let Some(open) = self.open.last_mut().filter(is_branching) else {
            return;
        };
        builder.branch(open.inner);
        let Open {
            index,
            container,
            outer,
            upstream,
            branches,
            ..
        } = *open;
        open.branches += 1;
        (container.before_branch)(&mut self.setup(index, outer, upstream), branches);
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
        // A filter that moves holds those that share its matrices to its own pace.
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
            let item = &description.items()[index];
            let Build::Filter(build) = item.effect().build else {
                break;
            };
            let warnings = self.ledger.warnings.len();
            let mut setup = self.setup(index, format, 0);
            let panel = panel(item, &setup).map_err(|problem| problem.at(index))?;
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
        builder.count_time_from(setup.epoch.unwrap_or(0.0));
        let is_bypassed = open.panel.bypassed;
        builder.close(|branches| {
            let stage = (open.container.stage)(&mut setup, branches)?;
            Ok::<_, Problem>(
                stage
                    .with_panel(open.panel)
                    .with_side_chains(open.side_chains),
            )
        })?;
        let plays_until = setup.plays_until;
        self.play_until(plays_until, is_bypassed, builder);
        self.count_dry_path(open.outer, builder.latency() - open.upstream)
    }

    /// Declares the last stage's own audio, if it has any that is heard.
    fn play_until(&self, frame: u64, is_bypassed: bool, builder: &mut RackBuilder) {
        if frame > 0 && !is_bypassed && !self.open.iter().any(|outer| outer.panel.bypassed) {
            builder.play_until(frame);
        }
    }

    /// Counts the delay by which the engine keeps a late stage's dry path in step.
    fn count_dry_path(&mut self, format: Format, latency: usize) -> Result<(), Problem> {
        if latency > 0 {
            self.count_delay(format, latency)?;
        }
        Ok(())
    }

    fn count_delay(&mut self, format: Format, latency: usize) -> Result<(), Problem> {
        let bytes = FixedDelay::bytes(format, latency) as u64;
        self.engine_bytes += bytes;
        Ok(self.budget.take(bytes)?)
    }
}
