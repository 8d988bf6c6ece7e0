//! Offline rendering.

pub use baton_render::*;
