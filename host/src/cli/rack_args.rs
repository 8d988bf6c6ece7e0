//! The flags by which every command is given a rack.

use std::path::{Path, PathBuf};

use anyhow::Result;
use baton_effects::{Options, SimdLevel};
use baton_engine::Format;
use clap::Args;

use super::{UsageError, terminal, values};
use baton_language::{Built, Diagnostic, RackFile, RackParser};

/// The environment variable that overrides the choice of vector instructions.
const SIMD_VARIABLE: &str = "BATON_SIMD";

#[derive(Args, Clone, Debug, Default)]
pub(crate) struct RackArgs {
    /// The rack file
    #[arg(
        short = 'r',
        long = "rack",
        value_name = "FILE",
        conflicts_with = "text"
    )]
    file: Option<PathBuf>,

    /// The rack as text, such as 'highpass 80; gain -3dB'. Several run in series
    #[arg(short = 'e', long = "effects", value_name = "TEXT")]
    text: Vec<String>,

    /// Run each filter as a stage of its own: the same sound, but slower
    #[arg(long)]
    no_fuse: bool,
}

impl RackArgs {
    /// Whether the command line has a rack at all.
    pub(crate) fn is_given(&self) -> bool {
        self.file.is_some() || !self.text.is_empty()
    }

    /// The rack file, if the rack is in one.
    pub(crate) fn path(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// Reads the rack. Without one, it is empty.
    pub(crate) fn read(&self, parser: &RackParser) -> Result<RackFile, Diagnostic> {
        match self.path() {
            Some(path) => parser.open(path),
            None => parser.parse(&self.text.join("\n")),
        }
    }

    /// The same from `folder`, but refuses a rack that has come to name the file that is being written.
    #[cfg(feature = "live")]
    pub(crate) fn read_again(
        &self,
        parser: &RackParser,
        folder: &Path,
        output: Option<&Path>,
    ) -> Result<RackFile, Diagnostic> {
        let file = match self.path() {
            Some(path) => parser.open(folder.join(path)),
            None => self.read(parser),
        }?;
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
        self.read(parser).map_err(|diagnostic| {
            let mistaken = match (self.path(), self.text.as_slice()) {
                (Some(path), _)
                    if !path.exists()
                        && path.to_str().is_some_and(|text| is_rack(text, parser)) =>
                {
                    "\n = help: `-r` takes a file; give a rack's text with `-e`"
                }
                (None, [text]) if Path::new(text).is_file() => {
                    "\n  = help: `-e` takes a rack's text; give a file with `-r`"
                }
                _ => "",
            };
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
        let name = self.rack.path().map(|path| path.display().to_string());
        name.unwrap_or_else(|| self.rack.text.join("; "))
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
