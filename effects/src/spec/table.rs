//! An effect's parameters as a table, and the names by which it receives them.

use super::param_spec::ParamSpec;

/// Declares an effect's parameters, one to a row, and an enum of those that move while it runs.
///
/// A live parameter's row ends in `=> Variant`. Any other row has none, and nor has the
/// [`mix`](ParamSpec::mix), which the engine applies. The enum has two methods:
///
/// - `at(index)` names the parameter that [`Effect::set`](baton_engine::Effect::set) was given. It
///   panics at any index that the engine would not give.
/// - `index(self)` is the reverse, for [`Controls`](baton_engine::Controls).
///
/// So rows can be put in any order, and a `match` cannot leave one out.
///
/// ```
/// use baton_effects::{ParamSpec, params};
///
/// params! {
///     const PARAMS, enum Live;
///     ParamSpec::count("voices", "the number of copies", 1, 8).or(2.0),
///     ParamSpec::hz("rate", "sweeps a second", 0.01, 20.0).or(0.8) => Rate,
///     ParamSpec::mix(50.0),
///     ParamSpec::ms("depth", "how far the delay moves", 0.0, 20.0).or(3.0) => Depth,
/// }
///
/// assert_eq!(PARAMS.len(), 4);
/// assert_eq!((Live::at(0), Live::Depth.index()), (Live::Rate, 2));
/// ```
///
/// A live row without a variant does not compile:
///
/// ```compile_fail,E0080
/// # use baton_effects::{ParamSpec, params};
/// params! {
///     const PARAMS, enum Live;
///     ParamSpec::hz("rate", "sweeps a second", 0.01, 20.0) => Rate,
///     ParamSpec::ms("depth", "how far the delay moves", 0.0, 20.0),
/// }
/// ```
///
/// Nor does a fixed row with one:
///
/// ```compile_fail,E0080
/// # use baton_effects::{ParamSpec, params};
/// params! {
///     const PARAMS, enum Live;
///     ParamSpec::hz("rate", "sweeps a second", 0.01, 20.0).fixed() => Rate,
/// }
/// ```
///
/// An effect that has no use for the enum writes just `const PARAMS;`.
#[macro_export]
macro_rules! params {
    (const $table:ident; $($spec:expr),* $(,)?) => {
        const $table: &[$crate::ParamSpec] = &[$($spec),*];
    };
    (const $table:ident, enum $live:ident; $($spec:expr $(=> $variant:ident)?),* $(,)?) => {
        $crate::params! { const $table; $($spec),* }

        const _: () = {
            $($spec.assert_variant(&[$(stringify!($variant))?]);)*
        };

        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        enum $live {
            $($($variant = $spec.live_index($table) as isize,)?)*
        }

        #[allow(dead_code)]
        impl $live {
            const fn at(index: usize) -> Self {
                $($(if index == Self::$variant.index() {
                    return Self::$variant;
                })?)*
                panic!("the effect has no live parameter at this index")
            }

            const fn index(self) -> usize {
                self as usize
            }
        }
    };
}

/// What [`params!`] expands to.
impl ParamSpec {
    #[doc(hidden)]
    pub const fn assert_variant(&self, variant: &[&str]) {
        match (self.live && !self.is_mix, variant) {
            (true, []) => panic!("a live parameter's row must end in `=> Variant`"),
            (false, [_]) => {
                panic!("`set` is never given this parameter, so its row takes no variant")
            }
            _ => {}
        }
    }

    /// How many live parameters come before this one in its table.
    #[doc(hidden)]
    pub const fn live_index(&self, table: &[Self]) -> usize {
        let (mut row, mut index) = (0, 0);
        while !table[row].name.eq_ignore_ascii_case(self.name) {
            index += table[row].live as usize;
            row += 1;
        }
        index
    }
}
