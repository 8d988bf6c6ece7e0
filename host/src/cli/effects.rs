//! `baton effects`

use baton_language::RackParser;
use clap::Args;
use serde_json::Value as Json;

use super::{UsageError, terminal};
use crate::reference;

/// Lists the effects, or shows one effect's parameters.
#[derive(Args)]
#[command(after_help = "\
Examples:
  baton effects
  baton effects compressor
  baton effects --json | jq -r '.[].name'")]
pub(super) struct Effects {
    /// The effect to show [default: a list of all].
    name: Option<String>,
    /// Print JSON: one object for NAME, or an array of them all.
    #[arg(long)]
    json: bool,
    /// Print the manual's page of effects.
    #[arg(long, hide = true, conflicts_with_all = ["name", "json"])]
    markdown: bool,
}

impl Effects {
    pub(super) fn run(self, parser: &RackParser) -> anyhow::Result<()> {
        let vocabulary = parser.vocabulary();
        let find = |name: &str| {
            vocabulary.find(name).ok_or_else(|| {
                let advice = vocabulary.advice(name);
                UsageError::new(format!("there is no effect named `{name}`; {advice}"))
            })
        };
        let text = match self.name.as_deref().map(find).transpose()? {
            Some(effect) if self.json => format!("{:#}\n", reference::describe(effect)),
            Some(effect) => reference::page(effect),
            None if self.json => {
                let all: Json = reference::in_order(vocabulary)
                    .map(reference::describe)
                    .collect();
                format!("{all:#}\n")
            }
            None if self.markdown => reference::markdown(vocabulary),
            None => reference::overview(vocabulary),
        };
        Ok(terminal::print(text)?)
    }
}
