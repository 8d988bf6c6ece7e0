//! The flags by which every command is given a rack.

use std::path::Path;

use anyhow::Result;
use baton_effects::{Options, SimdLevel};
use baton_engine::Format;
use clap::Args;

use super::rack_parts::RackParts;
use super::{UsageError, terminal, values};
use baton_language::{Built, Diagnostic, Part, RackFile, RackParser};

/// The environment variable that overrides the choice of vector instructions.
const SIMD_VARIABLE: &str = "BATON_SIMD";

#[derive(Args, Clone, Debug, Default)]
pub(crate) struct RackArgs {
    #[command(flatten)]
    parts: RackParts,

    /// Replace a value in the rack: LABEL.PARAM=VALUE or KNOB=VALUE, such as hp.freq=120Hz
    #[arg(long = "set", value_name = "NAME=VALUE")]
    settings: Vec<String>,

    /// Run each filter as a stage of its own: the same sound, but slower
    #[arg(long)]
    no_fuse: bool,
}

impl RackArgs {
    /// Whether the command line has a rack at all.
    pub(crate) fn is_given(&self) -> bool {
        !self.parts.given.is_empty()
    }

    /// The same flags for one rack file.
    #[cfg(feature = "live")]
    pub(crate) fn for_file(&self, path: std::path::PathBuf) -> Self {
        let mut args = self.clone();
        args.parts.given = vec![Part::File(path)];
        args
    }

    /// Whether a part of it comes from stdin, so that audio cannot.
    pub(crate) fn check_stdin(&self, input: &Path) -> Result<(), UsageError> {
        match input == Path::new("-") && self.parts.stdin_count() > 0 {
            true => Err(UsageError::new(
                "stdin cannot give both the rack and the audio: put one in a file",
            )),
            false => Ok(()),
        }
    }

    /// Reads the rack, with its files named from `folder`. Without one, it is empty.
    fn read(&self, parser: &RackParser, folder: &Path) -> Result<RackFile, Diagnostic> {
        let parser = (self.settings.iter()).fold(parser.clone(), RackParser::set);
        parser.read(&self.parts.resolved(folder))
    }

    /// The same, but refuses a rack that has come to name the file that is being written.
    #[cfg(feature = "live")]
    pub(crate) fn read_again(
        &self,
        parser: &RackParser,
        folder: &Path,
        output: Option<&Path>,
    ) -> Result<RackFile, Diagnostic> {
        let file = self.read(parser, folder)?;
        let mut sources = baton_files::identity::Sources::default();
        sources.add(file.files());
        if let Some(output) = output.filter(|output| sources.check(output).is_err()) {
            let message = format!(
                "the rack reads {}, which the recording is about to replace: give it a copy",
                output.display()
            );
            return Err(file.explain(&baton_effects::Problem::new(message)));
        }
        Ok(file)
    }

    /// [Reads](Self::read) it, with a failure as the command's error.
    pub(crate) fn load(&self, parser: &RackParser) -> Result<RackFile> {
        self.parts.take_stdin()?;
        self.read(parser, Path::new("")).map_err(|diagnostic| {
            let mistake = |part: &Part| match part {
                Part::File(path)
                    if !path.exists()
                        && path.to_str().is_some_and(|text| is_rack(text, parser)) =>
                {
                    Some("\n = help: `-r` takes a file; give a rack's text with `-e`")
                }
                Part::Text(text) if Path::new(text).is_file() => {
                    Some("\n  = help: `-e` takes a rack's text; give a file with `-r`")
                }
                _ => None,
            };
            let mistaken = self
                .parts
                .given
                .iter()
                .find_map(mistake)
                .unwrap_or_default();
            UsageError::new(format_args!("{diagnostic}{mistaken}")).into()
        })
    }

    /// How to build it.
    pub(crate) fn options(&self) -> Result<Options> {
        let mut options = Options::default();
        options.fuse = !self.no_fuse;
        if let Some(name) = std::env::var_os(SIMD_VARIABLE).filter(|name| !name.is_empty()) {
            options.simd = simd_level(&name.to_string_lossy())?;
        }
        Ok(options)
    }

    /// Builds a rack that [`load`](Self::load) gave, and prints its warnings.
    pub(crate) fn build(&self, file: &RackFile, format: Format) -> Result<Built> {
        let built = file.build(format, &self.options()?);
        let built = built.map_err(UsageError::new)?;
        built.warnings.iter().for_each(terminal::warning);
        Ok(built)
    }
}

/// A rack and its input's format, for a command that has no audio to take that from.
#[derive(Args)]
pub(super) struct StandaloneRackArgs {
    #[command(flatten)]
    rack: RackArgs,
    /// The sample rate.
    #[arg(long, value_name = "HZ", default_value = "48000", value_parser = values::rate)]
    rate: u32,
    /// The input's channel count.
    #[arg(long, value_name = "N", default_value = "2")]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=64))]
    channels: u8,
}

impl StandaloneRackArgs {
    /// Reads and builds the rack, which must be given, and prints its warnings.
    pub(super) fn build(&self, parser: &RackParser) -> Result<(RackFile, Built)> {
        if !self.rack.is_given() {
            return Err(UsageError::new("give a rack with `-r FILE` or `-e TEXT`").into());
        }
        let file = self.rack.load(parser)?;
        let format = Format::new(self.rate, self.channels.into());
        let built = self.rack.build(&file, format)?;
        Ok((file, built))
    }

    /// The rack's file name or text.
    pub(super) fn title(&self) -> String {
        let title = |part: &Part| match part {
            Part::File(path) | Part::Held(path, _) => path.display().to_string(),
            Part::Text(text) => text.replace('\n', "; "),
            Part::Bytes(_) => "stdin".into(),
        };
        Vec::from_iter(self.rack.parts.given.iter().map(title)).join("; ")
    }
}

/// Whether a text starts as a rack does.
fn is_rack(text: &str, parser: &RackParser) -> bool {
    let first = text.split([' ', ';']).next();
    first.is_some_and(|name| parser.vocabulary().find(name).is_some())
}

fn simd_level(name: &str) -> Result<SimdLevel, UsageError> {
    let available = SimdLevel::available();
    let named = |level: &SimdLevel| level.name().eq_ignore_ascii_case(name);
    available.iter().copied().find(named).ok_or_else(|| {
        let names: Vec<_> = available.iter().map(|level| level.name()).collect();
        UsageError::new(format_args!(
            "{SIMD_VARIABLE} is `{name}`, but this CPU has only: {}",
            names.join(", ")
        ))
    })
}
