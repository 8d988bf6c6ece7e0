//! `baton plot`

use std::path::{Path, PathBuf};

use anyhow::Result;
use baton_files::destination::Destination;
use baton_files::identity::Sources;
use baton_language::RackParser;
use baton_plot::{self as plot, Probe, Response};
use clap::Args;

use super::rack_args::StandaloneRackArgs;
use super::{UsageError, terminal, values};

/// Draws a rack's magnitude, phase and impulse response.
#[derive(Args)]
#[command(after_help = "\
The response is measured, by sending an impulse through the rack. There is a curve for each output
channel and one for their sum. The rack's latency is taken out.

Examples:
  baton plot -e 'highpass 80; peak 3kHz gain=4dB'
  baton plot crossover.svg -r crossover.rack --channels 1
  baton plot response.csv -e 'eq ParametricEQ.txt' --rate 44100")]
pub(super) struct Plot {
    /// A .svg or .csv file to write or replace, or - for CSV on stdout [default: a rough curve in
    /// the terminal].
    #[arg(value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    rack: StandaloneRackArgs,
    /// Send the impulse to this input channel only, counted from 1 [default: all].
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=64))]
    input_channel: Option<u8>,
    /// The impulse's level, which matters to dynamics and distortion.
    #[arg(
        long,
        value_name = "DB",
        default_value = "-40dB",
        allow_hyphen_values = true
    )]
    #[arg(value_parser = values::decibels)]
    level: f64,
    /// Put the impulse response in the CSV, in place of magnitude and phase.
    #[arg(long, requires = "output")]
    impulse: bool,
}

#[derive(PartialEq)]
enum Form {
    Sketch,
    Svg,
    Csv,
}

impl Plot {
    pub(super) fn run(self, parser: &RackParser) -> Result<()> {
        let form = self.form()?;
        let (file, mut built) = self.rack.build(parser)?;
        let output = self.output.as_deref().unwrap_or(Path::new("-"));
        let mut sources = Sources::default();
        sources.add(file.files());
        sources.check(output).map_err(UsageError::new)?;
        let probe = self.probe(built.rack.input_format().channels)?;
        let response = Response::measure(&mut built.rack, probe, &|| Ok(()))?;
        if !response.is_linear {
            terminal::warning(format_args!(
                "the rack's response changes with level or time; this is for an impulse of {} dB \
                 at the start (see --level)",
                self.level
            ));
        }
        if response.is_cut_short {
            terminal::warning("the rack was still sounding when the measurement had to stop");
        }
        let text = match form {
            Form::Sketch => plot::sketch(&response),
            Form::Svg => plot::svg(&response, &self.rack.title()),
            Form::Csv if self.impulse => plot::impulse_csv(&response),
            Form::Csv => plot::frequency_csv(&response),
        };
        Ok(Destination::create(output, true)?.save(text.as_bytes())?)
    }

    fn form(&self) -> Result<Form, UsageError> {
        let Some(path) = &self.output else {
            return Ok(Form::Sketch);
        };
        let is = |wanted| {
            path.extension()
                .is_some_and(|given| given.eq_ignore_ascii_case(wanted))
        };
        match (is("svg"), is("csv") || path == Path::new("-")) {
            (true, _) if self.impulse => Err(UsageError::new(
                "--impulse is for CSV; the picture always shows the impulse response",
            )),
            (true, _) => Ok(Form::Svg),
            (_, true) => Ok(Form::Csv),
            _ => Err(UsageError::new(format_args!(
                "cannot write a plot to {}: name a .svg or .csv file, and give the rack with -r",
                path.display()
            ))),
        }
    }

    fn probe(&self, channels: usize) -> Result<Probe, UsageError> {
        match self.input_channel.map(usize::from) {
            Some(number) if number > channels => Err(UsageError::new(format_args!(
                "--input-channel is {number}, but the input has only {channels}; see --channels"
            ))),
            number => Ok(Probe {
                level_db: self.level,
                channel: number.map(|number| number - 1),
            }),
        }
    }
}
