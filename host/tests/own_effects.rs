//! An effect from another crate, in everything that a built-in one works in.

use std::process::ExitCode;

use baton_effects::{Category, EffectSpec, Options, ParamSpec, Problem, Registry, Setup, params};
use baton_engine::{Block, Effect, Error, Format, Stage};
use baton_host::control::Controller;
use baton_host::language::RackParser;

#[path = "../examples/own_effect.rs"]
#[allow(dead_code, reason = "its `main`")]
mod own_effect;

/// `y = x * amount + previous y * keep`.
#[derive(Default)]
struct Leak {
    amount: f32,
    keep: f32,
    held: f32,
}

params! {
    const PARAMS, enum Live;
    ParamSpec::percent("amount", "how much comes in", 0.0, 100.0) => Amount,
    ParamSpec::percent("keep", "how much stays", 0.0, 100.0).or(0.0) => Keep,
}

impl Effect for Leak {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        for sample in block.channel_mut(0) {
            self.held = *sample * self.amount + self.held * self.keep;
            *sample = self.held;
        }
        Ok(())
    }

    fn set(&mut self, param: usize, value: f64) {
        match Live::at(param) {
            Live::Amount => self.amount = value as f32 / 100.0,
            Live::Keep => self.keep = value as f32 / 100.0,
        }
    }

    fn reset(&mut self) {
        self.held = 0.0;
    }
}

const fn leak(name: &'static str) -> EffectSpec {
    fn build(_: &mut Setup<'_>) -> Result<Stage, Problem> {
        Ok(Stage::effect(Leak::default()))
    }
    EffectSpec::new(name, Category::Filter, "Leaks", build)
        .with_example("leak 50%")
        .with_params(PARAMS)
}

fn registry() -> Registry {
    static EFFECTS: [EffectSpec; 3] = [leak("leak"), leak("gain"), leak("fade")];
    let mut registry = Registry::new();
    EFFECTS
        .iter()
        .for_each(|effect| registry.add(effect).unwrap());
    registry
}

const MONO: Format = Format::new(48_000, 1);

#[test]
fn the_example_prints_the_sidebands_of_a_ring_modulator() {
    let expected = "\
second 1: 700 Hz 0.00, 1000 Hz 1.00, 1300 Hz 0.00
second 2: 700 Hz 0.25, 1000 Hz 0.50, 1300 Hz 0.25
second 3: 700 Hz 0.50, 1000 Hz 0.00, 1300 Hz 0.50
";
    assert_eq!(own_effect::report().unwrap(), expected);
}

#[test]
fn mistakes_in_it_are_explained() {
    let parser = RackParser::new().registry(&registry());
    for (text, advice) in [
        ("laek 50%", "did you mean `leak`?"),
        ("leak 50% kep=1%", "did you mean `keep`?"),
        ("leak 200%", "from 0% to 100%"),
        ("leak", "as in `leak 50%`"),
    ] {
        let error = parser.parse(text).unwrap_err().to_string();
        assert!(error.contains(advice), "{error}");
    }
    assert!(RackParser::new().parse("leak 50%").is_err());
}

#[test]
fn it_takes_the_place_of_a_built_in_effect_or_a_directive_of_its_name() {
    let file = RackParser::new()
        .registry(&registry())
        .parse("gain 50%; fade 25%");
    let (mut built, mut output) = (
        file.unwrap().build(MONO, &Options::default()).unwrap(),
        [0.0],
    );
    built.rack.process_interleaved(&[1.0], &mut output);
    assert_eq!(output, [0.125]);
}

#[test]
fn it_keeps_its_state_through_a_reload_and_takes_values() {
    let parser = RackParser::new().registry(&registry());
    let rack = |before: &str| {
        parser
            .parse(&format!("{before}; hold: leak 100% keep=100%"))
            .unwrap()
    };
    let mut controller = Controller::new(rack(""), &Options::default());
    let (mut processor, mut output) = (controller.start(MONO, 1).unwrap(), [0.0; 9600]);
    processor.process_interleaved(&[0.5], &mut [0.0]);
    controller.reload(rack("notch 1k")).unwrap();
    processor.process_interleaved(&[0.0; 9600], &mut output);
    assert!(output.iter().all(|&sample| sample == 0.5));
    controller.set("hold", "keep", 0.0).unwrap();
    processor.process_interleaved(&[0.0; 9600], &mut output);
    assert_eq!(output[9599], 0.0);
}

#[test]
fn the_command_plots_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("leak.csv");
    let args = [
        "baton",
        "plot",
        path.to_str().unwrap(),
        "--channels",
        "1",
        "-e",
        "leak 50% keep=50%",
    ];
    assert_eq!(baton_host::run(args, &Registry::new()), ExitCode::from(2));
    assert_eq!(baton_host::run(args, &registry()), ExitCode::SUCCESS);
    let csv = std::fs::read_to_string(path).unwrap();
    assert!(csv.lines().count() > 500);
    for row in csv.lines().skip(1) {
        let cells: Vec<f64> = row.split(',').map(|cell| cell.parse().unwrap()).collect();
        let cosine = (std::f64::consts::TAU * cells[0] / 48e3).cos();
        let expected = 10.0 * (0.25 / (1.25 - cosine)).log10();
        assert!((cells[1] - expected).abs() < 0.01, "{row}");
    }
}
