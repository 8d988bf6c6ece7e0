//! `baton stress`.

use anyhow::{Result, bail};
use baton_effects::limits;
use baton_engine::Format;
use baton_language::RackParser;
use baton_language::Time;
use clap::Args;
use clap::builder::RangedU64ValueParser;

use super::{RackArgs, UsageError, terminal, values};
use crate::probe::mixed_rack;
use crate::stress::{Input, Trial, chaos, compare, find_max, profile, report};
use baton_language::RackFile;

const DEFAULT_STAGES: usize = 512;

const EXAMPLES: &str = "\
Examples:
  baton stress --stages 512 --block 32
  baton stress -r amp.rack --paced --duration 30s --fail-on-miss
  baton stress --find-max --share 50%
  baton stress -r master.rack --profile
  baton stress --chaos --seed 7";

/// Measures how a rack holds its deadline
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Stress {
    #[command(flatten)]
    rack: RackArgs,

    /// Instead of a rack, generate this many filters, compressors and reverbs [default: 512]
    #[arg(long, value_name = "N", value_parser = count(limits::STAGES), conflicts_with_all = ["file", "text", "settings", "find_max"])]
    stages: Option<usize>,

    /// The frames in each callback
    #[arg(long, value_name = "FRAMES", default_value = "128", value_parser = count(limits::BLOCK))]
    block: usize,

    /// The sample rate
    #[arg(long, value_name = "HZ", default_value = "48000", value_parser = values::rate)]
    rate: u32,

    /// The number of input channels
    #[arg(long, value_name = "N", default_value = "2", value_parser = count(limits::CHANNELS))]
    channels: usize,

    /// How much audio to process [default: 10s, or 1s for each trial of --find-max]
    #[arg(long)]
    duration: Option<Time>,

    /// What to feed it
    #[arg(long, value_enum, default_value = "noise", conflicts_with_all = ["compare", "chaos"])]
    signal: Input,

    /// Wait for each callback's time, as a device does, instead of running flat out
    #[arg(long, conflicts_with_all = ["compare", "chaos"])]
    paced: bool,

    /// Exit with status 1 if any callback misses its deadline
    #[arg(long, conflicts_with = "mode")]
    fail_on_miss: bool,

    /// Find how many stages, or copies of the rack, fit in a share of the deadline
    #[arg(long, group = "mode")]
    find_max: bool,

    /// That share, which 99% of the callbacks must keep within
    #[arg(long, value_name = "PERCENT", default_value = "70%", value_parser = percent, requires = "find_max")]
    share: f64,

    /// Compare symmetric transfer with a plain loop, nested resumes and a central queue
    #[arg(long, group = "mode", conflicts_with_all = ["file", "text"])]
    compare: bool,

    /// Swap, retune, starve and poison the rack at random; fail if it allocates or emits NaN
    #[arg(long, group = "mode")]
    chaos: bool,

    /// The seed for --chaos
    #[arg(long, default_value = "1", requires = "chaos")]
    seed: u64,

    /// List the stages that cost the most
    #[arg(long, group = "mode")]
    profile: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn count(most: usize) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=most as u64)
}

/// A bare number under 1 could be meant as a fraction, so it needs its sign.
fn percent(text: &str) -> Result<f64, String> {
    let number = baton_language::units::parse(text, baton_effects::Unit::Percent);
    let sound =
        |&number: &f64| number > 0.0 && number <= 100.0 && (number > 1.0 || text.ends_with('%'));
    number
        .filter(sound)
        .ok_or_else(|| "write a share up to 100%, such as 70%".into())
}

impl Stress {
    pub(super) fn run(self, parser: &RackParser) -> Result<()> {
        let (format, options) = (
            Format::new(self.rate, self.channels).with_block(self.block),
            self.rack.options()?,
        );
        let frames = self
            .duration
            .unwrap_or(Time::Seconds(if self.find_max { 1.0 } else { 10.0 }))
            .frames(self.rate);
        let trial = Trial {
            format,
            frames,
            paced: self.paced,
            input: self.signal,
        };
        let given = self.rack.is_given();
        let file = if given {
            self.rack.load(parser)?
        } else {
            RackFile::parse(&mixed_rack(self.stages.unwrap_or(DEFAULT_STAGES)))?
        };
        let mut built = self.rack.build(&file, format)?;
        let mut outcome = if self.find_max {
            if built.rack.is_empty() {
                bail!(UsageError::new(
                    "an empty rack has nothing to repeat; leave it out to grow a generated one"
                ));
            }
            find_max::run(
                &trial,
                given.then_some(file.description()),
                &options,
                self.share,
            )
        } else if self.compare {
            compare::run(&trial, &options, self.stages)
        } else if self.chaos {
            chaos::run(&trial, file.description(), &options, self.seed)
        } else if self.profile {
            profile::run(&trial, &file, &mut built.rack)
        } else {
            report::run(&trial, &mut built, options.simd, self.fail_on_miss)
        }?;
        outcome.text += crate::reference::caveat(file.description());
        outcome.json["foreign_code"] = file.description().has_foreign_code().into();
        terminal::print(if self.json {
            format!("{:#}\n", outcome.json)
        } else {
            baton_language::printable(outcome.text)
        })?;
        outcome.failure.map_or(Ok(()), |failure| bail!(failure))
    }
}
