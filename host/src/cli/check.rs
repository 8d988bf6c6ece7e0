//! `baton check`

use anyhow::Result;
use baton_effects::Description;
use baton_language::RackParser;
use clap::Args;
use serde_json::{Value as Json, json};

use super::rack_args::StandaloneRackArgs;
use super::terminal;
use crate::reference;
use baton_language::signature::Key;
use baton_language::units::written;
use baton_language::{Built, Knob, MidiMapping, MidiTarget, RackFile};

/// The most stages that are listed without `--all`.
const LISTED: usize = 40;
/// The most levels that a listing is indented by.
const INDENTS: usize = 20;

/// Validates a rack, and prints its stages, latency, tail and memory.
#[derive(Args)]
#[command(after_help = "\
Examples:
  baton check -r vocal.rack
  baton check -r crossover.rack --rate 96k --channels 1
  baton check -e 'eq ParametricEQ.txt' --json")]
pub(super) struct Check {
    #[command(flatten)]
    rack: StandaloneRackArgs,
    /// List every stage of a long rack, not only the first 40.
    #[arg(long)]
    all: bool,
    /// Print JSON.
    #[arg(long)]
    json: bool,
}

impl Check {
    pub(super) fn run(self, parser: &RackParser) -> Result<()> {
        let (file, built) = self.rack.build(parser)?;
        let text = if self.json {
            format!("{:#}\n", report(&file, &built))
        } else {
            let most = if self.all { usize::MAX } else { LISTED };
            baton_language::printable(
                knobs(&file) + &listing(&file, most) + &summary(&file, &built),
            )
        };
        Ok(terminal::print(text)?)
    }
}

/// How many containers are around each item.
fn depths(description: &Description) -> impl Iterator<Item = usize> {
    let mut ends = Vec::new();
    (0..description.items().len()).map(move |index| {
        while ends.pop_if(|end| *end <= index).is_some() {}
        ends.push(description.contents(index).end);
        ends.len() - 1
    })
}

fn knobs(file: &RackFile) -> String {
    let line = |knob: &Knob| {
        let [value, min, max] = [knob.value, knob.min, knob.max].map(|n| written(n, knob.unit));
        let control = match (&knob.fixed_by, knob.midi()) {
            (Some(place), _) => format!(", fixed while it runs by {place}"),
            (_, Some(mapping)) => format!(", on CC {}", mapping.cc),
            _ => String::new(),
        };
        format!("knob {}={value} ({min} to {max}{control})\n", knob.name)
    };
    file.knobs().iter().map(line).collect()
}

fn listing(file: &RackFile, most: usize) -> String {
    let items = file.description().items();
    let width = items.len().min(most).to_string().len();
    let (mut text, mut midi) = (String::new(), file.midi().iter().peekable());
    for (index, depth) in depths(file.description()).enumerate().take(most) {
        let (item, indent) = (&items[index], "  ".repeat(depth.min(INDENTS)));
        text += &format!("{:width$}  {indent}", index + 1);
        if let Some(label) = &item.label {
            text += &format!("{label}: ");
        }
        text += item.effect().name;
        for (param, value) in item.effect().params.iter().zip(item.values()) {
            let key = Key::from(param);
            if let Some(shown) =
                reference::show(key.shape, value).filter(|_| key.required || *value != key.default)
            {
                text += &format!(" {}={shown}", key.name);
            }
        }
        if item.bypassed {
            text += " bypass";
        }
        while let Some(mapping) = midi.next_if(|mapping| mapping.item == index) {
            text += &format!(" (CC {} sets {})", mapping.cc, controlled(mapping));
        }
        text.push('\n');
    }
    if let more @ 1.. = items.len().saturating_sub(most) {
        text += &format!("and {more} more, which `--all` lists\n");
    }
    if text.is_empty() { text } else { text + "\n" }
}

fn controlled(mapping: &MidiMapping) -> &'static str {
    match mapping.target {
        MidiTarget::Param { name, .. } => name,
        _ => "bypass",
    }
}

fn summary(file: &RackFile, built: &Built) -> String {
    let rack = &built.rack;
    let (input, output) = (rack.input_format(), rack.output_format());
    let rate = f64::from(input.rate);
    let (stages, coroutines) = (file.description().items().len(), rack.coroutines());
    let fusion = if coroutines < stages {
        format!(", fused into {coroutines}")
    } else {
        String::new()
    };
    let tail = match rack.tail().map(|tail| tail.length) {
        None => "none".into(),
        Some(None) if file.description().has_foreign_code() => "not declared".into(),
        Some(None) => "endless".into(),
        Some(Some(frames)) => format!("{:.3} s", frames as f64 / rate),
    };
    let memory = match built.memory {
        bytes @ ..0x10_0000 => format!("{} KiB", bytes.div_ceil(1024)),
        bytes => format!("{:.1} MiB", bytes as f64 / f64::from(0x10_0000)),
    };
    let caveat = reference::caveat(file.description());
    format!(
        "stages    {stages}{fusion}\n\
         channels  {} in, {} out, at {rate} Hz\n\
         latency   {} frames ({:.2} ms)\n\
         tail      {tail}\n\
         memory    {memory}\n{caveat}",
        input.channels,
        output.channels,
        rack.latency(),
        rack.latency() as f64 * 1000.0 / rate,
    )
}

fn report(file: &RackFile, built: &Built) -> Json {
    let (rack, items) = (&built.rack, file.description().items());
    let describe = |(index, depth): (usize, usize)| {
        let (item, place) = (&items[index], file.place(index));
        let place = place.as_ref();
        json!({
            "effect": item.effect().name,
            "label": item.label.as_deref(),
            "bypassed": item.bypassed,
            "depth": depth,
            "file": place.and_then(|place| place.file.as_deref()).map(|path| path.to_string_lossy()),
            "line": place.map(|place| place.line),
            "column": place.map(|place| place.column),
        })
    };
    let knob = |knob: &Knob| {
        json!({
            "name": &*knob.name,
            "value": knob.value,
            "unit": knob.unit.symbol(),
            "min": knob.min,
            "max": knob.max,
            "live": knob.fixed_by.is_none(),
        })
    };
    json!({
        "knobs": file.knobs().iter().map(knob).collect::<Json>(),
        "stages": items.len(),
        "coroutines": rack.coroutines(),
        "rate": rack.input_format().rate,
        "input_channels": rack.input_format().channels,
        "output_channels": rack.output_format().channels,
        "latency_frames": rack.latency(),
        // Null for a tail that never ends.
        "tail_frames": rack.tail().map_or(Some(0), |tail| tail.length),
        "memory_bytes": built.memory,
        "foreign_code": file.description().has_foreign_code(),
        "warnings": built.warnings.iter().map(|warning| warning.message()).collect::<Json>(),
        "items": depths(file.description()).enumerate().map(describe).collect::<Json>(),
    })
}
