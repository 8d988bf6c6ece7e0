//! Convolution with a recorded impulse response.

use std::borrow::Cow;

use baton_engine::{Stage, Tail};
use realfft::RealFftPlanner;

use crate::dsp::convolver::{self, Path};
use crate::spec::{Category, Clip, EffectSpec, ParamSpec, Problem, Setup, params};

pub(crate) static CONVOLVE: EffectSpec = EffectSpec::new(
    "convolve",
    Category::Space,
    "Applies an impulse response: a room, a cabinet or a correction filter",
    build,
)
.with_details(
    "It adds no latency, and normalises only if asked, by one gain for all channels. A response at \
     another rate is resampled, keeping its level. A mono response serves every channel, and one \
     with the audio's channel count serves each in turn. A stereo one makes mono input stereo, and \
     alternates over more channels. On mono or stereo input, four channels are true stereo: left \
     to left, left to right, right to left, right to right. The file may also be bare \
     coefficients, or have `$rate` in its name to stand for a file for each rate.",
)
.with_example("convolve file=room.wav mix=30%")
.with_params(PARAMS);

params! {
    const PARAMS;
    ParamSpec::response("file", "the impulse response"),
    ParamSpec::mix(100.0),
    ParamSpec::choice("assign", "`cycle` deals the response's channels out in turn, whatever their number", &["auto", "cycle"]),
    ParamSpec::choice("normalize", "`on` keeps the level of pink noise; `peak` lets no frequency gain", &["off", "on", "peak"]),
    ParamSpec::count("channel", "the file's channels to use, if not all", 1, 64).list().optional(),
    ParamSpec::hz("rate", "the rate of bare coefficients", 8e3, 768e3).optional(),
    ParamSpec::SPILL,
}

/// The response that the values pick, at its own rate.
fn response<'a>(setup: &mut Setup<'a>) -> Result<Cow<'a, Clip>, Problem> {
    let ours = setup.format().rate;
    let clip = setup
        .clip("file")
        .expect("the file is required")
        .nearest(ours);
    let rate = match (clip.rate(), setup.optional_number("rate")) {
        (Clip::NO_RATE, Some(given)) => given.round() as u32,
        (Clip::NO_RATE, None) => {
            let message = format!(
                "these coefficients state no rate, and are taken for {ours} Hz; give theirs with `rate=`"
            );
            setup.warn("file", message);
            ours
        }
        (own, Some(given)) if given.round() as u32 != own => {
            let message = format!("this file says that it is for {own} Hz; leave `rate` out");
            return Err(Problem::with_param("rate", message));
        }
        (own, _) => own,
    };
    let pick = |&number: &f64| {
        clip.channels()
            .get(number as usize - 1)
            .cloned()
            .ok_or_else(|| {
                let count = clip.channels().len();
                Problem::with_param(
                    "channel",
                    format!("there is no channel {number}: the file has {count}"),
                )
            })
    };
    Ok(match setup.list("channel") {
        [] if rate == clip.rate() => Cow::Borrowed(clip),
        [] => Cow::Owned(Clip::new(rate, clip.channels().into())),
        picked => {
            setup.check_room(picked.len() * clip.frames() * size_of::<f32>())?;
            Cow::Owned(Clip::new(
                rate,
                picked.iter().map(pick).collect::<Result<_, _>>()?,
            ))
        }
    })
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    let clip = response(setup)?;
    if clip.frames() == 0 {
        return Err(Problem::with_param(
            "file",
            "the impulse response has no samples",
        ));
    }
    let (inputs, responses) = (setup.format().channels, clip.channels().len());
    let path = |input, response, output| Path {
        input,
        response,
        output,
    };
    let cycles = setup.choice("assign") == "cycle";
    let paths: Vec<Path> = match (inputs, responses) {
        (1 | 2, 4) if !cycles => (0..4)
            .map(|response| path(response / 2 % inputs, response, response % 2))
            .collect(),
        (1, 2) if !cycles => (0..2).map(|side| path(0, side, side)).collect(),
        _ if cycles || responses <= 2 || responses == inputs => (0..inputs)
            .map(|channel| path(channel, channel % responses, channel))
            .collect(),
        _ => {
            let message = format!(
                "a response of {responses} channels does not suit audio of {inputs}; use one of 1, 2 or {inputs}"
            );
            return Err(Problem::with_param("file", message));
        }
    };
    let ratio = setup.rate() / f64::from(clip.rate());
    // The spectra take four times this, and resampling must not start if they cannot fit.
    setup.check_room((clip.frames() as f64 * ratio) as usize * responses * 4 * size_of::<f32>())?;
    let clip = clip.resampled(setup.format().rate)?;
    let gain = match setup.choice("normalize") {
        // More samples of the same height would add up to more.
        "off" => ratio.recip(),
        word => level(setup, &clip, &paths, word == "peak")?.recip(),
    };
    let stage = convolver::stage(
        setup.resources,
        clip.channels(),
        gain as f32,
        paths,
        setup.is_offline,
    )?;
    let length = clip.frames() as u64 - 1;
    Ok(stage
        .with_spill(setup.choice("spill") == "on")
        .with_tail(Some(Tail::finite(length, length))))
}

/// The gain of the loudest output, at its highest or for pink noise within hearing.
fn level(setup: &Setup<'_>, clip: &Clip, paths: &[Path], at_peak: bool) -> Result<f64, Problem> {
    // Twice the length, so that little of a peak hides between bins.
    let size = (2 * clip.frames())
        .max(clip.rate() as usize)
        .next_power_of_two();
    setup.check_room(size * 4 * size_of::<f64>())?;
    let fft = RealFftPlanner::<f64>::new().plan_fft_forward(size);
    let (mut spectrum, mut loudest) = (fft.make_output_vec(), 0.0f64);
    let hz = |bin: usize| bin as f64 * setup.rate() / size as f64;
    for output in 0..=paths.iter().map(|path| path.output).max().unwrap_or(0) {
        // The inputs are taken to be alike, as they are for sound in the centre.
        let mut response = fft.make_input_vec();
        for path in paths.iter().filter(|path| path.output == output) {
            let taps = response.iter_mut().zip(&clip.channels()[path.response]);
            taps.for_each(|(sum, &tap)| *sum += f64::from(tap));
        }
        fft.process(&mut response, &mut spectrum)
            .expect("the lengths are the plan's");
        let powers = spectrum.iter().map(|bin| bin.norm_sqr());
        let power = if at_peak {
            powers.fold(0.0, f64::max)
        } else {
            let heard = (0..)
                .map(hz)
                .zip(powers)
                .filter(|(hz, _)| (20.0..20_000.0).contains(hz));
            let [sum, pink] = heard.fold([0.0; 2], |[sum, pink], (hz, power)| {
                [sum + power / hz, pink + 1.0 / hz]
            });
            sum / pink
        };
        loudest = loudest.max(power.sqrt());
    }
    if loudest < 1e-6 {
        let message = "the impulse response is silent, so it cannot be normalised";
        return Err(Problem::with_param("file", message));
    }
    Ok(loudest)
}
