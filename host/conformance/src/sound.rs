//! The checks that listen to a case.

use baton_effects::{Options, SimdLevel, Value};
use baton_engine::{Format, Rack};

use crate::case::{Case, Origin};
use crate::failure::{Verdict, require};
use crate::signal::{Audio, error_db, music, peak, run_in_pieces};

/// −96 dBFS.
const AUDIBLE: f32 = 1.6e-5;

/// A rack with room for its parameters to move.
fn live(case: &Case, format: Format) -> Verdict<Rack> {
    let mut options = Options::default();
    options.live = true;
    case.build(format, &options)
}

fn run(rack: &mut Rack, input: &Audio) -> Verdict<Audio> {
    run_in_pieces(rack, input, &[usize::MAX]).map_err(|fault| fault.to_string())
}

/// Whether it sounds without any input, so that silence shows nothing of it.
fn has_own_audio(rack: &Rack) -> bool {
    rack.least_frames() > 0 || rack.plays_on()
}

/// How long a stage that spills rings on in bypass.
const SPILL_SECONDS: usize = 30;

fn is_usual(format: Format) -> bool {
    (format.rate, format.channels) == (48_000, 2)
}

/// Half a second of stereo at 48 kHz, and only a few blocks of any other format.
fn input(format: Format) -> Audio {
    let frames = if is_usual(format) { 24_001 } else { 3000 };
    music(format.channels, frames)
}

fn silence(format: Format, frames: usize) -> Audio {
    vec![vec![0.0; frames]; format.channels]
}

fn agree(got: &Audio, want: &Audio, limit_db: f64, what: &str) -> Verdict {
    let error = error_db(got, want);
    require(error < limit_db, || {
        format!("{what}, it is off by {error:.1} dB")
    })
}

/// Starts each live parameter of the effect on a glide, and gives where they end.
fn nudge(rack: &mut Rack, stage: usize) -> Vec<(&'static str, Value)> {
    let params = rack.panels()[stage].params.clone().into_iter().enumerate();
    let nudged = params.map(|(index, param)| {
        let value = (0.8 * param.value + 0.1).clamp(param.min, param.max);
        rack.set(stage, index, value);
        (param.name, value.into())
    });
    nudged.collect()
}

pub(crate) fn audible(case: &Case, format: Format) -> Verdict {
    let mut rack = case.build(format, &Options::default())?;
    let output = run(&mut rack, &input(format))?;
    let is_silent = is_usual(format) && peak(&output.concat()) == 0.0;
    require(!is_silent, || "it is silent".into())
}

pub(crate) fn block_size(case: &Case, format: Format) -> Verdict {
    let input = input(format);
    let render = |block, pieces: &[usize]| {
        let mut rack = live(case, format.with_block(block))?;
        let feed = |rack: &mut _| run_in_pieces(rack, &input, pieces).map_err(|it| it.to_string());
        let at_rest = feed(&mut rack)?;
        nudge(&mut rack, case.stage);
        Verdict::Ok([at_rest, feed(&mut rack)?].concat())
    };
    let want = render(4096, &[4096])?;
    [1, 32, 257].into_iter().try_for_each(|block| {
        let got = render(block, &[1000, 0, 3, 279])?;
        agree(&got, &want, -120.0, &format!("in blocks of {block}"))
    })
}

pub(crate) fn simd(case: &Case, format: Format) -> Verdict {
    let input = input(format);
    let render = |level| {
        let mut options = Options::default();
        options.simd = level;
        run(&mut case.build(format, &options)?, &input)
    };
    let want = render(SimdLevel::best())?;
    SimdLevel::available().into_iter().try_for_each(|level| {
        agree(
            &render(level)?,
            &want,
            -110.0,
            &format!("with {}", level.name()),
        )
    })
}

pub(crate) fn reset(case: &Case, format: Format) -> Verdict {
    let (input, mut rack) = (input(format), live(case, format)?);
    let first = run(&mut rack, &input)?;
    rack.reset();
    require(run(&mut rack, &input)? == first, || {
        "it gives other samples after a reset".into()
    })
}

pub(crate) fn live_change(case: &Case, format: Format) -> Verdict {
    let (input, mut changed) = (input(format), live(case, format)?);
    let rebuilt = case.with(Origin::Mode, &nudge(&mut changed, case.stage))?;
    run(&mut changed, &input)?;
    changed.reset();
    let want = run(&mut live(&rebuilt, format)?, &input)?;
    agree(&run(&mut changed, &input)?, &want, -120.0, "after a change")
}

/// Glides to corners of the live parameters' ranges, and starts at others.
pub(crate) fn corners(case: &Case, format: Format) -> Verdict {
    let mut rack = case.build(format, &Options::default())?;
    let params = rack.panels()[case.stage].params.clone();
    let frames = if format.channels > 6 { 300 } else { 2500 };
    let input = music(format.channels, frames);
    for corner in 0..1_u64 << params.len().min(6) {
        for (index, param) in params.iter().enumerate() {
            let is_high = (corner * 37) >> (index % 11) & 1 == 1;
            rack.set(
                case.stage,
                index,
                if is_high { param.max } else { param.min },
            );
        }
        if corner % 2 == 1 {
            rack.reset();
        }
        run(&mut rack, &input).map_err(|fault| format!("at corner {corner}, {fault}"))?;
    }
    Ok(())
}

pub(crate) fn latency(case: &Case, format: Format) -> Verdict {
    // Late enough for whatever fades in to have done so.
    let (start, mut rack) = (format.rate as usize / 10, live(case, format)?);
    let (latency, gap) = (
        rack.latency(),
        rack.tail().map_or(0, |tail| tail.gap as usize),
    );
    let mut input = silence(format, 2 * start + latency + gap);
    input[0][start] = 0.5;
    let output = run(&mut rack, &input)?;
    let level = |frame: &usize| output.iter().map(|it| it[start + frame].abs()).sum::<f32>();
    let frames = 0..start + latency + gap;
    let Some(first) = frames.clone().find(|frame| level(frame) > 0.0) else {
        return Ok(());
    };
    require(first <= latency + gap, || {
        format!(
            "it answers after {first} frames, but declares a latency of {latency} and a gap of {gap}"
        )
    })?;
    // A spectral effect smears an impulse both ways, and rounding alone decides where that peaks.
    let energy = |from| (from..frames.end).map(|frame| f64::from(level(&frame)).powi(2));
    require(
        energy(latency).sum::<f64>() >= 0.1 * energy(0).sum::<f64>(),
        || format!("its answer is mostly over before its declared latency of {latency} frames"),
    )
}

pub(crate) fn tail(case: &Case, format: Format) -> Verdict {
    let (second, mut rack) = (format.rate as usize, live(case, format)?);
    run(&mut rack, &music(format.channels, 4800))?;
    // A filter rings briefly, but declares no tail so that a file keeps its length.
    let (gap, length) = match rack.tail().map(|tail| (tail.gap, tail.length)) {
        _ if has_own_audio(&rack) => return Ok(()),
        None => (second, second),
        Some((gap, Some(length))) => (gap as usize, length as usize),
        Some((_, None)) => return Ok(()),
    };
    // The length is an estimate, to which any filter in the example adds a little.
    let (latency, length) = (rack.latency(), length + second / 100);
    let output = run(&mut rack, &silence(format, latency + length + second))?;
    let is_loud = |frame: &usize| output.iter().any(|it| it[latency + frame].abs() > AUDIBLE);
    let loud: Vec<usize> = (0..length + second).filter(is_loud).collect();
    let last = loud.last().copied().unwrap_or(0);
    require(last <= length, || {
        format!("it sounds for {last} frames, past {length}")
    })?;
    require(
        loud.windows(2).all(|pair| pair[1] - pair[0] <= gap + 1),
        || format!("it sounds again after a silence of more than {gap} frames"),
    )
}

pub(crate) fn bypass(case: &Case, format: Format) -> Verdict {
    let mut rack = live(case, format)?;
    let (stages, latency, second) = (rack.panels().len(), rack.latency(), format.rate as usize);
    let input = music(format.channels, latency + second / 5);
    run(&mut rack, &input)?;
    (0..stages).for_each(|stage| rack.bypass(stage, true));
    (0..4).try_for_each(|_| run(&mut rack, &input).map(drop))?;
    let item = &case.description.items()[case.stage];
    if (item.effect().find_param("spill"))
        .is_some_and(|at| item.values()[at] == Value::Choice("on"))
    {
        run(&mut rack, &silence(format, SPILL_SECONDS * second))?;
    }
    let dry = run(&mut rack, &input)?[0][latency..].to_vec();
    agree(
        &vec![dry],
        &vec![input[0][..second / 5].to_vec()],
        -100.0,
        "bypassed",
    )?;
    run(&mut rack, &silence(format, latency + 1))?;
    (0..stages).for_each(|stage| rack.bypass(stage, false));
    let stale = peak(&run(&mut rack, &silence(format, second))?.concat());
    require(stale < 1e-5 || has_own_audio(&rack), || {
        format!("it wakes with stale audio at {stale}")
    })
}
