use std::convert::Infallible;
use std::hint::black_box;

use baton_engine::{Block, Effect, Error, FixedDelay, Outlet, Port, Rack, Source, Stage};

use crate::{MONO, affine, rack, run};

#[test]
fn stages_run_in_order_on_buffers_of_any_length() {
    let mut rack = rack([affine(2.0, 0.0), affine(1.0, 1.0), affine(3.0, 0.0)]);
    for frames in [0, 1, 7, 8, 9, 100] {
        let input: Vec<f32> = (0..frames).map(|frame| frame as f32).collect();
        assert_eq!(
            run(&mut rack, &input),
            input.iter().map(|x| 6.0 * x + 3.0).collect::<Vec<_>>()
        );
    }
    assert_eq!(rack.position(), 125);
}

#[test]
fn an_empty_rack_keeps_every_bit() {
    let input = [-0.0, 1e-42, f32::MAX, 0.1];
    assert_eq!(
        run(&mut rack([]), &input)
            .iter()
            .map(|x| x.to_bits())
            .collect::<Vec<_>>(),
        input.map(f32::to_bits)
    );
}

#[test]
fn a_container_names_which_branch_runs_next() {
    let mut builder = Rack::builder(MONO);
    builder.open();
    for stage in [Some(affine(2.0, 0.0)), None, Some(affine(1.0, 1.0))] {
        builder.branch(MONO);
        stage.map(|stage| builder.push(stage));
    }
    let order = Stage::coroutine((), |mut port: Port| async move {
        let mut block = port.receive().await;
        loop {
            for branch in [2, 0, 1, 0] {
                block = port.branch(branch, block).await;
            }
            block = port.pass(block).await;
        }
    });
    builder.close(|_| Ok::<_, Infallible>(order)).unwrap();
    builder.push(affine(1.0, 0.5));
    assert_eq!(run(&mut builder.build(), &[1.0; 20]), [8.5; 20]);
}

#[test]
fn a_finished_stage_is_skipped_but_keeps_its_latency() {
    let once = Stage::coroutine((), |mut port: Port| async move {
        let mut block = port.receive().await;
        block.silence();
        Ok(block)
    });
    let input: Vec<f32> = (0..40).map(|frame| frame as f32).collect();
    let mut rack = rack([once.with_latency(3)]);
    assert_eq!(run(&mut rack, &input), [&[0.0; 8], &input[5..37]].concat());
    assert_eq!(rack.take_fault(), None);
}

#[test]
fn a_fixed_delay_is_exact_for_any_cut() {
    for delay in [0, 1, 5, 8, 30] {
        let (mut line, mut block, mut now) =
            (FixedDelay::new(MONO, delay), Block::new(MONO), 0usize);
        for frames in [8, 1, 3, 8, 7].repeat(8) {
            block.set_span(now as u64, frames);
            block
                .channel_mut(0)
                .iter_mut()
                .zip(now + 1..)
                .for_each(|(sample, count)| *sample = count as f32);
            line.push(&block);
            assert!(
                line.channel(0)
                    .iter()
                    .zip(now + 1..)
                    .all(|(&sample, count)| sample == count.saturating_sub(delay) as f32)
            );
            now += frames;
        }
    }
}

#[test]
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
fn denormals_are_flushed_inside_and_not_outside() {
    struct Shrink;
    impl Effect for Shrink {
        fn process(&mut self, block: &mut Block) -> Result<(), Error> {
            block.channel_mut(0)[0] *= black_box(1e-20);
            Ok(())
        }
    }
    assert_eq!(run(&mut rack([Stage::effect(Shrink)]), &[1e-20]), [0.0]);
    assert!(black_box(1e-20f32) * black_box(1e-20) > 0.0);
}

#[test]
fn a_source_can_end_on_a_short_block_or_an_error() {
    let mut source = Source::new(MONO, (), |mut outlet: Outlet| async move {
        let mut block = outlet.receive().await;
        block = outlet.emit(block).await;
        block.set_span(block.position(), 3);
        outlet.emit(block).await;
        Err(Error::new("dry"))
    });
    let mut pull = || {
        source
            .pull(100)
            .map(|block| block.map(|block| (block.position(), block.frames())))
    };
    assert_eq!((pull(), pull()), (Ok(Some((0, 8))), Ok(Some((8, 3)))));
    assert_eq!(
        (pull().unwrap_err().to_string(), pull()),
        ("failed: dry".into(), Ok(None))
    );
}

#[test]
fn a_long_rack_is_built_on_one_thread_and_run_and_dropped_on_a_small_one() {
    let mut long = rack((0..20_000).map(|_| affine(1.0, 1.0)));
    let thread = std::thread::Builder::new()
        .stack_size(64 << 10)
        .spawn(move || run(&mut long, &[0.0]));
    assert_eq!(thread.unwrap().join().unwrap(), [20_000.0]);
}
