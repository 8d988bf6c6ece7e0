//! Everything that can happen to a running rack, at random, from a seed.

use anyhow::Result;
use baton_effects::{Description, Options, catalog};
use baton_engine::{Block, Effect, Error, Format, Rack, Stage};
use serde_json::json;

use super::{Outcome, Trial};
use crate::language::RackFile;
use crate::probe::{Noise, count_allocations};
use crate::reload::{Candidate, Deck, Knob, Reloader, Setting};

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
    let (mut reloader, rack) =
        Reloader::start(Candidate::build(base.clone(), format, *options)?, *options);
    let (mut deck, mut changing) = (Deck::new(rack), false);
    let mut builder = Rack::builder(format);
    builder.push(Stage::effect(Saboteur(Noise::new(!seed))));
    let mut sabotaged = builder.build();
    let mut done = 0;
    while done < trial.frames {
        let mut change = None;
        if !changing
            && let Ok(next) = Candidate::build(mutated(base, &guests, &mut noise), format, *options)
        {
            change = reloader.reload(next).ok();
            (changing, tally.swaps) = (change.is_some(), tally.swaps + u64::from(change.is_some()));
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
            let settings: Vec<_> = (0..if stormy { STORM_SETTINGS } else { 0 })
                .filter_map(|_| setting(&reloader, &mut noise))
                .collect();
            settings.iter().for_each(|&setting| reloader.note(setting));
            let (mut output, mut retired) = (input.clone(), None);
            tally.allocations += count_allocations(|| {
                change
                    .take()
                    .into_iter()
                    .for_each(|change| deck.begin(change));
                settings.iter().for_each(|&setting| deck.set(setting));
                deck.rack().process_with(
                    frames,
                    |offset, block| {
                        for (index, channel) in block.channels_mut().enumerate() {
                            channel.copy_from_slice(
                                &input[index * frames + offset..][..channel.len()],
                            );
                        }
                    },
                    |_, block| {
                        tally.non_finite_outputs += count_non_finite(block.channels().flatten())
                    },
                );
                retired = deck.advance();
                while let Some(fault) = deck.take_fault() {
                    reloader.note_fault(fault.stage);
                    tally.faults += 1;
                }
                sabotaged.process_interleaved(&input, &mut output);
                if sabotaged.take_fault().is_some() {
                    sabotaged.reset();
                    tally.faults += 1;
                }
            });
            changing &= retired.is_none();
            tally.non_finite_outputs += count_non_finite(output.iter());
            tally.settings += settings.len() as u64;
            tally.callbacks += 1;
            done += frames as u64;
        }
    }
    Ok(outcome(&tally, seed))
}

fn count_non_finite<'a>(samples: impl Iterator<Item = &'a f32>) -> u64 {
    samples.filter(|sample| !sample.is_finite()).count() as u64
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

/// Any knob, turned anywhere in its range.
fn setting(reloader: &Reloader, noise: &mut Noise) -> Option<Setting> {
    let stage = noise.below(reloader.panels().len());
    let params = &reloader.panels().get(stage)?.params;
    let index = noise.below(params.len() + 1);
    Some(match params.get(index) {
        Some(param) => Setting {
            stage,
            knob: Knob::Param(index),
            value: noise.between(param.min, param.max),
        },
        None => Setting {
            stage,
            knob: Knob::Bypass,
            value: noise.below(2) as f64,
        },
    })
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
