//! How an effect describes itself.

use std::fmt;

use baton_engine::{Branch, Format, Stage};

use super::filter::Filter;
use super::param_spec::ParamSpec;
use super::problem::Problem;
use super::setup::Setup;

/// An effect's name, documentation and parameters, and how it is built.
///
/// Keep it in a `static`: a spec equals only itself, since a name may be [hidden](crate::Registry).
#[non_exhaustive]
pub struct EffectSpec {
    /// Its name in a rack.
    pub name: &'static str,
    /// The group that it is listed in.
    pub category: Category,
    /// What it does, in one line.
    pub summary: &'static str,
    /// Its method and its limits, in a few sentences. May be empty.
    pub details: &'static str,
    /// A rack that uses it on stereo audio. A file that it names is `room.wav`.
    pub example: &'static str,
    /// Its parameters. The first may be given without its name.
    pub params: &'static [ParamSpec],
    /// Whether it runs other people's code, for whose stack and allocations nobody can answer.
    #[doc(hidden)]
    pub is_foreign: bool,
    pub(crate) build: Build,
}

/// A group of related effects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Category {
    /// Level and channel routing.
    Routing,
    /// Filters and equalisers.
    Filter,
    /// Compressors and their kin.
    Dynamics,
    /// Delays and modulation.
    Time,
    /// Distortion.
    Colour,
    /// Reverberation.
    Space,
    /// Stages that hold other stages.
    Container,
}

/// What a container does with the stages that it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Body {
    /// They run one after another.
    Series,
    /// Each is a branch of its own.
    Branches,
}

/// How an effect becomes a stage. The planner adds the panel, so [`baton_engine::Effect::set`]
/// numbers the live parameters in the order that they are declared.
pub(crate) enum Build {
    Stage(fn(&mut Setup<'_>) -> Result<Stage, Problem>),
    /// Biquads, which can be fused with their neighbours.
    Filter(fn(&mut Setup<'_>) -> Result<Filter, Problem>),
    Container(Container),
}

pub(crate) struct Container {
    pub(crate) body: Body,
    /// Whether a rack's text must give it braces.
    pub(crate) needs_body: bool,
    /// The format that its branches take.
    pub(crate) inner: fn(&mut Setup<'_>) -> Result<Format, Problem>,
    pub(crate) stage: fn(&mut Setup<'_>, &[Branch]) -> Result<Stage, Problem>,
    /// Runs before each of its [`Body::Branches`] is planned, with that branch's index.
    pub(crate) before_branch: fn(&mut Setup<'_>, usize),
}

impl Container {
    pub(crate) const fn new(
        body: Body,
        inner: fn(&mut Setup<'_>) -> Result<Format, Problem>,
        stage: fn(&mut Setup<'_>, &[Branch]) -> Result<Stage, Problem>,
    ) -> Self {
        Self {
            body,
            needs_body: true,
            inner,
            stage,
            before_branch: |_, _| {},
        }
    }
}

impl EffectSpec {
    /// An effect with no parameters, whose example is its name.
    ///
    /// `build` makes each stage of it, with all its memory, and never runs on the audio thread. It
    /// may run more than once for a stage. The stage's panel is made from the
    /// [parameters](Self::with_params), and every live one is set before the first block.
    pub const fn new(
        name: &'static str,
        category: Category,
        summary: &'static str,
        build: fn(&mut Setup<'_>) -> Result<Stage, Problem>,
    ) -> Self {
        Self::built_by(name, category, summary, Build::Stage(build))
    }

    pub(crate) const fn filter(
        name: &'static str,
        summary: &'static str,
        build: fn(&mut Setup<'_>) -> Result<Filter, Problem>,
    ) -> Self {
        Self::built_by(name, Category::Filter, summary, Build::Filter(build))
    }

    pub(crate) const fn container(
        name: &'static str,
        summary: &'static str,
        container: Container,
    ) -> Self {
        Self::built_by(
            name,
            Category::Container,
            summary,
            Build::Container(container),
        )
    }

    const fn built_by(
        name: &'static str,
        category: Category,
        summary: &'static str,
        build: Build,
    ) -> Self {
        Self {
            name,
            category,
            summary,
            details: "",
            example: name,
            params: &[],
            is_foreign: false,
            build,
        }
    }

    /// Gives it its [`details`](Self::details).
    #[must_use]
    pub const fn with_details(self, details: &'static str) -> Self {
        Self { details, ..self }
    }

    /// Gives it its [`example`](Self::example).
    #[must_use]
    pub const fn with_example(self, example: &'static str) -> Self {
        Self { example, ..self }
    }

    /// Gives it its parameters: see [`params!`](crate::params).
    #[must_use]
    pub const fn with_params(self, params: &'static [ParamSpec]) -> Self {
        Self { params, ..self }
    }

    /// What it does with a body, if it is a container.
    pub fn body(&self) -> Option<Body> {
        match &self.build {
            Build::Container(container) => Some(container.body),
            _ => None,
        }
    }

    /// Whether a rack's text must give it a body.
    #[doc(hidden)]
    pub fn needs_body(&self) -> bool {
        matches!(&self.build, Build::Container(container) if container.needs_body)
    }

    /// The index of the parameter with this name, in any letter case.
    pub fn find_param(&self, name: &str) -> Option<usize> {
        self.params
            .iter()
            .position(|param| param.name.eq_ignore_ascii_case(name))
    }
}

impl fmt::Debug for EffectSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl PartialEq for EffectSpec {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}
