use std::fmt::{Debug, Display};
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use baton_effects::{
    Body, Category, Clip, Description, EffectSpec, Item, Kind, Number, Options, ParamSpec, Problem,
    Report, SimdLevel, Unit, Value, catalog, find_effect, limits,
};
use baton_engine::{Automation, Format, Rack, RackBuilder};

use super::{Data, Plain};

implements! {
    Clip, Description, Item, Value => [Data];
    Kind, Number => [Data + Copy];
    Problem, Report => [Data + Eq];
    Body, Category, Options, SimdLevel, Unit => [Data + Eq + Copy];
    Description, Options, Report => [Default];
    EffectSpec => [Plain + Debug + PartialEq];
    ParamSpec => [Plain + Debug];
    Problem => [Display + std::error::Error];
    Value => [From<f64>];
}

fields! {
    EffectSpec {
        name: &'static str, category: Category, summary: &'static str, details: &'static str,
        example: &'static str, params: &'static [ParamSpec]
    }
    Item { label: Option<Arc<str>>, bypassed: bool }
    Number { unit: Unit, min: f64, max: f64, whole: bool, logarithmic: bool }
    Options { fuse: bool, simd: SimdLevel, live: bool }
    ParamSpec { name: &'static str, summary: &'static str, kind: Kind, required: bool, live: bool }
    Problem { item: Option<usize>, param: Option<&'static str>, message: String }
    Report { warnings: Vec<Problem>, effect_bytes: u64 }
}

typed! {
    catalog => fn() -> &'static [&'static EffectSpec];
    find_effect => fn(&str) -> Option<&'static EffectSpec>;

    const { limits::STAGES }, const { limits::NESTING } => usize;
    const { limits::CHANNELS }, const { limits::BLOCK } => usize;
    const { limits::RATES } => RangeInclusive<u32>;
    const { limits::MEMORY } => u64;

    Body::Series, Body::Branches => Body;
    Category::Routing, Category::Filter, Category::Dynamics, Category::Time, Category::Colour,
        Category::Space, Category::Container => Category;

    Clip::new => fn(u32, Vec<Vec<f32>>) -> Clip;
    Clip::rate => fn(&Clip) -> u32;
    Clip::channels => fn(&Clip) -> &[Vec<f32>];
    Clip::frames => fn(&Clip) -> usize;

    Description::new => fn() -> Description;
    Description::push, Description::open => fn(&mut Description, Item) -> usize;
    Description::push_copy => fn(&mut Description, &Description, usize);
    Description::open_crossfade => fn(&mut Description) -> usize;
    Description::close => fn(&mut Description);
    Description::items => fn(&Description) -> &[Item];
    Description::contents => fn(&Description, usize) -> Range<usize>;
    |rack, container| Box::new(rack.children(container))
        => fn(&Description, Option<usize>) -> Box<dyn Iterator<Item = usize> + Send + Sync + '_>;
    Description::build => fn(&Description, Format, &Options) -> Result<(Rack, Report), Problem>;
    Description::append_to
        => fn(&Description, &mut RackBuilder, &Options) -> Result<Report, Problem>;

    EffectSpec::body => fn(&EffectSpec) -> Option<Body>;
    EffectSpec::find_param => fn(&EffectSpec, &str) -> Option<usize>;
    ParamSpec::default_value => fn(&ParamSpec) -> Value;

    Item::new => fn(&'static EffectSpec) -> Item;
    Item::named => fn(&str) -> Result<Item, Problem>;
    Item::effect => fn(&Item) -> &'static EffectSpec;
    Item::values => fn(&Item) -> &[Value];
    Item::set => fn(&mut Item, &str, Value) -> Result<(), Problem>;
    Item::set => fn(&mut Item, &str, f64) -> Result<(), Problem>;
    Item::with => fn(Item, &str, Value) -> Result<Item, Problem>;
    Item::with => fn(Item, &str, f64) -> Result<Item, Problem>;
    Item::is_built_like => fn(&Item, &Item) -> bool;

    Kind::Number, Kind::List => fn(Number) -> Kind;
    Kind::Choice => fn(&'static [&'static str]) -> Kind;
    Kind::Audio, Kind::Label => Kind;

    SimdLevel::Sse2, SimdLevel::Avx2, SimdLevel::Avx512, SimdLevel::Neon, SimdLevel::Portable
        => SimdLevel;
    SimdLevel::available => fn() -> Vec<SimdLevel>;
    SimdLevel::best => fn() -> SimdLevel;
    SimdLevel::name => fn(SimdLevel) -> &'static str;

    Unit::Plain, Unit::Hertz, Unit::Decibels, Unit::Milliseconds, Unit::Seconds, Unit::Percent,
        Unit::Semitones => Unit;
    Unit::symbol => fn(Unit) -> &'static str;
    Unit::per_second => fn(Unit) -> Option<f64>;

    Value::Absent => Value;
    Value::Number, Value::Samples => fn(f64) -> Value;
    Value::Automated => fn(Automation) -> Value;
    Value::List => fn(Arc<[f64]>) -> Value;
    Value::Choice => fn(&'static str) -> Value;
    Value::Audio => fn(Arc<Clip>) -> Value;
    Value::Label => fn(Arc<str>) -> Value;
}

// Limits may only widen.
const _: () = {
    assert!(limits::STAGES >= 100_000 && limits::NESTING >= 1_000 && limits::MEMORY >= 4 << 30);
    assert!(limits::CHANNELS >= 64 && limits::BLOCK >= 65_536);
    assert!(*limits::RATES.start() <= 8_000 && *limits::RATES.end() >= 768_000);
};

#[test]
fn a_description_builds_and_its_crossfade_ends_on_the_second_stage() {
    let gain = |db| Item::named("gain").unwrap().with("db", db).unwrap();
    let mut description = Description::new();
    description.open_crossfade();
    description.push(gain(0.0));
    description.push(gain(-20.0));
    description.close();
    let options = Options::default();
    assert!(options.fuse && !options.live && options.simd == SimdLevel::best());
    let (mut rack, _) = description.build(Format::new(8_000, 1), &options).unwrap();
    let mut output = [0.0; 800];
    rack.process_interleaved(&[1.0; 800], &mut output);
    assert!(output[0] > 0.99 && (output[799] - 0.1).abs() < 1e-6);
}
