//! Each effect, and each benchmark rack.

use baton_benches::Callback;
use baton_effects::Options;
use baton_tests::{STEREO, bench_rack, build, for_every_effect};
use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, Throughput, criterion_group, criterion_main};

fn measure(group: &mut BenchmarkGroup<'_, WallTime>, name: String, mut callback: Callback) {
    group.throughput(Throughput::Elements(callback.frames()));
    group.bench_function(name, |bencher| bencher.iter(|| callback.run()));
}

fn effects(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("effect");
    for_every_effect(|effect, suite| {
        let (rack, _) = suite
            .example()
            .build(STEREO.with_block(256), &Options::default())
            .expect("an example builds");
        measure(&mut group, effect.name.into(), Callback::new(rack));
        Ok(())
    });
}

fn racks(criterion: &mut Criterion) {
    for name in ["eq512", "rack512", "strip"] {
        let (text, mut group) = (bench_rack(name), criterion.benchmark_group(name));
        let callback = |channels, block| {
            Callback::new(build(
                &text,
                STEREO.with_channels(channels).with_block(block),
            ))
        };
        for (channels, block) in [1, 2, 8]
            .into_iter()
            .flat_map(|channels| [(channels, 32), (channels, 256)])
        {
            measure(
                &mut group,
                format!("{channels} channels/{block}"),
                callback(channels, block),
            );
        }
        measure(
            &mut group,
            "2 channels/256/silence".into(),
            callback(2, 256).fallen_silent(),
        );
    }
}

criterion_group!(benches, effects, racks);
criterion_main!(benches);
