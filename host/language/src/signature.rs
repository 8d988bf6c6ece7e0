//! Everything that a stage can name: the catalog's effects, and the directives that the parser
//! expands into them.

use std::fmt;
use std::sync::Arc;

use baton_effects::{Body, Category, EffectSpec, Kind, ParamSpec, Registry, Unit, Value, limits};

use crate::diagnostic::nearest;
pub use crate::foreign::Answers;
use crate::foreign::{RECIPES, SYNONYMS};
use crate::note::{BPM, TEMPOS};
pub use crate::quantity::Scale;
use crate::quantity::TIME;

/// The kinds of value that can be written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Number(Scale),
    List(Scale),
    Choice(&'static [&'static str]),
    Audio,
    Label,
    Model,
    /// The path of a rack or an EQ file.
    Path,
    /// What a plug-in is known by.
    Id,
}

impl Shape {
    pub(crate) fn takes_a_word(self) -> bool {
        !matches!(self, Self::Number(_) | Self::List(_))
    }

    pub(crate) fn is_file(self) -> bool {
        matches!(self, Self::Audio | Self::Model | Self::Path)
    }
}

/// A parameter of an effect or a directive.
#[derive(Clone, Debug)]
pub struct Key {
    pub name: &'static str,
    pub summary: &'static str,
    pub shape: Shape,
    pub required: bool,
    pub live: bool,
    pub default: Value,
    /// Whether its audio may stay on the disk.
    pub(crate) streams: bool,
    pub(crate) is_response: bool,
}

impl Key {
    const fn required(name: &'static str, summary: &'static str, shape: Shape) -> Self {
        Self {
            name,
            summary,
            shape,
            required: true,
            live: false,
            default: Value::Absent,
            streams: false,
            is_response: false,
        }
    }
}

impl From<&ParamSpec> for Key {
    fn from(param: &ParamSpec) -> Self {
        let shape = match param.kind {
            Kind::Number(number) => Shape::Number(number.into()),
            Kind::List(number) => Shape::List(number.into()),
            Kind::Choice(words) => Shape::Choice(words),
            Kind::Audio => Shape::Audio,
            Kind::Label => Shape::Label,
            Kind::Model => Shape::Model,
            kind => unreachable!("the rack language has no syntax for {kind:?}"),
        };
        Self {
            name: param.name,
            summary: param.summary,
            shape,
            required: param.required,
            live: param.live,
            default: param.default_value(),
            streams: param.streams,
            is_response: param.is_response,
        }
    }
}

/// What the parser does with a stage.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Action {
    Effect(&'static EffectSpec),
    Repeat,
    Include,
    Eq,
    Fade,
    Knob,
    Tempo,
    /// It gives way to the signature of the plug-in that it names.
    Plugin,
}

/// The name, documentation and parameters of an effect or a directive.
#[derive(Debug)]
pub struct Signature {
    pub name: &'static str,
    pub category: Category,
    pub summary: &'static str,
    pub details: &'static str,
    pub example: &'static str,
    pub keys: Vec<Key>,
    pub body: Option<Body>,
    pub needs_body: bool,
    pub(crate) action: Action,
}

impl Signature {
    pub fn of(effect: &'static EffectSpec) -> Self {
        Self {
            name: effect.name,
            category: effect.category,
            summary: effect.summary,
            details: effect.details,
            example: effect.example,
            keys: effect.params.iter().map(Key::from).collect(),
            body: effect.body(),
            needs_body: effect.needs_body(),
            action: Action::Effect(effect),
        }
    }
}

fn directives() -> Vec<Signature> {
    let time = |name, summary| Key {
        required: false,
        ..Key::required(name, summary, Shape::Number(TIME))
    };
    vec![
        Signature {
            name: "fade",
            category: Category::Routing,
            summary: "Fades in from the start, or out at a given time",
            details: "The curve is a raised cosine. It becomes a `gain` with breakpoints.",
            example: "fade in=50ms out=3s end=60s",
            keys: vec![
                time("in", "the length of the fade in"),
                time("out", "the length of the fade out"),
                time("end", "when the fade out reaches silence"),
            ],
            body: None,
            needs_body: false,
            action: Action::Fade,
        },
        Signature {
            name: "eq",
            category: Category::Filter,
            summary: "Applies an Equalizer APO, AutoEq, REW or miniDSP filter file",
            details: "Each line becomes a stage. A command that cannot be honoured is an error.",
            example: "eq file=ParametricEQ.txt",
            keys: vec![
                Key::required("file", "the filter file", Shape::Path),
                Key {
                    required: false,
                    ..Key::required(
                        "rate",
                        "the rate that a list of biquads is for",
                        Shape::Number(Scale::new(Unit::Hertz, 8e3, 768e3)),
                    )
                },
            ],
            body: None,
            needs_body: false,
            action: Action::Eq,
        },
        Signature {
            name: "repeat",
            category: Category::Container,
            summary: "Runs its stages several times in series",
            details: "A label or a MIDI mapping inside it addresses every copy.",
            example: "repeat count=4 { allpass 300Hz }",
            keys: vec![Key::required(
                "count",
                "how many times",
                Shape::Number(Scale::count(1, limits::STAGES)),
            )],
            body: Some(Body::Series),
            needs_body: true,
            action: Action::Repeat,
        },
        Signature {
            name: "include",
            category: Category::Container,
            summary: "Runs the stages of another rack file",
            details: "Paths in that file are relative to it. Its labels are the rack's own.",
            example: "include voice.rack",
            keys: vec![Key::required("file", "the rack file", Shape::Path)],
            body: None,
            needs_body: false,
            action: Action::Include,
        },
        Signature {
            name: "knob",
            category: Category::Routing,
            summary: "Names a value for later parameters to share",
            details: "`$NAME` stands for it, and `$NAME(FROM..TO)` maps its range to another. \
                      `range=FROM..TO` and `midi( )` may follow the value. It is not a stage.",
            example: "knob drive=30%; saturate $drive(0dB..24dB); gain $drive(0dB..-12dB)",
            keys: Vec::new(),
            body: None,
            needs_body: false,
            action: Action::Knob,
        },
        Signature {
            name: BPM,
            category: Category::Time,
            summary: "Sets the tempo for later note values",
            details: "A time or a rate may then be `1/4`, dotted `1/8.`, triplet `1/8t` or \
                      `3beats`. It declares a knob named `bpm`, and is not a stage.",
            example: "bpm 96; delay time=1/8. feedback=30%; tremolo rate=1/16",
            keys: vec![Key::required(
                "bpm",
                "quarter notes a minute, with no key",
                Shape::Number(TEMPOS),
            )],
            body: None,
            needs_body: false,
            action: Action::Tempo,
        },
        Signature {
            name: "plugin",
            category: Category::Container,
            summary: "Runs a CLAP or LV2 plug-in",
            details: "Its parameters follow the id, as `name=value`. `baton plugins` lists the ids, \
                      and `baton plugins ID` one plug-in's parameters.",
            example: r#"plugin "com.zamaudio.ZamComp" threshold=-20"#,
            keys: vec![Key::required(
                "id",
                "a CLAP id or an LV2 URI, in quotes",
                Shape::Id,
            )],
            body: None,
            needs_body: false,
            action: Action::Plugin,
        },
    ]
}

/// Finds the plug-in that `plugin ID` names.
pub trait Plugins: fmt::Debug + Send + Sync {
    /// The plug-in as an effect, whose first parameter offers its id as the only word.
    fn find(&self, id: &str) -> Result<&'static Signature, Unavailable>;
}

/// Why a rack cannot have a plug-in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unavailable {
    pub message: String,
    pub help: String,
}

/// Every name that a stage may have.
#[derive(Clone, Debug)]
pub struct Vocabulary {
    signatures: Arc<[Signature]>,
    /// For what the host does around a rack.
    pub(crate) host_answers: Answers,
    pub(crate) plugins: Option<Arc<dyn Plugins>>,
}

impl Vocabulary {
    /// A registry's effects, and the directives. An effect takes the place of a directive of its name,
    /// so that a new directive cannot break a program that has registered one.
    pub(crate) fn new(registry: &Registry) -> Self {
        let others = directives().into_iter();
        let others = others.filter(|directive| registry.find(directive.name).is_none());
        Self {
            signatures: registry
                .effects()
                .map(Signature::of)
                .chain(others)
                .collect(),
            host_answers: &[],
            plugins: None,
        }
    }

    /// Every effect, and then every directive.
    pub fn signatures(&self) -> &[Signature] {
        &self.signatures
    }

    /// The effect or directive with this name, in any letter case.
    pub fn find(&self, name: &str) -> Option<&Signature> {
        let named = |signature: &&Signature| signature.name.eq_ignore_ascii_case(name);
        self.signatures.iter().find(named)
    }

    /// Whether any effect has a parameter of this name.
    pub(crate) fn has_key(&self, name: &str) -> bool {
        let mut keys = self.signatures.iter().flat_map(|signature| &signature.keys);
        keys.any(|key| key.name.eq_ignore_ascii_case(name))
    }

    /// What does the work that another tool has this name for.
    pub(crate) fn foreign(&self, name: &str) -> Option<String> {
        let answer = |table: Answers| {
            let lists = |names: &str| names.split(' ').any(|each| each.eq_ignore_ascii_case(name));
            let found = table.iter().find(|(_, names)| lists(names));
            found.map(|&(answer, _)| answer)
        };
        let synonym = answer(SYNONYMS).map(|effect| format!("did you mean `{effect}`?"));
        let other = || answer(self.host_answers).or(answer(RECIPES));
        synonym.or_else(|| other().map(String::from))
    }

    /// What to tell someone who wrote a name that [`find`](Self::find) does not know.
    pub fn advice(&self, name: &str) -> String {
        let names = self.signatures.iter().map(|signature| signature.name);
        (self.foreign(name))
            .or_else(|| nearest(name, names).map(|name| format!("did you mean `{name}`?")))
            .unwrap_or_else(|| "`baton effects` lists them all".into())
    }
}
