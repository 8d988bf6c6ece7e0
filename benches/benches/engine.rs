//! The cost of a hop, and how costs grow with a rack's length.

use std::hint::black_box;

use baton_benches::Callback;
use baton_engine::{Format, Rack, Stage};
use baton_host::probe::{Design, Idle, Rival, mixed_rack};
use baton_tests::{STEREO, build};
use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};

fn hop(criterion: &mut Criterion) {
    const STAGES: u64 = 64;
    const FORMAT: Format = Format::new(48_000, 1).with_block(1);
    let rack = || {
        let mut builder = Rack::builder(FORMAT);
        (0..STAGES).for_each(|_| _ = builder.push(Stage::effect(Idle)));
        builder.build()
    };
    let mut group = criterion.benchmark_group("hop");
    group.throughput(Throughput::Elements(STAGES));
    let mut baton = rack();
    group.bench_function("SymmetricTransfer", |bencher| {
        bencher.iter(|| baton.process_with(1, |_, _| {}, |_, _| {}))
    });
    for design in [
        Design::PlainLoop,
        Design::NestedResume,
        Design::CentralQueue,
    ] {
        let mut rival = Rival::new(design, FORMAT, rack().into_effects());
        group.bench_function(format!("{design:?}"), |bencher| {
            bencher.iter(|| rival.process(usize::MAX, |_| {}, |_| {}))
        });
    }
}

fn scaling(criterion: &mut Criterion) {
    let format = STEREO.with_block(256);
    let mut group = criterion.benchmark_group("scaling");
    group.sample_size(10);
    for stages in [64, 256, 640, 4096, 6400, 65_536] {
        let text = mixed_rack(stages);
        group.throughput(Throughput::Elements(stages as u64));
        group.bench_function(BenchmarkId::new("parse and build", stages), |bencher| {
            bencher.iter(|| build(black_box(&text), format))
        });
        let mut callback = None;
        group.bench_function(BenchmarkId::new("run", stages), |bencher| {
            let callback = callback.get_or_insert_with(|| Callback::new(build(&text, format)));
            bencher.iter(|| callback.run());
        });
    }
}

criterion_group!(benches, hop, scaling);
criterion_main!(benches);
