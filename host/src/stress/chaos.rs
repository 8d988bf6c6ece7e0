//! Everything that can happen to a running rack, at random, from a seed.

use anyhow::Result;
use baton_control::Controller;
use baton_effects::{Description, Options, catalog, limits};
use baton_engine::{Block, Effect, Error, Format, Rack, Stage};
use serde_json::json;

use super::{Outcome, Trial};
use crate::probe::{Noise, count_allocations};
use baton_language::RackFile;

/// A stage that overflows to infinity.
const DOOMED: &str = "chain { repeat 8 { gain 120dB } }";
/// The audio changes character about this often, and the rack changes too.
const SCENE_SECONDS: f64 = 0.2;
const STORM_SETTINGS: usize = 16;

#[derive(Default)]
struct Tally {
    callbacks: u64,
    swaps: u64,
    settings: u64,
    non_finite_inputs: u64,
    faults: u64,
    non_finite_outputs: u64,
    allocations: u64,
}

/// Fails now and then, by an error or by NaN. No built-in effect returns an error.
struct Saboteur(Noise);

impl Effect for Saboteur {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        match self.0.below(100) {
            0 => return Err(Error::new("sabotage")),
            1 => block.channel_mut(0)[0] = f32::NAN,
            _ => {}
        }
        Ok(())
    }
}

pub(crate) fn run(
    trial: &Trial,
    base: &Description,
    options: &Options,
    seed: u64,
) -> Result<Outcome> {
    let (format, mut noise, mut tally) = (trial.format, Noise::new(seed), Tally::default());
    let guests = guests(format, options);
    let mut controller = Controller::new(base.clone(), options);
    let mut processor = controller.start_within(format, format.channels..=limits::CHANNELS)?;
    let mut builder = Rack::builder(format);
    builder.push(Stage::effect(Saboteur(Noise::new(!seed))));
    let mut sabotaged = builder.build();
    let mut done = 0;
    while done < trial.frames {
        if !controller.is_busy() {
            tally.swaps += u64::from(
                controller
                    .reload(mutated(base, &guests, &mut noise))
                    .is_ok(),
            );
        }
        // Silence after loud input, quiet input, and input with holes of NaN and infinity.
        let (peak, poisoned) =
            [(0.0, false), (4.0, false), (0.25, false), (0.25, true)][noise.below(4)];
        let (stormy, end) = (
            noise.below(3) == 0,
            done + (SCENE_SECONDS * f64::from(format.rate)) as u64,
        );
        while done < end {
            let frames = noise.below(3 * format.block + 1);
            let mut input = noise.samples(frames * format.channels, peak);
            for sample in input.iter_mut().filter(|_| poisoned).step_by(61) {
                *sample = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY][noise.below(3)];
                tally.non_finite_inputs += 1;
            }
            for _ in 0..if stormy { STORM_SETTINGS } else { 0 } {
                tally.settings += u64::from(move_a_control(&mut controller, &mut noise).is_some());
            }
            let mut heard = vec![0.0; frames * processor.output_channels()];
            let mut output = input.clone();
            tally.allocations += count_allocations(|| {
                processor.process_interleaved(&input, &mut heard);
                sabotaged.process_interleaved(&input, &mut output);
                if sabotaged.take_fault().is_some() {
                    sabotaged.reset();
                    tally.faults += 1;
                }
            });
            tally.faults += controller.poll().len() as u64;
            let non_finite = heard
                .iter()
                .chain(&output)
                .filter(|sample| !sample.is_finite());
            tally.non_finite_outputs += non_finite.count() as u64;
            tally.callbacks += 1;
            done += frames as u64;
        }
    }
    Ok(outcome(&tally, seed))
}

/// Racks to slip in between the given stages: every example that suits the format, and one that fails.
fn guests(format: Format, options: &Options) -> Vec<Description> {
    let files = catalog()
        .iter()
        .map(|effect| effect.example)
        .chain([DOOMED; 6]);
    // An example that names a file would read whatever has that name here.
    let files = files
        .filter(|text| !text.contains("file="))
        .filter_map(|text| RackFile::parse(text).ok());
    let suits = |file: &RackFile| {
        file.build(format, options)
            .is_ok_and(|built| built.rack.output_format() == format)
    };
    files
        .filter(suits)
        .map(|file| file.description().clone())
        .collect()
}

/// The rack with about one stage left out and two guests let in.
fn mutated(base: &Description, guests: &[Description], noise: &mut Noise) -> Description {
    let (mut next, count) = (Description::new(), base.children(None).count());
    let (dropped, hosts) = (
        noise.below(count + 1),
        [noise.below(count + 1), noise.below(count + 1)],
    );
    for (place, item) in base.children(None).map(Some).chain([None]).enumerate() {
        if hosts.contains(&place) {
            let guest = &guests[noise.below(guests.len())];
            guest
                .children(None)
                .for_each(|item| next.push_copy(guest, item));
        }
        if let Some(item) = item.filter(|_| place != dropped) {
            next.push_copy(base, item);
        }
    }
    next
}

/// Moves any control anywhere in its range, if the rack has one.
fn move_a_control(controller: &mut Controller, noise: &mut Noise) -> Option<()> {
    let stage = noise.below(controller.panels().len());
    let params = &controller.panels().get(stage)?.params;
    let outcome = match params.get(noise.below(params.len() + 1)) {
        Some(param) => controller.set_at(stage, param.name, noise.between(param.min, param.max)),
        None => controller.bypass_at(stage, noise.below(2) == 1),
    };
    outcome.ok()
}

fn outcome(tally: &Tally, seed: u64) -> Outcome {
    let rows = [
        ("seed", "seed", seed),
        ("callbacks", "callbacks, of random length", tally.callbacks),
        ("swaps", "racks swapped in", tally.swaps),
        ("settings", "parameters and bypasses set", tally.settings),
        (
            "non_finite_inputs",
            "NaN or infinite samples fed in",
            tally.non_finite_inputs,
        ),
        ("faults", "failing stages contained", tally.faults),
        (
            "non_finite_outputs",
            "NaN or infinite samples let out",
            tally.non_finite_outputs,
        ),
        ("allocations", "allocations and frees", tally.allocations),
    ];
    let broken = tally.non_finite_outputs + tally.allocations > 0;
    Outcome {
        text: rows
            .iter()
            .map(|(_, title, count)| format!("{count:>10}  {title}\n"))
            .collect(),
        json: rows
            .iter()
            .map(|&(key, _, count)| (key, json!(count)))
            .collect(),
        failure: broken.then(|| {
            format!("the rack allocated or let NaN out; `--seed {seed}` repeats this run")
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_allocation_or_a_bad_sample_fails_the_run() {
        let fails = |tally| outcome(&tally, 1).failure.is_some();
        assert!(fails(Tally {
            allocations: 1,
            ..Tally::default()
        }));
        assert!(fails(Tally {
            non_finite_outputs: 1,
            ..Tally::default()
        }));
        assert!(!fails(Tally {
            faults: 1,
            non_finite_inputs: 1,
            ..Tally::default()
        }));
    }
}
