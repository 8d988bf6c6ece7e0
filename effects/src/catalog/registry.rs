//! The effects that a rack can name: the built-in ones, and any that a program adds.

use super::list::{catalog, find_effect};
use crate::spec::{EffectSpec, Problem};

/// The built-in effects, and your own.
///
/// An added effect hides a built-in one of the same name, so that an effect in a later release
/// cannot take the place of yours.
#[derive(Clone, Debug, Default)]
pub struct Registry {
    added: Vec<&'static EffectSpec>,
}

impl Registry {
    /// The built-in effects.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an effect, unless one of its name has been added or no rack could use it as described.
    pub fn add(&mut self, effect: &'static EffectSpec) -> Result<(), Problem> {
        effect.validate()?;
        if self.find_added(effect.name).is_some() {
            return Err(Problem::new(format!(
                "an effect named `{}` has already been added; add it once, or rename one of the two",
                effect.name
            )));
        }
        self.added.push(effect);
        Ok(())
    }

    /// The effect with this name, in any letter case.
    pub fn find(&self, name: &str) -> Option<&'static EffectSpec> {
        self.find_added(name).or_else(|| find_effect(name))
    }

    /// Every effect that [`find`](Self::find) can give: the built-in ones, and then the others in
    /// the order that they were added.
    pub fn effects(&self) -> impl Iterator<Item = &'static EffectSpec> {
        let built_in = catalog().iter();
        built_in
            .filter(|effect| self.find_added(effect.name).is_none())
            .chain(&self.added)
            .copied()
    }

    fn find_added(&self, name: &str) -> Option<&'static EffectSpec> {
        let mut added = self.added.iter().copied();
        added.find(|effect| effect.name.eq_ignore_ascii_case(name))
    }
}
