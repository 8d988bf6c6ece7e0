//! The same edits from a program.

use baton_host::language::RackFile;
use baton_host::render::{
    Job, Normalize, Options, Reader, RenderError, Spec, Time, render_album, render_samples,
};

use crate::measure::{assert_near, talk};
use crate::studio::Studio;

fn narrow(samples: &[f64]) -> Vec<f32> {
    samples.iter().map(|&x| x as f32).collect()
}

fn mono(samples: &[f32]) -> Result<Reader, baton_host::files::Error> {
    Reader::from_interleaved(samples, Spec::new(16_000, 1)?)
}

#[test]
fn memory_gets_the_samples_that_the_command_writes() {
    let studio = Studio::new();
    let input = [0.0, 0.3, 0.0, 0.3]
        .map(|peak| talk(16_000, 1.5, peak))
        .concat();
    studio.write_floats("in.wav", 16_000, 1, &input);
    studio.run(
        "baton render in.wav out.wav -e 'highpass 80' --end 5.9 --speed 1.1 --tempo 0.9 --reverse --pad 0.2,0.3 \
         --trim-silence --max-pause 0.4 --fade-in 0.5 --fade-out 1 --normalize -14LUFS",
    );
    let mut options = Options::default();
    (options.end, options.speed, options.tempo) = (Some(Time::Seconds(5.9)), 1.1, 0.9);
    (options.reverse, options.pad) = (true, [0.2, 0.3].map(Time::Seconds));
    (options.trim_silence, options.max_pause) = (true, Some(Time::Seconds(0.4)));
    (options.fade_in, options.fade_out) = (Time::Seconds(0.5), Time::Seconds(1.0));
    options.normalize = Some(Normalize::Loudness {
        lufs: -14.0,
        true_peak_db: -1.0,
    });
    (options.measure, options.jobs) = (true, 1);
    let (rack, spec) = (
        RackFile::parse("highpass 80").unwrap(),
        Spec::new(16_000, 1).unwrap(),
    );
    let (samples, summary) = render_samples(&rack, narrow(&input), spec, &options).unwrap();
    assert!(samples == narrow(&studio.samples("out.wav")));
    assert_near(summary.removed_frames as f64 / 16e3, 2.55, 0.15);
    assert_near(summary.measured.unwrap().output.loudness_lufs, -14.0, 0.05);

    options.tempo = f64::NAN;
    let refused = render_samples(&rack, [0.0], spec, &options);
    assert!(matches!(refused, Err(RenderError::Invalid(_))));
}

#[test]
fn clips_are_joined_in_memory() {
    let clips = vec![vec![0.25, 0.5], vec![-1.0]];
    let job = Job::join(
        clips,
        |clip| mono(clip),
        Time::Frames(0),
        &Options::default(),
    )
    .unwrap();
    let rack = baton_engine::Rack::builder(job.format()).build();
    assert_eq!(job.into_samples(rack).unwrap().0, [0.25, 0.5, -1.0]);
}

#[test]
fn an_album_shares_its_gain() {
    let (studio, rack, mut options) = (Studio::new(), RackFile::default(), Options::default());
    options.normalize = Some(Normalize::Peak(0.0));
    let track = |level, name| (mono(&[level]).unwrap(), studio.path(name));
    render_album(&rack, [track(0.5, "a.wav"), track(0.1, "a.wav")], &options).unwrap_err();
    render_album(
        &rack,
        [track(0.5, "a.wav"), track(0.125, "b.wav")],
        &options,
    )
    .unwrap();
    assert_eq!(
        [studio.samples("a.wav"), studio.samples("b.wav")],
        [[1.0], [0.25]]
    );
}
