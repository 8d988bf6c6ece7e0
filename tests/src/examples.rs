//! Racks that need audio of their own, the catalog's examples among them.

use std::sync::Arc;

use baton_effects::{Clip, Description, EffectSpec, Item, Value, catalog};
use baton_host::language::RackFile;

use crate::{Audio, noise};

/// Every effect with its example, so that a test covers effects that it has never heard of.
pub fn catalog_examples() -> Vec<(&'static EffectSpec, Description)> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    write_room(&folder.path().join("room.wav"));
    let path = folder.path().join("example.rack");
    let load = |effect: &&'static EffectSpec| {
        std::fs::write(&path, effect.example).expect("a writable folder");
        let file = RackFile::open(&path).unwrap_or_else(|error| panic!("{error}"));
        assert!(
            file.description()
                .items()
                .iter()
                .any(|item| item.effect() == *effect),
            "{effect:?} is not in its example"
        );
        (*effect, file.description().clone())
    };
    catalog().iter().map(load).collect()
}

/// A stereo response that is long enough for every size of partition.
fn write_room(path: &std::path::Path) {
    const FRAMES: usize = 40_000;
    let spec = hound::WavSpec {
        channels: 2,
        sample_rate: 48_000,
        bits_per_sample: 32,
        sample_format: hound::SampleFormat::Float,
    };
    let mut writer = hound::WavWriter::create(path, spec).expect("a writable folder");
    for (index, sample) in noise(1, 2 * FRAMES)[0].iter().enumerate() {
        writer
            .write_sample(0.05 * sample * (-2.0 * index as f32 / FRAMES as f32).exp())
            .expect("room on the disk");
    }
    writer.finalize().expect("room on the disk");
}

/// A rack of one effect whose `file` is this audio.
pub fn with_clip(effect: &str, rate: u32, audio: Audio) -> Description {
    let item = Item::named(effect)
        .and_then(|item| item.with("file", Value::Audio(Arc::new(Clip::new(rate, audio)))));
    let mut description = Description::new();
    description.push(item.expect("an effect with a file"));
    description
}
