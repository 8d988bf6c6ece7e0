//! What every effect in the catalog owes, checked on its own example.

use baton_effects::{Description, Options, SimdLevel};
use baton_engine::{Format, Rack};
use baton_tests::{
    Audio, STEREO, bench_rack, build, catalog_examples, error_db, music, options, peak, run,
    run_in_pieces,
};

fn rack(description: &Description, format: Format) -> Rack {
    let mut options = Options::default();
    options.live = true;
    description.build(format, &options).unwrap().0
}

/// Reports every effect that fails, not only the first.
fn check_all(check: impl Fn(usize, &Description) -> Result<(), String>) {
    let failures: Vec<_> = catalog_examples()
        .iter()
        .filter_map(|(effect, description)| {
            let stage = description
                .items()
                .iter()
                .position(|item| item.effect() == *effect)?;
            check(stage, description)
                .err()
                .map(|why| format!("{}: {why}", effect.name))
        })
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn require(holds: bool, why: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(why()) }
}

fn agree(got: &Audio, want: &Audio, limit_db: f64, what: &str) -> Result<(), String> {
    require(error_db(got, want) < limit_db, || {
        format!("{what}: {:.1} dB", error_db(got, want))
    })
}

#[test]
fn block_sizes_agree_on_every_benchmark_rack() {
    let input = music(2, 12_000);
    for name in ["eq512", "rack512", "strip"] {
        let [want, others @ ..] = [4096, 1, 32, 257].map(|block| {
            run(
                &mut build(&bench_rack(name), STEREO.with_block(block)),
                &input,
            )
        });
        for got in others {
            agree(&got, &want, -120.0, name).unwrap();
        }
    }
}

#[test]
fn output_does_not_depend_on_block_size_even_while_parameters_glide() {
    let input = music(2, 24_000);
    check_all(|stage, description| {
        let render = |block, pieces: &[usize]| {
            let mut rack = rack(description, STEREO.with_block(block));
            let mut output = run_in_pieces(&mut rack, &input, pieces);
            for (index, param) in rack.panels()[stage].params.clone().iter().enumerate() {
                rack.set(stage, index, 0.8 * param.value + 0.1);
            }
            output.extend(run_in_pieces(&mut rack, &input, pieces));
            output
        };
        let want = render(4096, &[4096]);
        [1, 32, 257].iter().try_for_each(|&block| {
            agree(
                &render(block, &[1000, 0, 3, 279]),
                &want,
                -120.0,
                &format!("block {block}"),
            )
        })
    });
}

#[test]
fn every_simd_level_agrees() {
    let input = music(2, 24_000);
    check_all(|_, description| {
        let render = |level| {
            run(
                &mut description.build(STEREO, &options(level, true)).unwrap().0,
                &input,
            )
        };
        let want = render(SimdLevel::best());
        SimdLevel::available()
            .into_iter()
            .try_for_each(|level| agree(&render(level), &want, -110.0, level.name()))
    });
}

#[test]
fn a_reset_forgets_everything() {
    let input = music(2, 20_001);
    check_all(|_, description| {
        let mut rack = rack(description, STEREO);
        let first = run(&mut rack, &input);
        rack.reset();
        agree(&run(&mut rack, &input), &first, -140.0, "after a reset")
    });
}

#[test]
fn a_live_change_ends_where_building_with_that_value_would() {
    let input = music(2, 10_000);
    check_all(|stage, description| {
        let (mut changed, mut rebuilt) = (rack(description, STEREO), Description::new());
        let panel = changed.panels()[stage].clone();
        let mut ends = Vec::new();
        for (index, item) in description.items().iter().enumerate() {
            let mut item = item.clone();
            for (param, live) in panel.params.iter().enumerate().filter(|_| index == stage) {
                let value = (0.8 * live.value + 0.1).clamp(live.min, live.max);
                item.set(live.name, value).unwrap();
                changed.set(stage, param, value);
            }
            rebuilt.open(item);
            ends.push(description.contents(index).end);
            while ends.pop_if(|end| *end == index + 1).is_some() {
                rebuilt.close();
            }
        }
        run(&mut changed, &input);
        changed.reset();
        agree(
            &run(&mut changed, &input),
            &run(&mut rack(&rebuilt, STEREO), &input),
            -120.0,
            "changed and rebuilt",
        )
    });
}

#[test]
fn extreme_parameters_and_formats_never_fault() {
    check_all(|stage, description| {
        let formats = [
            (8_000, 2),
            (768_000, 2),
            (44_100, 1),
            (48_000, 6),
            (48_000, 64),
        ]
        .map(|(rate, channels)| Format::new(rate, channels));
        for format in formats {
            // An effect may refuse a channel count, but none may refuse a rate.
            let Ok((mut rack, _)) = description.build(format, &Options::default()) else {
                require(format.channels != 2, || format!("it refuses {format:?}"))?;
                continue;
            };
            let params = rack.panels()[stage].params.clone();
            let input = music(
                format.channels,
                if format.channels > 6 { 300 } else { 2500 },
            );
            let mut output = vec![input[0].clone(); rack.output_format().channels];
            for corner in 0..(1usize << params.len()).min(64) {
                for (index, param) in params.iter().enumerate() {
                    rack.set(
                        stage,
                        index,
                        if (corner * 37) >> index & 1 == 0 {
                            param.min
                        } else {
                            param.max
                        },
                    );
                }
                // Half of the corners are glided to, and half are started at.
                if corner % 2 == 1 {
                    rack.reset();
                }
                rack.process(&input, &mut output);
                require(rack.take_fault().is_none(), || {
                    format!("a fault at corner {corner} of {format:?}")
                })?;
            }
        }
        Ok(())
    });
}

#[test]
fn nothing_comes_after_the_declared_gap_or_length() {
    const AUDIBLE: f32 = 1.6e-5;
    check_all(|_, description| {
        let mut rack = rack(description, STEREO);
        run(&mut rack, &music(2, 4800));
        // A filter rings briefly, but declares no tail so that a file keeps its length.
        let (gap, length) = rack.tail().map_or((48_000, Some(48_000)), |tail| {
            (tail.gap as usize, tail.length)
        });
        let Some(length) = length else { return Ok(()) };
        // The length is an estimate, to which any filter in the example adds a little.
        let (latency, length) = (rack.latency(), length as usize + 480);
        let output = run(&mut rack, &vec![vec![0.0; latency + length + 48_000]; 2]);
        let loud: Vec<usize> = (latency..output[0].len())
            .filter(|&frame| output.iter().any(|channel| channel[frame].abs() > AUDIBLE))
            .collect();
        require(
            loud.last().is_none_or(|&last| last <= latency + length),
            || format!("it sounds until {:?}, past {length}", loud.last()),
        )?;
        require(
            loud.windows(2).all(|pair| pair[1] - pair[0] <= gap + 1),
            || format!("it is silent for more than {gap} frames"),
        )
    });
}

#[test]
fn bypass_keeps_the_latency_and_leaves_no_stale_audio() {
    let (input, silence) = (music(2, 9600), vec![vec![0.0; 48_000]; 2]);
    check_all(|_, description| {
        let mut rack = rack(description, STEREO);
        let (stages, latency) = (rack.panels().len(), rack.latency());
        run(&mut rack, &input);
        (0..stages).for_each(|stage| rack.bypass(stage, true));
        (0..4).for_each(|_| drop(run(&mut rack, &input)));
        let dry = run(&mut rack, &input);
        agree(
            &vec![dry[0][latency..].to_vec()],
            &vec![input[0][..9600 - latency].to_vec()],
            -100.0,
            "bypassed",
        )?;
        run(&mut rack, &vec![vec![0.0; latency + 1]; 2]);
        (0..stages).for_each(|stage| rack.bypass(stage, false));
        let stale = peak(&run(&mut rack, &silence).concat());
        require(stale < 1e-5, || format!("stale audio at {stale}"))
    });
}
