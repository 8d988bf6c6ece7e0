//! Rendering from a program, in memory.

use baton_engine::{Block, Effect, Format, Rack, Stage};
use baton_host::language::RackFile;
use baton_host::render::{
    Job, Normalize, Options, Reader, RenderError, SampleFormat, Spec, Summary, Tail, Time, Warning,
    render_samples, render_to_file,
};

use crate::studio::{Studio, noise};

#[path = "../../examples/render_wav.rs"]
#[allow(dead_code, reason = "its `main`")]
mod render_wav;

const MONO: Spec = Spec {
    rate: 48_000,
    channels: 1,
};
const STEREO: Spec = Spec {
    rate: 48_000,
    channels: 2,
};

fn options(change: impl FnOnce(&mut Options)) -> Options {
    let mut options = Options::default();
    change(&mut options);
    options
}

fn render(
    rack: &str,
    samples: &[f32],
    spec: Spec,
    options: &Options,
) -> Result<(Vec<f32>, Summary), RenderError> {
    render_samples(&RackFile::parse(rack).unwrap(), samples, spec, options)
}

fn narrow(samples: &[f64]) -> Vec<f32> {
    samples.iter().map(|&sample| sample as f32).collect()
}

fn bits(samples: &[f32]) -> Vec<u32> {
    samples.iter().map(|sample| sample.to_bits()).collect()
}

#[test]
fn memory_and_files_get_the_same_samples() {
    let studio = Studio::new();
    let input = noise(2 * 40_000, 0.5);
    studio.write_floats("in.wav", 48_000, 2, &input);
    let loudness = Normalize::Loudness {
        lufs: -8.0,
        true_peak_db: -1.0,
    };
    let cases = [
        ("", Options::default()),
        (
            "--rate 44100 --tail 7samples",
            options(|o| (o.rate, o.tail) = (Some(44_100), Tail::Fixed(Time::Frames(7)))),
        ),
        (
            "--start 0.1 --duration 0.7 --block 37",
            options(|o| {
                (o.start, o.duration, o.block) =
                    (Some(Time::Seconds(0.1)), Some(Time::Seconds(0.7)), 37);
            }),
        ),
        (
            "--normalize -8LUFS",
            options(|o| o.normalize = Some(loudness)),
        ),
        (
            "--normalize -3dB --jobs 1",
            options(|o| (o.normalize, o.jobs) = (Some(Normalize::Peak(-3.0)), 1)),
        ),
    ];
    for text in [
        "",
        "highpass 80; delay 30ms feedback=40%; limiter -3",
        "matrix mono",
    ] {
        for (flags, mut options) in cases.clone() {
            studio.run(&format!(
                "baton render in.wav command.wav --force -e '{text}' {flags}"
            ));
            let (samples, summary) = render(text, &narrow(&input), STEREO, &options).unwrap();
            assert!(
                bits(&samples) == bits(&narrow(&studio.samples("command.wav"))),
                "{text} {flags}"
            );

            options.replace = true;
            let (rack, reader) = (
                RackFile::parse(text).unwrap(),
                Reader::open(studio.path("in.wav")).unwrap(),
            );
            let written =
                render_to_file(&rack, reader, studio.path("library.wav"), &options).unwrap();
            assert!(
                studio.read("library.wav") == studio.read("command.wav"),
                "{text} {flags}"
            );
            assert_eq!(
                (summary.spec, summary.frames),
                (written.spec, written.frames)
            );
            assert_eq!(
                samples.len(),
                summary.frames as usize * summary.spec.channels
            );
        }
    }
}

#[test]
fn a_job_takes_a_file_to_memory_and_memory_to_a_file() {
    let studio = Studio::new();
    studio.run("baton render pink in.flac --duration 0.1 --format s24; baton render in.flac want.wav --format f32");
    let empty = |job: &Job| Rack::builder(job.format()).build();
    let job = Job::new(
        Reader::open(studio.path("in.flac")).unwrap(),
        &Options::default(),
    )
    .unwrap();
    let rack = empty(&job);
    let (samples, _) = job.into_samples(rack).unwrap();
    assert!(samples == narrow(&studio.samples("want.wav")));

    let reader = Reader::from_interleaved(samples, STEREO).unwrap();
    let job = Job::new(
        reader,
        &options(|o| (o.format, o.dither) = (Some(SampleFormat::S24), false)),
    )
    .unwrap();
    let rack = empty(&job);
    job.into_file(rack, studio.path("out.wav")).unwrap();
    assert!(studio.samples("out.wav") == studio.by_ffmpeg("in.flac"));
}

#[test]
fn latency_is_removed_and_the_tail_is_kept() {
    let rack = "limiter 0; delay 10ms feedback=0% mix=100%";
    let built = RackFile::parse(rack)
        .unwrap()
        .build(Format::new(48_000, 1), &Default::default());
    assert!(built.unwrap().rack.latency() > 0);
    for (tail, length) in [
        (Tail::Auto, 482),
        (Tail::None, 3),
        (Tail::Fixed(Time::Frames(997)), 1000),
    ] {
        let (got, _) = render(rack, &[0.0, 0.25, 0.0], MONO, &options(|o| o.tail = tail)).unwrap();
        let want: Vec<_> = (0..length)
            .map(|n| if n == 481 { 0.25 } else { 0.0 })
            .collect();
        assert_eq!(got, want, "{tail:?}");
    }
}

#[test]
fn empty_input_gives_empty_output() {
    for rack in ["", "limiter; reverb"] {
        for normalize in [None, Some(Normalize::Peak(-1.0))] {
            let options = options(|o| (o.rate, o.normalize) = (Some(96_000), normalize));
            assert!(render(rack, &[], STEREO, &options).unwrap().0.is_empty());
        }
    }
}

#[test]
fn warnings_come_from_the_rack_and_from_the_input() {
    let spec = Spec::new(8000, 1).unwrap();
    let (samples, summary) = render(
        "lowpass 10k",
        &[f32::NAN, f32::INFINITY],
        spec,
        &Options::default(),
    )
    .unwrap();
    assert_eq!(samples, [0.0; 2]);
    let warnings = &summary.warnings[..];
    assert!(
        matches!(warnings, [Warning::Rack(_), Warning::Input(_)]),
        "{warnings:?}"
    );
}

#[test]
fn bad_input_is_an_error_that_names_it() {
    let refusal = |samples: &[f32], rate, channels, options: Options| {
        let result = render("gain -1", samples, Spec { rate, channels }, &options);
        result.unwrap_err().to_string()
    };
    let with = |change: fn(&mut Options)| refusal(&[0.0; 48], 48_000, 1, options(change));
    for (message, want) in [
        (
            refusal(&[0.0; 3], 48_000, 2, Options::default()),
            "each of 2 channels",
        ),
        (refusal(&[], 48_000, 0, Options::default()), "0 channels"),
        (refusal(&[], 48_000, 65, Options::default()), "65 channels"),
        (refusal(&[], 0, 1, Options::default()), "rate of 0 Hz"),
        (
            refusal(&[], u32::MAX, 1, Options::default()),
            "rate of 4294967295 Hz",
        ),
        (with(|o| o.rate = Some(0)), "rate of 0 Hz"),
        (with(|o| o.block = 0), "a block is 1 to"),
        (
            with(|o| o.start = Some(Time::Seconds(1.0))),
            "only 0.001 s long",
        ),
        (
            with(|o| o.normalize = Some(Normalize::Peak(f64::NAN))),
            "not a number",
        ),
        (
            with(|o| o.tail = Tail::Fixed(Time::Seconds(1e13))),
            "does not fit in memory",
        ),
        (
            with(|o| o.tail = Tail::Fixed(Time::Frames(u64::MAX))),
            "does not fit in memory",
        ),
    ] {
        assert!(message.contains(want), "{message}");
    }
}

#[test]
fn a_rack_that_does_not_fit_or_fails_is_an_error() {
    struct Fails;
    impl Effect for Fails {
        fn process(&mut self, _: &mut Block) -> Result<(), baton_engine::Error> {
            Err(baton_engine::Error::new("worn out"))
        }
    }
    let run = |format| {
        let mut builder = Rack::builder(format);
        builder.push(Stage::effect(Fails));
        let job = Job::new(
            Reader::from_interleaved([0.0], MONO).unwrap(),
            &Options::default(),
        );
        job.unwrap().into_samples(builder.build())
    };
    assert!(matches!(
        run(Format::new(48_000, 1)),
        Err(RenderError::Fault(_))
    ));
    assert!(matches!(
        run(Format::new(44_100, 1)),
        Err(RenderError::Invalid(_))
    ));
    assert!(matches!(
        run(Format::new(48_000, 2)),
        Err(RenderError::Invalid(_))
    ));
    let result = render("polarity channels=2", &[0.0], MONO, &Options::default());
    assert!(matches!(result, Err(RenderError::Rack(_))), "{result:?}");
}

#[test]
fn the_example_writes_the_samples_that_the_command_does() {
    let studio = Studio::new();
    let rack = "matrix mono; compressor; reverb decay=0.3s mix=30%; limiter";
    for format in ["u8", "s16", "s24", "f32"] {
        studio.run(&format!(
            "rm -f *.wav; baton render pink in.wav --duration 0.2 --format {format}
             baton render in.wav want.wav --format f32 -e '{rack}'"
        ));
        let run = || render_wav::render(&studio.path("in.wav"), &studio.path("out.wav"), rack);
        run().unwrap();
        run().expect_err("it replaces nothing");
        assert!(
            studio.samples("out.wav") == studio.samples("want.wav"),
            "{format}"
        );
        assert_eq!(studio.info("out.wav")["channels"], 1);
    }
}
