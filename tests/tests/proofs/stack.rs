use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use baton_conformance::ProbedStack;
use baton_effects::SimdLevel;
use baton_engine::Rack;
use baton_host::probe::{Design, Rival, mixed_rack};
use baton_tests::{STEREO, bench_rack, build, build_with, for_every_effect, music, options};

use crate::for_every_benchmark;

const BUDGET: usize = 4096;
const ROOMY: usize = 8 << 20;

fn depth_on(bytes: usize, work: impl FnOnce()) -> usize {
    let mut stack = ProbedStack::new(bytes).unwrap();
    stack.run_undisturbed(work);
    stack.depth().unwrap()
}

fn depth_of(mut rack: Rack) -> usize {
    let (input, mut output) = (music(2, 64), vec![vec![0.0; 64]; 2]);
    let depth = depth_on(BUDGET, || rack.process(&input, &mut output));
    assert_eq!(rack.take_fault(), None);
    depth
}

#[test]
fn every_effect_runs_in_4096_bytes_and_gives_the_same_samples() {
    for_every_effect(|effect, suite| {
        println!("{:5} bytes: {}", suite.stack_bytes()?.unwrap(), effect.name);
        Ok(())
    });
}

#[test]
fn every_benchmark_rack_runs_in_4096_bytes_and_gives_the_same_samples() {
    for_every_benchmark(|name, make| {
        let depth = make().check_stack(Some(make())).expect(name);
        println!("{:5} bytes: {name}", depth.unwrap());
    });
}

#[test]
fn unfused_rack512_is_512_coroutines() {
    assert_eq!(
        build_with(
            &bench_rack("rack512"),
            STEREO,
            &options(SimdLevel::best(), false)
        )
        .coroutines(),
        512
    );
}

#[test]
fn depth_is_the_same_for_512_and_100_000_stages() {
    for level in SimdLevel::available() {
        let depth = |stages| {
            depth_of(build_with(
                &mixed_rack(stages),
                STEREO,
                &options(level, false),
            ))
        };
        assert_eq!(depth(512), depth(100_000), "{level:?}");
    }
}

#[test]
fn nesting_1000_deep_takes_no_more_stack_than_nesting_once() {
    for container in [
        "chain mix=50%",
        "parallel",
        "feedback time=1ms amount=0%",
        "channels 2,1",
    ] {
        let nested = |depth| {
            format!(
                "{} peak 1kHz {}",
                format!("{container} {{ ").repeat(depth),
                "}".repeat(depth)
            )
        };
        assert_eq!(
            depth_of(build(&nested(1), STEREO)),
            depth_of(build(&nested(1000), STEREO)),
            "{container}"
        );
    }
}

fn nested_resume_depth(stages: usize, stack_bytes: usize) -> usize {
    let format = STEREO.with_block(64);
    let effects = build_with(
        &mixed_rack(stages),
        format,
        &options(SimdLevel::best(), false),
    )
    .into_effects();
    let mut chain = Rival::new(Design::NestedResume, format, effects);
    depth_on(stack_bytes, || {
        chain.process(usize::MAX, |_| {}, |_| {}).unwrap()
    })
}

#[test]
fn a_nested_resume_chain_fails_the_same_measurement() {
    let depth = nested_resume_depth(512, ROOMY);
    assert!(depth > BUDGET && nested_resume_depth(1024, ROOMY) > depth + BUDGET);
}

#[test]
fn the_guard_page_kills_a_nested_resume_chain() {
    const CHILD: &str = "BATON_TEST_OVERFLOW";
    if std::env::var_os(CHILD).is_some() {
        nested_resume_depth(512, BUDGET);
        return;
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    child
        .arg("the_guard_page_kills")
        .env(CHILD, "1")
        .current_dir(std::env::temp_dir());
    // SIGSEGV, or SIGBUS on macOS.
    assert!(matches!(
        child.output().unwrap().status.signal(),
        Some(10 | 11)
    ));
}
