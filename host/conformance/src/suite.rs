//! Which check runs on which case, at which format.

use baton_effects::{Description, EffectSpec, Options, SimdLevel};
use baton_engine::Format;

use crate::case::{Case, Origin};
use crate::failure::{Check, Failure, Verdict};
use crate::real_time::Workout;
use crate::sound;

const STEREO: Format = Format::new(48_000, 2);
/// Few channels and many, and the lowest rate and the highest. A check that is costly, or is
/// unlikely to depend on the format, takes only the first few.
const FORMATS: &[Format] = &[
    STEREO,
    Format::new(8_000, 1),
    Format::new(768_000, 5),
    Format::new(44_100, 1),
    Format::new(768_000, 2),
    Format::new(8_000, 2),
    Format::new(48_000, 6),
    Format::new(8_000, 64),
];
const MODES: &[Origin] = &[Origin::Example, Origin::Mode];
const ALL: &[Origin] = &[
    Origin::Example,
    Origin::Mode,
    Origin::Extreme,
    Origin::LongFile,
];

/// An effect, and the cases that it is checked in.
#[derive(Clone, Debug)]
pub struct Suite {
    effect: &'static EffectSpec,
    cases: Vec<Case>,
}

impl Suite {
    /// The cases that an effect's example and parameters give.
    pub fn new(effect: &'static EffectSpec) -> Result<Self, Failure> {
        let cases = Vec::new();
        let mut suite = Self { effect, cases }.with_example(effect.example)?;
        let variants = suite.cases[0].variants();
        suite
            .cases
            .extend(variants.map_err(|reason| bad_example(effect.example, reason))?);
        Ok(suite)
    }

    /// Adds a rack that uses the effect, for a path through it that no one parameter leads to.
    pub fn with_example(mut self, text: &str) -> Result<Self, Failure> {
        let case = Case::example(self.effect, text);
        self.cases
            .push(case.map_err(|reason| bad_example(text, reason))?);
        Ok(self)
    }

    /// Runs every check, until one fails.
    pub fn check_all(&self) -> Result<(), Failure> {
        Check::ALL.iter().try_for_each(|&check| self.check(check))
    }

    /// Runs one check.
    pub fn check(&self, check: Check) -> Result<(), Failure> {
        let listen = |formats, test| self.each(check, MODES, &FORMATS[..formats], test);
        match check {
            Check::Example => self.each(check, &[Origin::Example], FORMATS, sound::audible),
            Check::Finite => {
                self.each(check, MODES, FORMATS, sound::corners)?;
                self.each(check, ALL, FORMATS, |case, format| {
                    workout(case, format, SimdLevel::best())?.check_faults()
                })
            }
            Check::Allocation => self.at_each_level(check, |make, _| make()?.check_allocation()),
            Check::Stack => self.stack_bytes().map(drop),
            Check::BlockSize => listen(3, sound::block_size as fn(&_, _) -> _),
            Check::Simd => listen(3, sound::simd),
            Check::Reset => listen(3, sound::reset),
            Check::LiveChange => listen(1, sound::live_change),
            Check::Latency => listen(2, sound::latency),
            Check::Tail => listen(1, sound::tail),
            Check::Bypass => listen(1, sound::bypass),
        }
    }

    /// Runs [`Check::Stack`], and gives the most bytes that any case took. It is `None` on a system
    /// where that cannot be measured.
    #[doc(hidden)]
    pub fn stack_bytes(&self) -> Result<Option<usize>, Failure> {
        let mut deepest = None;
        self.at_each_level(Check::Stack, |make, case| {
            let twin = (case.origin == Origin::Example).then(make).transpose()?;
            deepest = deepest.max(make()?.check_stack(twin)?);
            Ok(())
        })?;
        Ok(deepest)
    }

    /// The effect's example as a rack, for the benchmarks.
    #[doc(hidden)]
    pub fn example(&self) -> &Description {
        &self.cases[0].description
    }

    fn at_each_level(
        &self,
        check: Check,
        mut test: impl FnMut(&dyn Fn() -> Verdict<Workout>, &Case) -> Verdict,
    ) -> Result<(), Failure> {
        self.each(check, ALL, FORMATS, |case, format| {
            // Debug assertions make the whole matrix take minutes, so it is left to a release build.
            let is_sampled = cfg!(debug_assertions) && case.origin == Origin::Extreme;
            let is_due = |level: &SimdLevel| {
                !is_sampled || *level == SimdLevel::best() || FORMATS[..2].contains(&format)
            };
            let mut levels = SimdLevel::available().into_iter().filter(is_due);
            levels.try_for_each(|level| {
                let verdict = test(&|| workout(case, format, level), case);
                verdict.map_err(|reason| format!("with {}, {reason}", level.name()))
            })
        })
    }

    /// Tests each case of these origins at each format, but for those that the effect may refuse.
    fn each(
        &self,
        check: Check,
        origins: &[Origin],
        formats: &[Format],
        mut test: impl FnMut(&Case, Format) -> Verdict,
    ) -> Result<(), Failure> {
        for case in self
            .cases
            .iter()
            .filter(|case| origins.contains(&case.origin))
        {
            let count = if case.origin == Origin::LongFile {
                1
            } else {
                formats.len()
            };
            for &format in &formats[..count] {
                let may_refuse = case.origin != Origin::Example || format.channels != 2;
                match test(case, format) {
                    Err(_) if may_refuse && case.build(format, &Options::default()).is_err() => {}
                    Err(reason) => {
                        let Format { rate, channels, .. } = format;
                        let case = format!("{} at {rate} Hz on {channels} channel(s)", case.name);
                        return Err(Failure {
                            check,
                            case,
                            reason,
                        });
                    }
                    Ok(()) => {}
                }
            }
        }
        Ok(())
    }
}

fn bad_example(text: &str, reason: String) -> Failure {
    let (check, case) = (Check::Example, format!("`{text}`"));
    Failure {
        check,
        case,
        reason,
    }
}

fn workout(case: &Case, format: Format, level: SimdLevel) -> Verdict<Workout> {
    let mut options = Options::default();
    options.simd = level;
    let rack = || case.build(format, &options);
    // A convolver's largest partition must come round twice: it is 8,192 frames, or for a long
    // file 32,768.
    Ok(match case.origin {
        Origin::LongFile => Workout::new(rack()?, 70_000),
        _ if format != STEREO => Workout::new(rack()?, 1100),
        Origin::Extreme => Workout::new(rack()?, 17_000),
        Origin::Example | Origin::Mode => Workout::new(rack()?, 17_000).reloading(rack()?),
    })
}
