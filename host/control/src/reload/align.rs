//! Pairs the stages of an old series with those of a new one, in order and in bounded time.

use std::collections::HashMap;

use super::outline::Outline;

/// How many pairs of stages one reload may weigh. Past that, it matches by hash and by position.
const BUDGET: usize = 1 << 20;

type Pairs = Vec<(usize, usize)>;

pub(super) struct Aligner<'a> {
    old: &'a Outline,
    new: &'a Outline,
    budget: usize,
}

impl<'a> Aligner<'a> {
    pub(super) fn new(old: &'a Outline, new: &'a Outline) -> Self {
        let budget = BUDGET;
        Self { old, new, budget }
    }

    /// The `(old, new)` stages that are the same stage, rising on both sides.
    pub(super) fn align(&mut self, old: &[usize], new: &[usize]) -> Pairs {
        let mut pairs = Pairs::new();
        let (old, new) = trim(old, new, &mut pairs, |a, b| {
            self.old.stages[a].text == self.new.stages[b].text && self.fits(a, b)
        });
        if !self.weigh(old, new, &mut pairs) {
            let (mut old_at, mut new_at) = (0, 0);
            for (a, b) in self.anchors(old, new) {
                self.fill_gap(&old[old_at..a], &new[new_at..b], &mut pairs);
                pairs.push((old[a], new[b]));
                (old_at, new_at) = (a + 1, b + 1);
            }
            self.fill_gap(&old[old_at..], &new[new_at..], &mut pairs);
        }
        pairs.sort_unstable();
        pairs
    }

    fn fits(&self, old: usize, new: usize) -> bool {
        self.old.can_become(old, self.new, new)
    }

    fn fill_gap(&mut self, old: &[usize], new: &[usize], pairs: &mut Pairs) {
        if !self.weigh(old, new, pairs) {
            trim(old, new, pairs, |a, b| self.fits(a, b));
        }
    }

    /// What pairing two stages is worth: a label counts most, then a tail, then equal values.
    fn worth(&self, old: usize, new: usize) -> u64 {
        if !self.fits(old, new) {
            return 0;
        }
        let (a, b) = (&self.old.stages[old], &self.new.stages[new]);
        let labelled = a.identity == b.identity && self.new.item(new).label.is_some();
        let likeness = 1 + 2 * u64::from(a.text == b.text) + 8 * u64::from(labelled);
        likeness << (if labelled { 12 } else { 0 } + if a.rings { 8 } else { 0 })
    }

    /// Adds the pairing of the greatest worth, if the budget allows for finding it.
    fn weigh(&mut self, old: &[usize], new: &[usize], pairs: &mut Pairs) -> bool {
        let Some(left) = self.budget.checked_sub(old.len().saturating_mul(new.len())) else {
            return false;
        };
        self.budget = left;
        let width = new.len() + 1;
        // The worth of the best pairing of `old[a..]` with `new[b..]`.
        let mut best = vec![0; (old.len() + 1) * width];
        for a in (0..old.len()).rev() {
            for b in (0..new.len()).rev() {
                let at = a * width + b;
                let paired = best[at + width + 1] + self.worth(old[a], new[b]);
                best[at] = paired.max(best[at + 1]).max(best[at + width]);
            }
        }
        let (mut a, mut b) = (0, 0);
        while a < old.len() && b < new.len() {
            let (at, worth) = (a * width + b, self.worth(old[a], new[b]));
            if worth > 0 && best[at] == best[at + width + 1] + worth {
                pairs.push((old[a], new[b]));
                (a, b) = (a + 1, b + 1);
            } else if best[at] == best[at + 1] {
                b += 1;
            } else {
                a += 1;
            }
        }
        true
    }

    /// Pairs the nth stage of each identity on one side with the nth on the other, and gives the
    /// positions of as many of those as lie in order.
    fn anchors(&self, old: &[usize], new: &[usize]) -> Pairs {
        let mut waiting = HashMap::<u64, Vec<usize>>::new();
        for (a, &stage) in old.iter().enumerate().rev() {
            let identity = self.old.stages[stage].identity;
            waiting.entry(identity).or_default().push(a);
        }
        let candidates = new.iter().enumerate().filter_map(|(b, &stage)| {
            let a = waiting.get_mut(&self.new.stages[stage].identity)?.pop()?;
            self.fits(old[a], stage).then_some((a, b))
        });
        longest_rising(&candidates.collect::<Pairs>())
    }
}

/// Pairs off both ends while `same` holds, and gives what lies between.
fn trim<'s>(
    mut old: &'s [usize],
    mut new: &'s [usize],
    pairs: &mut Pairs,
    same: impl Fn(usize, usize) -> bool,
) -> (&'s [usize], &'s [usize]) {
    while let ([a, old_rest @ ..], [b, new_rest @ ..]) = (old, new)
        && same(*a, *b)
    {
        pairs.push((*a, *b));
        (old, new) = (old_rest, new_rest);
    }
    while let ([old_rest @ .., a], [new_rest @ .., b]) = (old, new)
        && same(*a, *b)
    {
        pairs.push((*a, *b));
        (old, new) = (old_rest, new_rest);
    }
    (old, new)
}

/// The longest subsequence whose first members rise, by patience sorting.
fn longest_rising(pairs: &[(usize, usize)]) -> Pairs {
    let (mut tops, mut previous) = (Vec::<usize>::new(), Vec::new());
    for (index, pair) in pairs.iter().enumerate() {
        let pile = tops.partition_point(|&top| pairs[top].0 < pair.0);
        previous.push(pile.checked_sub(1).map(|pile| tops[pile]));
        match tops.get_mut(pile) {
            Some(top) => *top = index,
            None => tops.push(index),
        }
    }
    let chain = std::iter::successors(tops.last().copied(), |&index| previous[index]);
    let mut rising: Pairs = chain.map(|index| pairs[index]).collect();
    rising.reverse();
    rising
}
