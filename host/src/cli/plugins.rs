//! `baton plugins`

use std::path::PathBuf;

use anyhow::Result;
use baton_foreign::Listed;
use baton_language::printable;
use baton_language::signature::Plugins as _;
use clap::Args;
use serde_json::{Value as Json, json};

use super::{UsageError, terminal};
use crate::hosting::Hosting;
use crate::reference;

/// Lists the CLAP and LV2 plug-ins that a rack can name, or shows one's parameters.
#[derive(Args)]
#[command(after_help = "\
Examples:
  baton plugins
  baton plugins com.zamaudio.ZamComp
  baton plugins --json | jq -r '.[].id'

CLAP_PATH adds folders to the standard ones, and LV2_PATH replaces them.")]
pub(super) struct Plugins {
    /// The plug-in to show [default: a list of all].
    id: Option<String>,
    /// Print JSON: one object for ID, or an array of them all.
    #[arg(long)]
    json: bool,
    /// Load this CLAP file, and say what it holds to the process that started this one.
    #[arg(long, hide = true, exclusive = true)]
    probe: Option<PathBuf>,
}

impl Plugins {
    pub(super) fn run(self) -> Result<()> {
        let text = match (self.probe, self.id) {
            (Some(file), _) => baton_foreign::probe(&file),
            (_, Some(id)) => {
                let found = Hosting::new().find(&id);
                let plugin = found
                    .map_err(|why| UsageError::new(format!("{}; {}", why.message, why.help)))?;
                match self.json {
                    true => format!("{:#}\n", reference::describe(plugin)),
                    false => printable(reference::page(plugin)),
                }
            }
            (None, None) => {
                let listing = Hosting::new().finder.list();
                for (file, why) in &listing.failures {
                    terminal::warning(format_args!("{} is left out: {why}", file.display()));
                }
                match self.json {
                    true => format!(
                        "{:#}\n",
                        Json::from_iter(listing.plugins.iter().map(describe))
                    ),
                    false => table(&listing.plugins),
                }
            }
        };
        Ok(terminal::print(text)?)
    }
}

fn describe(plugin: &Listed) -> Json {
    json!({
        "id": plugin.id,
        "name": plugin.name,
        "standard": plugin.standard,
        "path": plugin.path.to_string_lossy(),
    })
}

fn table(plugins: &[Listed]) -> String {
    if plugins.is_empty() {
        terminal::note("no plug-ins are in the standard folders, CLAP_PATH or LV2_PATH");
    }
    let width = plugins
        .iter()
        .map(|it| it.id.len().min(72))
        .max()
        .unwrap_or(0);
    let line = |Listed {
                    id, name, standard, ..
                }: &Listed| {
        printable(format!("{standard:4}  {id:width$}  {name}").replace('\n', " ")) + "\n"
    };
    plugins.iter().map(line).collect()
}
