use std::sync::mpsc::{Sender, channel};

use baton_engine::{
    Automation, Block, Course, Effect, Error, HandleError, Panel, Param, Stage, Waveform,
};

use crate::{affine, rack, run, scaler};

fn scale(value: f64) -> Param {
    Param::new("scale", value, 0.0, 100.0)
}

fn assert_close(got: &[f32], want: impl Fn(f64) -> f64) {
    for (frame, &got) in got.iter().enumerate() {
        assert!(
            (f64::from(got) - want(frame as f64)).abs() < 1e-5,
            "frame {frame}: {got}"
        );
    }
}

/// The 30 ms glide from 0 to 1, at 1,000 frames a second.
fn ease(frame: f64) -> f64 {
    let t = (frame / 30.0).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

#[test]
fn a_handle_glides_every_stage_with_the_label() {
    let mut rack = rack([scaler(scale(1.0)), scaler(scale(1.0))]);
    let mut handle = rack.handle();
    std::thread::spawn(move || handle.set("level", "SCALE", 2.0))
        .join()
        .unwrap()
        .unwrap();
    assert_close(&run(&mut rack, &[1.0; 50]), |frame| {
        (1.0 + ease(frame)).powi(2)
    });
}

#[test]
fn a_handle_says_why_it_refuses() {
    let mut handle = rack([scaler(scale(1.0))]).handle();
    assert_eq!(
        handle.set("other", "scale", 1.0),
        Err(HandleError::UnknownLabel)
    );
    assert_eq!(
        handle.set("level", "other", 1.0),
        Err(HandleError::UnknownParam)
    );
    assert_eq!(
        handle.set("level", "scale", f64::NAN),
        Err(HandleError::OutOfRange {
            min: 0.0,
            max: 100.0
        })
    );
    assert_eq!(
        (0..2000).find_map(|_| handle.bypass("level", true).err()),
        Some(HandleError::Full)
    );
}

#[test]
fn a_new_target_in_mid_glide_makes_no_corner() {
    let mut rack = rack([scaler(scale(1.0))]);
    let mut output = Vec::new();
    for target in [2.0, 3.0, 0.5] {
        rack.set(0, 0, target);
        output.extend(run(&mut rack, &[1.0; 15]));
    }
    assert!(
        output
            .windows(3)
            .all(|three| (three[0] - 2.0 * three[1] + three[2]).abs() < 0.03)
    );
}

#[test]
fn bypass_and_mix_fade_between_wet_and_dry() {
    let mut rack = rack([affine(3.0, 0.0).with_panel(Panel::new("triple").with(Param::mix(50.0)))]);
    assert_eq!(run(&mut rack, &[1.0; 5]), [2.0; 5]);
    rack.bypass(0, true);
    assert_close(&run(&mut rack, &[1.0; 50]), |frame| 2.0 - ease(frame));
    rack.bypass(0, false);
    assert_close(&run(&mut rack, &[1.0; 70]), |frame| {
        1.0 + ease(frame - 30.0)
    });
    rack.set(0, 0, 100.0);
    assert_close(&run(&mut rack, &[1.0; 50]), |frame| 2.0 + ease(frame));
}

#[test]
fn breakpoints_follow_the_inputs_clock_until_overridden() {
    let fade = Automation::Breakpoints([(0.010, 0.0), (0.020, 1.0)].into());
    let mut rack = rack([
        affine(1.0, 0.0).with_latency(5),
        scaler(scale(0.0).automated(fade)),
    ]);
    assert_close(&run(&mut rack, &[1.0; 40]), |frame| {
        ((frame - 15.0) / 10.0).clamp(0.0, 1.0)
    });
    rack.set(1, 0, 0.0);
    assert_close(&run(&mut rack, &[1.0; 40]), |frame| 1.0 - ease(frame));
}

#[test]
fn an_lfo_on_a_logarithmic_parameter_swings_by_ratios() {
    let lfo = Automation::Lfo {
        waveform: Waveform::Sine,
        rate_hz: 20.0,
        low: 1.0,
        high: 4.0,
        phase: 0.0,
    };
    let mut rack = rack([scaler(
        Param::new("scale", 1.0, 0.5, 8.0)
            .logarithmic()
            .automated(lfo),
    )]);
    assert_close(&run(&mut rack, &[1.0; 100]), |frame| {
        2.0 * (std::f64::consts::TAU * frame / 50.0).sin().exp2()
    });
}

#[test]
fn a_new_rack_takes_over_a_stage_in_mid_glide() {
    let (mut old, mut new) = (
        rack([scaler(scale(1.0))]),
        rack([affine(1.0, 0.0), scaler(scale(1.0))]),
    );
    old.set(0, 0, 2.0);
    run(&mut old, &[1.0; 10]);
    assert_eq!(new.adopt(&mut old, &[(0, 0), (1, 0)]), 1);
    assert_close(&run(&mut new, &[1.0; 30]), |frame| 1.0 + ease(frame + 10.0));
}

#[test]
fn automation_waits_for_the_latency_before_its_parameter() {
    let fade = |to| Automation::Breakpoints([(0.010, 0.0), (0.020, to)].into());
    let mix = Panel::new("late").with(Param::mix(0.0).automated(fade(100.0)));
    let late_scale = scaler(scale(0.0).automated(fade(1.0))).with_param_latency(0, 3);
    for (stage, input, start) in [
        (affine(0.0, 1.0).with_panel(mix), 0.0, 22.0),
        (late_scale, 1.0, 18.0),
    ] {
        let mut rack = rack([affine(1.0, 0.0).with_latency(5), stage.with_latency(7)]);
        assert_close(&run(&mut rack, &[input; 40]), |frame| {
            ((frame - start) / 10.0).clamp(0.0, 1.0)
        });
    }
}

/// Follows courses of up to `longest` frames, and reports each one that it takes and each block.
struct Follower {
    longest: usize,
    courses: Sender<(u64, usize, f64)>,
    blocks: Sender<usize>,
}

impl Effect for Follower {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        self.blocks.send(block.frames()).unwrap();
        Ok(())
    }

    fn follow(&mut self, _: usize, course: &Course<'_>) -> bool {
        let (frames, last) = (course.frames(), course.at((course.frames() - 1) as f64));
        frames <= self.longest && self.courses.send((course.start(), frames, last)).is_ok()
    }
}

/// What a [`Follower`] reports of a ramp that steps at frame 100, fed in calls of `call` frames.
fn followed(longest: usize, call: usize) -> (Vec<(u64, usize, f64)>, Vec<usize>) {
    let ((courses, taken), (blocks, lengths)) = (channel(), channel());
    let ramp = [(0.0, 0.0), (0.1, 100.0), (0.1, 0.0), (0.125, 25.0)];
    let param = scale(0.0).automated(Automation::Breakpoints(ramp.into()));
    let follower = Follower {
        longest,
        courses,
        blocks,
    };
    let mut rack = rack([Stage::effect(follower).with_panel(Panel::new("it").with(param))]);
    for piece in [0.0; 140].chunks(call) {
        run(&mut rack, piece);
    }
    let rounded = |(start, frames, last): (_, _, f64)| (start, frames, last.round());
    (
        taken.try_iter().map(rounded).collect(),
        lengths.try_iter().collect(),
    )
}

#[test]
fn courses_end_at_corners_whatever_the_blocks() {
    for call in [1, 7, 140] {
        let courses = [(0, 100, 99.0), (100, 25, 24.0), (125, 1, 25.0)];
        assert_eq!(followed(1024, call).0, courses);
    }
}

#[test]
fn a_refused_course_gives_way_to_shorter_ones() {
    let courses = followed(40, 140).0;
    assert_eq!(
        courses[..4],
        [(0, 32, 31.0), (32, 32, 63.0), (64, 32, 95.0), (96, 1, 96.0)]
    );
    assert_eq!(courses, followed(40, 3).0);
}

#[test]
fn an_effect_that_follows_nothing_runs_a_frame_at_a_time() {
    let blocks = followed(0, 140).1;
    assert_eq!(blocks[..125], [1; 125]);
    assert!(blocks[125] > 1);
}
