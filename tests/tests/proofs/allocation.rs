use baton_conformance::{Check, count_allocations};
use baton_engine::{Error, Outlet, Port, Rack, Source, Stage, State};
use baton_tests::{STEREO, build, check_every_effect};

use crate::for_every_benchmark;

fn rack_of(stage: Stage) -> Rack {
    let mut builder = Rack::builder(STEREO);
    builder.push(stage);
    builder.build()
}

#[test]
fn no_effect_allocates_or_frees_from_its_first_call_on() {
    check_every_effect(Check::Allocation);
}

#[test]
fn no_benchmark_rack_allocates_or_frees() {
    for_every_benchmark(|name, make| assert_eq!(make().check_allocation(), Ok(()), "{name}"));
}

struct Table(Vec<f32>);

impl State for Table {}

#[test]
fn finishing_failing_and_emitting_nan_free_nothing() {
    for ending in ["finish", "error", "nan"] {
        let mut rack = rack_of(Stage::coroutine(
            Table(vec![f32::NAN; 1024]),
            move |mut port: Port<Table>| async move {
                let mut block = port.receive().await;
                match ending {
                    "error" => return Err(Error::new("no")),
                    "nan" => {
                        port.with(|table, _| block.channel_mut(0)[0] = table.0[0])
                            .await
                    }
                    _ => {}
                }
                Ok(block)
            },
        ));
        let (mut output, mut faulted) = ([0.0; 64], false);
        let allocations = count_allocations(|| {
            rack.process_interleaved(&[0.5; 64], &mut output);
            faulted = rack.take_fault().is_some();
            rack.reset();
        });
        assert_eq!((allocations, faulted), (0, ending != "finish"), "{ending}");
    }
}

#[test]
fn a_source_ends_without_freeing() {
    let mut source = Source::new(
        STEREO,
        Table(vec![0.0; 16]),
        |mut outlet: Outlet<Table>| async move {
            let block = outlet.receive().await;
            Ok(outlet.emit(block).await)
        },
    );
    let mut blocks = 0;
    let allocations = count_allocations(|| {
        blocks = (0..3)
            .filter(|_| source.pull(64).unwrap().is_some())
            .count()
    });
    assert_eq!((allocations, blocks), (0, 1));
}

#[test]
fn obeying_a_handle_and_adopting_a_rack_allocate_nothing() {
    let text = "eq: peak 1kHz gain=3dB; reverb; parallel { limiter; delay 10ms }";
    let (mut old, mut new) = (build(text, STEREO), build(text, STEREO));
    old.handle().set("eq", "gain", -3.0).unwrap();
    let pairs: Vec<_> = (0..5).map(|stage| (stage, stage)).collect();
    let (mut output, mut adopted) = ([0.0; 512], 0);
    let allocations = count_allocations(|| {
        old.process_interleaved(&[0.1; 512], &mut output);
        adopted = new.adopt(&mut old, &pairs);
        new.process_interleaved(&[0.1; 512], &mut output);
    });
    assert_eq!((allocations, adopted, new.take_fault()), (0, 5, None));
}
