//! The filters of `eq512.rack` in baton and in FunDSP, both with f64 state.

use baton_benches::Callback;
use baton_effects::Value;
use baton_host::language::RackFile;
use baton_tests::{STEREO, bench_rack, build, error_db, music, run};
use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use fundsp::prelude64::{AudioUnit, BufferVec, Net, bell_hz, db_amp};

/// FunDSP's largest block.
const BLOCK: usize = 64;

fn same_chain(text: &str) -> Net {
    let mut net = Net::new(2, 2);
    for item in RackFile::parse(text).expect("a rack").description().items() {
        let [
            Value::Number(freq),
            Value::Number(gain),
            Value::Number(q),
            ..,
        ] = *item.values()
        else {
            panic!("not a peak")
        };
        let bell = || bell_hz(freq as f32, q as f32, db_amp(gain) as f32);
        net.chain(Box::new(bell() | bell()));
    }
    net.set_sample_rate(48_000.0);
    net.allocate();
    net
}

fn eq512(criterion: &mut Criterion) {
    let (text, audio) = (bench_rack("eq512"), music(2, BLOCK));
    let (mut net, mut rack) = (same_chain(&text), build(&text, STEREO.with_block(BLOCK)));
    let (mut input, mut output) = (BufferVec::new(2), BufferVec::new(2));
    (0..2).for_each(|channel| {
        input
            .channel_f32_mut(channel)
            .copy_from_slice(&audio[channel])
    });
    net.process(BLOCK, &input.buffer_ref(), &mut output.buffer_mut());
    let theirs = (0..2)
        .map(|channel| output.channel_f32(channel).to_vec())
        .collect();
    assert!(
        error_db(&theirs, &run(&mut rack, &audio)) < -80.0,
        "the two chains differ"
    );

    let mut group = criterion.benchmark_group("eq512 at 64 frames");
    group.throughput(Throughput::Elements(BLOCK as u64));
    group.bench_function("FunDSP", |bencher| {
        bencher.iter(|| net.process(BLOCK, &input.buffer_ref(), &mut output.buffer_mut()))
    });
    let mut callback = Callback::new(rack);
    group.bench_function("baton", |bencher| bencher.iter(|| callback.run()));
}

criterion_group!(benches, eq512);
criterion_main!(benches);
