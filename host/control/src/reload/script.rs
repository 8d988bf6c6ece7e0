//! The steps that lead from one rack to another.
//!
//! Two crossfades in series multiply: half way through, a quarter of the signal takes the new path
//! in one and the old path in the other. That mixture is neither rack, and may be dry or very loud.
//! So replacements that could conspire are widened into one.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use baton_effects::{Body, Category, Value};

use super::align::Aligner;
use super::outline::Outline;

/// What becomes of the stages `old`, as they turn into the stages `new`.
#[derive(Clone, Debug)]
pub(super) struct Step {
    pub(super) action: Action,
    pub(super) old: Range<usize>,
    pub(super) new: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    /// A plain stage runs on.
    Keep,
    /// A container runs on. The ranges cover its contents too, whose steps follow.
    Open,
    /// The border between two of the open container's branches.
    NextBranch,
    /// The end of a container, with the same ranges as its `Open`.
    Close,
    /// Whole stages in series give way to others. Either side may be empty.
    Replace,
}

impl Step {
    pub(super) fn new(action: Action, old: Range<usize>, new: Range<usize>) -> Self {
        Self { action, old, new }
    }

    /// The `(old, new)` stage that runs on.
    pub(super) fn kept(&self) -> Option<(usize, usize)> {
        matches!(self.action, Action::Keep | Action::Open)
            .then_some((self.old.start, self.new.start))
    }
}

/// Compares two racks at every depth, keeping every stage that can be kept.
pub(super) fn compare(old: &Outline, new: &Outline) -> Vec<Step> {
    let mut aligner = Aligner::new(old, new);
    let (mut script, mut pending) = (Vec::new(), compare_level(&mut aligner, old, new, None));
    pending.reverse();
    while let Some(step) = pending.pop() {
        if step.action == Action::Open {
            pending.push(Step::new(Action::Close, step.old.clone(), step.new.clone()));
            let inside = compare_level(&mut aligner, old, new, step.kept());
            pending.extend(inside.into_iter().rev());
        }
        script.push(step);
    }
    script
}

fn compare_level(
    aligner: &mut Aligner<'_>,
    old: &Outline,
    new: &Outline,
    containers: Option<(usize, usize)>,
) -> Vec<Step> {
    let (old_container, new_container) = containers.unzip();
    let old_stages: Vec<_> = old.description.children(old_container).collect();
    let new_stages: Vec<_> = new.description.children(new_container).collect();
    let whole = |action, a, b| Step::new(action, a..old.end(a), b..new.end(b));
    let keep = |a, b| match new.item(b).effect().body() {
        Some(_) => whole(Action::Open, a, b),
        None => whole(Action::Keep, a, b),
    };
    let mut steps = Vec::new();
    if new_container.is_some_and(|at| new.item(at).effect().body() != Some(Body::Series)) {
        for (&a, &b) in old_stages.iter().zip(&new_stages) {
            if !steps.is_empty() {
                steps.push(Step::new(Action::NextBranch, a..a, b..b));
            }
            steps.push(match old.can_become(a, new, b) {
                true => keep(a, b),
                false => whole(Action::Replace, a, b),
            });
        }
        return steps;
    }
    let extent = |side: &Outline, container: Option<usize>| {
        container.map_or(0..side.stages.len(), |at| side.description.contents(at))
    };
    let (mut old_rest, mut new_rest) = (extent(old, old_container), extent(new, new_container));
    for (a, b) in aligner.align(&old_stages, &new_stages) {
        steps.push(Step::new(
            Action::Replace,
            old_rest.start..a,
            new_rest.start..b,
        ));
        steps.push(keep(a, b));
        (old_rest.start, new_rest.start) = (old.end(a), new.end(b));
    }
    steps.push(Step::new(Action::Replace, old_rest, new_rest));
    steps.retain(|step| !step.old.is_empty() || !step.new.is_empty());
    steps
}

/// Widens a script's replacements until they are safe to fade at once, and until each of the
/// runs of old stages in `whole` is replaced entirely or not at all.
pub(super) fn widen(
    mut script: Vec<Step>,
    old: &Outline,
    new: &Outline,
    whole: &[Range<usize>],
) -> Vec<Step> {
    // A glide beside a crossfade conspires just as a second crossfade does.
    for step in script.iter_mut().filter(|step| step.action == Action::Keep) {
        let (before, after) = (&old.panels[step.old.start], &new.panels[step.new.start]);
        let edited = before.params != after.params || before.bypassed != after.bypassed;
        if edited && !old.stages[step.old.start].rings {
            step.action = Action::Replace;
        }
    }
    let mut spans = moves(&script, old, new);
    spans.extend(moved_values(&script, old, new));
    spans.extend(rivals(&script, old, new));
    loop {
        script = dissolve(script, &spans);
        replace_listeners(&mut script, old);
        script = dissolve(script, &[]);
        let steps = steps_of(&script, |step| &step.old);
        spans = Vec::from_iter(whole.iter().filter_map(|run| {
            let end = steps[run.clone()].iter().map(|steps| steps.end).max()?;
            let span = steps[run.start].start..end;
            let is_touched =
                (script[span.clone()].iter()).any(|step| step.action == Action::Replace);
            (is_touched && span.len() > 1).then_some(span)
        }));
        if spans.is_empty() {
            return script;
        }
    }
}

/// For each stage of one side, the span of steps that deal with it and its contents.
fn steps_of(script: &[Step], side: fn(&Step) -> &Range<usize>) -> Vec<Range<usize>> {
    let mut spans = Vec::<Range<usize>>::new();
    for (at, step) in script.iter().enumerate() {
        match step.action {
            Action::Keep | Action::Open => spans.push(at..at + 1),
            Action::Replace => spans.resize(side(step).end, at..at + 1),
            Action::Close => spans[side(step).start].end = at + 1,
            Action::NextBranch => {}
        }
    }
    spans
}

/// The spans of steps over which a live value was moved, though its stage may have been edited too.
fn moved_values(script: &[Step], old: &Outline, new: &Outline) -> Vec<Range<usize>> {
    let (from, to) = (
        steps_of(script, |step| &step.old),
        steps_of(script, |step| &step.new),
    );
    let spans = new.stages.iter().zip(to).filter_map(|(facts, to)| {
        let ancestor = facts
            .ancestor
            .filter(|&stage| old.held(stage).next().is_some())?;
        let ends = [from[ancestor].start, to.start];
        let is_replaced = ends.iter().all(|&at| script[at].action == Action::Replace);
        is_replaced.then(|| ends[0].min(ends[1])..ends[0].max(ends[1]) + 1)
    });
    spans.collect()
}

/// A new tap hears its input fade in, so a stage that is keyed by one must be new and unheard too.
fn replace_listeners(script: &mut [Step], old: &Outline) {
    let mut replaced = HashSet::new();
    for step in script {
        let items = &old.description.items()[step.old.clone()];
        let is_cut_off = |value: &Value| {
            value
                .key()
                .is_some_and(|label| replaced.contains(&label.to_lowercase()))
        };
        match step.action {
            Action::Keep if items[0].values().iter().any(is_cut_off) => {
                step.action = Action::Replace
            }
            Action::Replace => {
                let labels = items.iter().filter_map(|item| item.label.as_deref());
                replaced.extend(labels.map(str::to_lowercase));
            }
            _ => {}
        }
    }
}

/// The spans of steps over which a stage was moved.
fn moves(script: &[Step], old: &Outline, new: &Outline) -> Vec<Range<usize>> {
    // For each identity, the steps that lose or gain such stages, and how many.
    let mut changes = HashMap::<u64, Vec<(usize, isize)>>::new();
    for (at, step) in script.iter().enumerate() {
        if step.action != Action::Replace {
            continue;
        }
        for (side, stages, change) in [(old, &step.old, -1), (new, &step.new, 1)] {
            for facts in &side.stages[stages.clone()] {
                let steps = changes.entry(facts.identity).or_default();
                match steps.last_mut() {
                    Some((last, count)) if *last == at => *count += change,
                    _ => steps.push((at, change)),
                }
            }
        }
    }
    let spans = changes.into_values().filter_map(|mut steps| {
        steps.retain(|&(_, count)| count != 0);
        let moved = steps.iter().any(|step| step.1 < 0) && steps.iter().any(|step| step.1 > 0);
        moved.then(|| steps[0].0..steps[steps.len() - 1].0 + 1)
    });
    spans.collect()
}

/// The spans in which one replacement may make up for another: one removes and one adds, or both
/// set a level. A stage with a tail ends a span, since the tail matters more.
fn rivals(script: &[Step], old: &Outline, new: &Outline) -> Vec<Range<usize>> {
    let divides = |step: &Step| match step.action {
        Action::Replace => false,
        Action::NextBranch => true,
        _ => old.stages[step.old.start].rings,
    };
    let sets_level = |step: &Step| {
        let (before, after) = (old.description.items(), new.description.items());
        (before[step.old.clone()]
            .iter()
            .chain(&after[step.new.clone()]))
        .any(|item| item.effect().category == Category::Routing)
    };
    let steps: Vec<_> = script.iter().enumerate().collect();
    let stretches = steps.split(|(_, step)| divides(step));
    let spans = stretches.filter_map(|stretch| {
        let runs = || (stretch.iter()).filter(|(_, step)| step.action == Action::Replace);
        let removes = runs().any(|(_, step)| !step.old.is_empty());
        let adds = runs().any(|(_, step)| !step.new.is_empty());
        let levels = runs().filter(|(_, step)| sets_level(step)).count();
        let span = runs().next()?.0..runs().next_back()?.0 + 1;
        (removes && adds || levels > 1).then_some(span)
    });
    spans.collect()
}

/// Turns every step within a span into a replacement, along with all of any container whose border
/// a span crosses, and joins replacements that touch.
fn dissolve(script: Vec<Step>, spans: &[Range<usize>]) -> Vec<Step> {
    // For each step, how far a span that starts there reaches.
    let mut reach = vec![0; script.len()];
    for span in spans {
        reach[span.start] = reach[span.start].max(span.end);
    }
    let mut result = Vec::<Step>::new();
    // For each open container: where it starts in the result, and whether it must go.
    let mut open = Vec::<(usize, bool)>::new();
    let mut covered = 0;
    for (at, mut step) in script.into_iter().enumerate() {
        covered = covered.max(reach[at]);
        let inside = at < covered;
        match step.action {
            Action::Keep if inside => step.action = Action::Replace,
            Action::Open => open.push((result.len(), inside)),
            Action::NextBranch => open.last_mut().expect("a container is open").1 |= inside,
            Action::Close => {
                let (start, doomed) = open.pop().expect("a container is open");
                if doomed || inside {
                    result.truncate(start);
                    step.action = Action::Replace;
                }
            }
            Action::Keep | Action::Replace => {}
        }
        match result.last_mut() {
            Some(last) if (last.action, step.action) == (Action::Replace, Action::Replace) => {
                (last.old.end, last.new.end) = (step.old.end, step.new.end);
            }
            _ => result.push(step),
        }
    }
    result
}
