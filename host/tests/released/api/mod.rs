//! A program that uses every public item of the release. Most of it has only to compile.

#![allow(clippy::type_complexity)]

/// Each type has these traits. `Plain` stands for all the auto traits.
macro_rules! implements {
    ($($($type:ty),+ => [$($bound:tt)+];)+) => {$(
        const _: fn() = || {
            fn has<T: $($bound)+>() {}
            $(has::<$type>();)+
        };
    )+};
}

/// Each function, constant or variant has this type.
macro_rules! typed {
    ($($($item:expr),+ => $type:ty;)+) => {$(
        const _: fn() = || {
            $(let _: $type = $item;)+
        };
    )+};
}

/// Each struct has these public fields.
macro_rules! fields {
    ($($struct:ty { $($field:ident: $type:ty),+ })+) => {$($(
        const _: fn(&mut $struct) -> *mut $type = |it| &raw mut it.$field;
    )+)+};
}

mod effects;
mod engine;
mod host;

use std::fmt::Debug;
use std::panic::{RefUnwindSafe, UnwindSafe};

trait Plain: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static {}
impl<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static> Plain for T {}

trait Data: Plain + Clone + Debug + PartialEq {}
impl<T: Plain + Clone + Debug + PartialEq> Data for T {}
