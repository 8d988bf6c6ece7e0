use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use baton_engine::{Block, Cause, Effect, Error, Panel, Port, Rack, Stage};

use crate::{MONO, affine, rack, run};

type Failure = fn(&mut Block) -> Result<(), Error>;

/// Doubles its input, fails on its second block, and counts its drops.
struct Fragile {
    fail: Failure,
    drops: Arc<AtomicUsize>,
}

impl Effect for Fragile {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        block
            .channels_mut()
            .flatten()
            .for_each(|sample| *sample *= 2.0);
        if block.position() == 8 {
            (self.fail)(block)
        } else {
            Ok(())
        }
    }
}

impl Drop for Fragile {
    fn drop(&mut self) {
        self.drops.fetch_add(1, Ordering::Relaxed);
    }
}

fn fragile(fail: Failure, drops: &Arc<AtomicUsize>) -> Stage {
    Stage::effect(Fragile {
        fail,
        drops: drops.clone(),
    })
    .with_panel(Panel::new("fragile").labelled("culprit"))
}

fn emit(block: &mut Block, frame: usize, value: f32) -> Result<(), Error> {
    block.channel_mut(0)[frame] = value;
    Ok(())
}

#[test]
fn a_failing_stage_falls_silent_is_named_once_and_is_dropped_once() {
    let failures: [(Failure, Cause); 4] = [
        (
            |_| panic!("boom {}", std::hint::black_box(1)),
            Cause::Panic("boom 1".into()),
        ),
        (|_| Err(Error::new("no")), Cause::Error(Error::new("no"))),
        (|block| emit(block, 7, f32::NAN), Cause::NonFinite),
        (|block| emit(block, 0, f32::NEG_INFINITY), Cause::NonFinite),
    ];
    for (fail, cause) in failures {
        let drops = Arc::default();
        let mut rack = rack([
            fragile(|_| Ok(()), &drops),
            fragile(fail, &drops),
            affine(1.0, 0.5),
        ]);
        assert_eq!(
            run(&mut rack, &[1.0; 24]),
            [[4.5; 8], [0.5; 8], [0.5; 8]].concat()
        );
        let fault = rack.take_fault().unwrap();
        assert_eq!(
            (fault.stage, &*fault.name, fault.cause),
            (1, "culprit", cause)
        );
        assert_eq!(rack.take_fault(), None);
        rack.reset();
        assert_eq!(run(&mut rack, &[1.0; 8]), [4.5; 8]);
        assert_eq!(drops.load(Ordering::Relaxed), 0);
        drop(rack);
        assert_eq!(drops.load(Ordering::Relaxed), 2);
    }
}

#[test]
fn bypass_on_fault_is_there_for_the_asking() {
    let mut builder = Rack::builder(MONO);
    builder.bypass_on_fault(true);
    builder.push(fragile(|_| Err(Error::new("no")), &Arc::default()));
    assert_eq!(
        run(&mut builder.build(), &[1.0; 24]),
        [[2.0; 8], [1.0; 8], [1.0; 8]].concat()
    );
}

#[test]
fn non_finite_input_is_zeroed_and_counted_wherever_it_is() {
    for frame in 0..37 {
        let mut builder = Rack::builder(MONO.with_block(64));
        builder.push(affine(1.0, 1.0));
        let (mut rack, mut input) = (builder.build(), [0.0; 37]);
        input[frame] = if frame % 2 == 0 {
            f32::NAN
        } else {
            f32::INFINITY
        };
        assert_eq!(run(&mut rack, &input), [1.0; 37]);
        assert_eq!((rack.non_finite_inputs(), rack.take_fault()), (1, None));
    }
}

#[test]
fn breaking_the_rules_of_the_hand_off_is_a_fault() {
    for rule in ["foreign await", "no such branch", "wrong length", "leak"] {
        let breaker = Stage::coroutine((), move |mut port: Port| async move {
            let mut block = port.receive().await;
            match rule {
                "foreign await" => std::future::pending().await,
                "no such branch" => block = port.branch(0, block).await,
                "wrong length" => block.set_span(0, 1),
                _ => {
                    std::thread::spawn(move || std::mem::forget(block))
                        .join()
                        .unwrap();
                    return Err(Error::new("lost it"));
                }
            }
            Ok(port.pass(block).await)
        });
        let mut rack = rack([breaker, affine(1.0, 0.5)]);
        assert_eq!(
            run(&mut rack, &[1.0; 20]),
            [if rule == "leak" { 0.0 } else { 0.5 }; 20],
            "{rule}"
        );
        assert!(
            matches!(rack.take_fault().unwrap().cause, Cause::Error(_)),
            "{rule}"
        );
    }
}

#[test]
fn a_panic_in_a_glide_leaves_the_block_whole_for_the_next_stage() {
    let panel = Panel::new("fragile").with(baton_engine::Param::new("x", 0.0, 0.0, 1.0));
    let mut rack = rack([
        fragile(|_| panic!("boom"), &Arc::default()).with_panel(panel),
        affine(1.0, 0.5),
    ]);
    run(&mut rack, &[1.0; 3]);
    rack.set(0, 0, 1.0);
    assert_eq!(run(&mut rack, &[1.0; 16]), [0.5; 16]);
}

#[test]
fn stale_samples_beyond_the_last_frame_are_no_fault() {
    struct Litter;

    impl Effect for Litter {
        fn process(&mut self, block: &mut Block) -> Result<(), Error> {
            let (position, frames) = (block.position(), block.frames());
            block.set_span(position, 8);
            block.channel_mut(0)[frames..].fill(f32::NAN);
            block.set_span(position, frames);
            Ok(())
        }
    }

    let mut rack = rack([Stage::effect(Litter), affine(2.0, 0.0)]);
    assert_eq!(run(&mut rack, &[1.0; 11]), [2.0; 11]);
    assert_eq!((rack.non_finite_inputs(), rack.take_fault()), (0, None));
}

#[test]
fn a_panic_while_adopting_silences_that_stage_alone() {
    struct Clumsy;

    impl Effect for Clumsy {
        fn process(&mut self, _: &mut Block) -> Result<(), Error> {
            Ok(())
        }

        fn adopt(&mut self, _: usize, _: &mut dyn Effect, _: usize) -> bool {
            panic!("dropped it")
        }
    }

    let fused = || Stage::fused(Clumsy, vec![Panel::new("member")]);
    for clumsy in [|| Stage::effect(Clumsy), fused] {
        let [mut old, mut new] = [0.5, 0.25].map(|offset| rack([clumsy(), affine(1.0, offset)]));
        assert_eq!(new.take_fault(), None);
        assert_eq!(new.adopt(&mut old, &[(0, 0), (1, 1)]), 1);
        assert_eq!(run(&mut new, &[1.0; 8]), [0.5; 8]);
        let fault = new.take_fault().unwrap();
        assert_eq!(
            (fault.stage, fault.cause),
            (0, Cause::Panic("dropped it".into()))
        );
    }
}
