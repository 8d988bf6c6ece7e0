//! Other people's plug-ins, which a host finds and rack text only names.

use crate::cursor::Cursor;
use crate::diagnostic::{Flaw, quoted};
use crate::signature::{Plugins, Signature, Unavailable};

/// The longest id, in bytes.
const LONGEST_ID: usize = 1000;

impl Unavailable {
    /// No plug-in has this id. `installed` has each one's id and name.
    pub fn unknown<'a>(id: &str, installed: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let written = id.to_lowercase();
        let likeness = |other: &str| strsim::normalized_damerau_levenshtein(&written, other);
        let rated = installed.map(|(id, name)| {
            let whole = id.to_lowercase();
            let last = whole.rsplit(['/', '#', ':', '.']).next().unwrap_or(&whole);
            let best = likeness(&whole).max(likeness(last));
            (best.max(likeness(&name.to_lowercase())), id)
        });
        let nearest = rated.min_by(|a, b| b.0.total_cmp(&a.0));
        Self {
            message: format!("no plug-in has the id {}", quoted(id)),
            help: match nearest.filter(|&(likeness, _)| likeness >= 0.7) {
                Some((_, id)) => format!("did you mean `\"{id}\"`?"),
                None => {
                    "a rack names a plug-in by id, never by path; `baton plugins` lists them".into()
                }
            },
        }
    }
}

/// The plug-in whose id comes next.
pub(crate) fn named(
    mut cursor: Cursor<'_>,
    plugins: Option<&dyn Plugins>,
) -> Result<&'static Signature, Flaw> {
    cursor.skip_blanks();
    let mut keyed = cursor;
    let key = keyed.name_before("=").map(|(key, _)| key);
    if key.is_some_and(|key| key.eq_ignore_ascii_case("id")) {
        cursor = keyed;
    } else if key.is_some() || cursor.at_stage_end() {
        let flaw = cursor.expected("the id of a plug-in");
        return Err(flaw.help("the id comes first, in quotes; `baton plugins` lists them"));
    }
    let (start, id) = (cursor.offset, cursor.word()?);
    let flaw = |message| Flaw::new(cursor.since(start), message);
    if id.len() > LONGEST_ID {
        return Err(flaw(format!("an id has at most {LONGEST_ID} bytes")));
    }
    let plugins = plugins.ok_or_else(|| {
        flaw("this program hosts no plug-ins".into())
            .help("the `baton` command and the Python package do")
    })?;
    (plugins.find(id)).map_err(|why| flaw(why.message).help(why.help))
}
