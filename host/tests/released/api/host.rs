use std::fmt::{Debug, Display};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::str::FromStr;

use baton_effects::{Description, Problem};
use baton_engine::{Format, Rack};
use baton_host::language::{Built, Diagnostic, MidiMapping, MidiTarget, Place, RackFile};
use baton_host::render::{
    Container, Error, Normalize, Options, Report, SampleFormat, Tail, Time, render_file,
};
use serde_json::{Value as Json, json};

use super::{Data, Plain};
use crate::folder::Folder;

implements! {
    MidiMapping => [Data];
    MidiTarget, Normalize, Tail, Time => [Data + Copy];
    Diagnostic, Place => [Data + Eq + Display];
    Diagnostic => [std::error::Error];
    RackFile, Options => [Plain + Clone + Debug + Default];
    Report => [Plain + Clone + Debug];
    Built => [Send + Unpin];
    Container, SampleFormat => [Data + Eq + Copy + clap::ValueEnum];
    SampleFormat => [Display];
    Time => [FromStr<Err = String>];
}

fields! {
    Built { rack: Rack, warnings: Vec<Diagnostic>, memory: u64 }
    MidiMapping { item: usize, cc: u8, channel: Option<u8>, target: MidiTarget }
    Place { file: Option<PathBuf>, line: usize, column: usize }
    Options {
        container: Option<Container>, format: Option<SampleFormat>, rate: Option<u32>,
        start: Option<Time>, duration: Option<Time>, tail: Tail, normalize: Option<Normalize>,
        dither: bool, replace: bool, block: usize, jobs: usize
    }
    Report { frames: u64, rate: u32, clipped: u64, warnings: Vec<String> }
}

typed! {
    Diagnostic::message => fn(&Diagnostic) -> &str;
    Diagnostic::place => fn(&Diagnostic) -> Option<&Place>;
    Diagnostic::files => fn(&Diagnostic) -> &[PathBuf];

    MidiMapping::value => fn(&MidiMapping, u8) -> f64;
    MidiTarget::Bypass => MidiTarget;
    |target| match target {
        MidiTarget::Param { name, from, to, logarithmic, .. } => Some((name, from, to, logarithmic)),
        _ => None,
    } => fn(MidiTarget) -> Option<(&'static str, f64, f64, bool)>;

    RackFile::parse => fn(&str) -> Result<RackFile, Diagnostic>;
    RackFile::open => fn(PathBuf) -> Result<RackFile, Diagnostic>;
    RackFile::open => fn(&'static str) -> Result<RackFile, Diagnostic>;
    RackFile::description => fn(&RackFile) -> &Description;
    RackFile::place => fn(&RackFile, usize) -> Option<Place>;
    RackFile::files => fn(&RackFile) -> &[PathBuf];
    RackFile::midi => fn(&RackFile) -> &[MidiMapping];
    RackFile::build => fn(&RackFile, Format, &baton_effects::Options) -> Result<Built, Diagnostic>;
    RackFile::explain => fn(&RackFile, &Problem) -> Diagnostic;

    render_file => fn(&Path, &Path, &Options, Box<dyn FnOnce(Format) -> Result<Rack, Error>>)
        -> Result<Report, Error>;
    |error| error => fn(Vec<Error>) -> Vec<Box<dyn std::error::Error + Send + Sync>>;
    Container::Wav, Container::Flac, Container::Raw => Container;
    SampleFormat::U8, SampleFormat::S16, SampleFormat::S24, SampleFormat::S32, SampleFormat::F32,
        SampleFormat::F64 => SampleFormat;
    |lufs, true_peak_db| Normalize::Loudness { lufs, true_peak_db } => fn(f64, f64) -> Normalize;
    Normalize::Peak => fn(f64) -> Normalize;
    Tail::Auto, Tail::None => Tail;
    Tail::Fixed => fn(Time) -> Tail;
    Time::Seconds => fn(f64) -> Time;
    Time::Frames => fn(u64) -> Time;
}

#[test]
fn render_file_writes_a_flac_that_a_rack_file_reads_as_its_response() {
    let folder = Folder::new();
    folder.write_wav("in.wav", &[0.0, 0.25, 0.0, -0.125]);
    let (input, output) = (folder.path("in.wav"), folder.path("room.flac"));
    let mut options = Options::default();
    assert!(options.dither && !options.replace && options.tail == Tail::Auto);
    options.format = Some(SampleFormat::S24);
    let report = render_file(&input, &output, &options, |format| {
        let file = RackFile::parse("polarity")?;
        Ok(file.build(format, &Default::default())?.rack)
    });
    let report = report.unwrap();
    assert_eq!((report.frames, report.rate, report.clipped), (4, 48_000, 0));
    assert!(std::fs::read(&output).unwrap().starts_with(b"fLaC"));

    let text = format!("convolve \"{}\"", output.display());
    for file in [RackFile::parse(&text), folder.open("convolve room.flac")] {
        let format = Format::new(48_000, 1);
        let mut built = file.unwrap().build(format, &Default::default()).unwrap();
        let mut heard = [0.0; 4];
        (built.rack).process_interleaved(&[1.0, 0.0, 0.0, 0.0], &mut heard);
        assert_eq!(heard.map(|x| (1e3 * x).round()), [0.0, -250.0, 0.0, 125.0]);
    }
}

#[test]
fn a_rack_file_gives_its_places_and_midi_mappings() {
    let file = RackFile::parse("tap\n  gain 0 midi(7 channel=2 range=-60dB..0dB)").unwrap();
    let (place, mapping) = (file.place(1).unwrap(), &file.midi()[0]);
    assert_eq!((place.line, place.column), (2, 3));
    assert_eq!((mapping.item, mapping.cc, mapping.channel), (1, 7, Some(2)));
    assert_eq!([0, 127].map(|at| mapping.value(at)), [-60.0, 0.0]);
    let error = RackFile::parse("tap\n gian").unwrap_err();
    assert_eq!(error.place().map(|at| (at.line, at.column)), Some((2, 2)));
}

#[test]
fn times_and_formats_keep_their_spellings() {
    for text in [
        "90", "90s", "90 sec", "90000ms", "1.5m", "1.5min", "0.025h", "1:30", "0:01:30",
    ] {
        assert_eq!(text.parse(), Ok(Time::Seconds(90.0)), "{text}");
    }
    for text in ["48samples", "48frames"] {
        assert_eq!(text.parse(), Ok(Time::Frames(48)), "{text}");
    }
    assert_eq!(SampleFormat::S24.to_string(), "s24");
}

#[test]
fn live_is_a_default_feature() {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--offline", "--no-deps", "--format-version=1"]);
    let metadata: Json = serde_json::from_slice(&cargo.output().unwrap().stdout).unwrap();
    let mut packages = metadata["packages"].as_array().unwrap().iter();
    let host = packages.find(|package| package["name"] == "baton-host");
    let features = &host.unwrap()["features"];
    let defaults = features["default"].as_array().unwrap();
    assert!(features["live"].is_array() && defaults.contains(&json!("live")));
}
