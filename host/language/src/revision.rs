//! Puts settings into a rack that has been read, without reading it again.

use std::sync::Arc;

use crate::cursor::Cursor;
use crate::declaration;
use crate::overrides::Overrides;
use crate::rack_file::RackFile;
use crate::scope::Scope;
use crate::signature::Vocabulary;
use crate::source::SourceText;
use crate::statement::{Argument, Given, Statement};

/// The rack that reading with these settings too would give. `None` where only reading can tell:
/// for an error, a file, a value that names something, or one that decides which stages there are.
pub(crate) fn revise(
    original: &RackFile,
    settings: &[String],
    vocabulary: &Vocabulary,
    mut scope: Scope,
) -> Option<RackFile> {
    let mut file = original.clone();
    let cursors = (settings.iter().zip(file.sources.len()..))
        .map(|(text, source)| Cursor::new(text, source, 0));
    let overrides = Overrides::parse(cursors).ok()?;
    (file.sources).extend(
        settings
            .iter()
            .map(|text| SourceText::setting(text.clone())),
    );
    for knob in &mut file.knobs {
        for cursor in overrides.of_knob(&knob.name) {
            knob.value = declaration::setting(cursor, knob.quantity, &mut scope).ok()?;
            if knob.fixed_by.is_some() || !(knob.min..=knob.max).contains(&knob.value) {
                return None;
            }
            for (item, param, value) in knob.settings(knob.value) {
                file.description.item_mut(item).set(param, value).ok()?;
            }
        }
    }
    for (index, written) in original.description.items().iter().enumerate() {
        for cursor in written
            .label
            .iter()
            .flat_map(|label| overrides.of_stage(label))
        {
            let signature = vocabulary.find(written.effect().name)?;
            let item = file.description.item_mut(index);
            let origin = Arc::make_mut(&mut file.origins[index]);
            let mut statement = Statement::new(None, signature, origin.span);
            statement.bypassed = item.bypassed;
            statement.replace(cursor, &mut scope).ok()?;
            item.bypassed = statement.bypassed;
            if !statement.midi.is_empty() {
                return None;
            }
            for Argument {
                key, given, span, ..
            } in statement.arguments
            {
                // A directive's stage has other keys than the directive.
                let (Given::Value(value), true) = (given, origin.is_effect) else {
                    return None;
                };
                item.set(key.name, value).ok()?;
                origin.params.retain(|&(name, _)| name != key.name);
                origin.params.push((key.name, span));
                for knob in &mut file.knobs {
                    (knob.targets)
                        .retain(|target| (target.item, target.param) != (index, key.name));
                }
            }
        }
    }
    overrides.unused().is_none().then_some(file)
}
