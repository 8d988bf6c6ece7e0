//! Finds which old stage each new one was, wherever it has moved and however it is now built.
//!
//! This decides where live values go. Whether a stage also keeps its audio is the aligner's
//! question, and a stricter one.

use std::collections::HashMap;

use super::outline::{Outline, hash};

/// The likenesses that hold for every copy of a stage, since a controller moves them all.
const ADDRESSES: [usize; 2] = [1, 3];
/// This many of the surroundings say nothing about which of several stages came or went.
const VAGUE: usize = 2;

/// Hashes of what a stage may have in common with its old self. The most telling come first.
struct Clues {
    likeness: [Option<u64>; 8],
    surroundings: [u64; 6],
}

/// For each stage of `new`, the stage of `old` that it was.
pub(super) fn ancestors(old: &Outline, new: &Outline) -> Vec<Option<usize>> {
    let (old_clues, new_clues) = (clues(old), clues(new));
    let mut ancestors = vec![None; new_clues.len()];
    let mut has_heir = vec![false; old_clues.len()];
    let mut old_left = Vec::from_iter(0..old_clues.len());
    let mut new_left = Vec::from_iter(0..new_clues.len());
    for (likeness, around) in (0..8).flat_map(|first| (0..6).map(move |second| (first, second))) {
        let mut groups = HashMap::<_, [Vec<usize>; 2]>::new();
        for (side, stages, clues) in [(0, &old_left, &old_clues), (1, &new_left, &new_clues)] {
            for &stage in stages {
                if let Some(likeness) = clues[stage].likeness[likeness] {
                    let key = (likeness, clues[stage].surroundings[around]);
                    groups.entry(key).or_default()[side].push(stage);
                }
            }
        }
        groups.retain(|_, [before, after]| around >= VAGUE || before.len() == after.len());
        let pairs = (groups.values()).flat_map(|[before, after]| before.iter().zip(after));
        for (&was, &is) in pairs.filter(|&(&was, &is)| old.shares_units(was, new, is)) {
            (ancestors[is], has_heir[was]) = (Some(was), true);
        }
        old_left.retain(|&stage| !has_heir[stage]);
        new_left.retain(|&stage| ancestors[stage].is_none());
    }
    for address in ADDRESSES {
        let stages = old_clues.iter().enumerate();
        let originals: HashMap<_, _> = stages
            .filter_map(|(stage, clues)| Some((clues.likeness[address]?, stage)))
            .collect();
        for &copy in &new_left {
            let original = || originals.get(&new_clues[copy].likeness[address]?).copied();
            ancestors[copy] = ancestors[copy].or_else(original);
        }
    }
    ancestors
}

fn clues(outline: &Outline) -> Vec<Clues> {
    let stages = &outline.stages;
    let mut all = Vec::from_iter(stages.iter().enumerate().map(|(stage, facts)| {
        let item = outline.item(stage);
        let (name, label) = (item.effect().name, item.label.as_deref());
        let label = label.map(str::to_lowercase);
        Clues {
            likeness: [
                label.as_ref().map(|_| facts.text),
                label.as_ref().map(|_| facts.identity),
                label.map(hash),
                facts.midi.map(|midi| hash((name, midi))),
                Some(facts.text),
                Some(hash((name, facts.values))),
                Some(hash((name, facts.first_value))),
                Some(hash(name)),
            ],
            surroundings: [0; 6],
        }
    }));
    // Each series with a hash of the containers around it.
    let mut levels = vec![(None, 0)];
    while let Some((container, path)) = levels.pop() {
        let family = hash((path, container.map(|at: usize| stages[at].text)));
        let children = Vec::from_iter(outline.description.children(container));
        let identity = |at: usize| children.get(at).map(|&stage| stages[stage].identity);
        for (at, &stage) in children.iter().enumerate() {
            let (before, after) = (identity(at.wrapping_sub(1)), identity(at + 1));
            all[stage].surroundings = [
                family,
                path,
                hash((path, before)),
                hash((path, after)),
                hash(before),
                0,
            ];
            levels.push((Some(stage), hash((path, identity(at)))));
        }
    }
    all
}
