//! What a project stores: `{"version": 1, "values": {"hp.freq": "120Hz"}}`.

use std::collections::BTreeMap;
use std::io::Read;

use baton_effects::Unit;
use baton_language::units;
use serde_json::{Value as Json, json};

use crate::parameter::Parameter;
use crate::source::complain;

const VERSION: u64 = 1;
const MOST_BYTES: u64 = 4 << 20;

/// Values by their parameters' names, in lower case. One whose parameter has left the rack is kept
/// for its return.
#[derive(Clone, Default)]
pub(crate) struct Values(BTreeMap<String, String>);

impl Values {
    pub(crate) fn keep(&mut self, parameter: &Parameter) {
        let text = format!("{}{}", parameter.value.get(), parameter.scale.unit.symbol());
        self.0.insert(parameter.name.to_lowercase(), text);
    }

    /// Gives a parameter its value, if there is one in a unit of its kind, and else its default.
    pub(crate) fn restore(&mut self, parameter: &Parameter) {
        let unit = parameter.scale.unit;
        let read = |text: String| {
            let is_bare = units::split(&text)?.1.is_empty();
            units::parse(&text, unit).filter(|_| is_bare == (unit == Unit::Plain))
        };
        let value = self.0.remove(&parameter.name.to_lowercase()).and_then(read);
        (parameter.value).set(value.map_or(parameter.default, |it| parameter.scale.fit(it)));
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        json!({"version": VERSION, "values": self.0})
            .to_string()
            .into()
    }

    pub(crate) fn read(stream: impl Read) -> Option<Self> {
        // A host may pad what it stores.
        let json = serde_json::Deserializer::from_reader(stream.take(MOST_BYTES));
        let mut state: Json = json.into_iter().next()?.ok()?;
        let version = state["version"].as_u64()?;
        if version > VERSION {
            complain("this project was saved with a later baton; upgrade to read its values");
        }
        let values = serde_json::from_value(state["values"].take()).ok();
        values.filter(|_| version == VERSION).map(Self)
    }
}
