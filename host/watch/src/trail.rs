//! The folders and links that lead to a file. A change to any of them changes what its path means.

use std::path::{Component, Path, PathBuf};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// Each entry that is looked up on the way to an absolute path, named as events name it: by its
/// real folder. The last is the file itself, or else the first thing that is missing.
pub(crate) fn trail(path: &Path) -> Vec<PathBuf> {
    let (mut entries, mut here, mut ahead) = (Vec::new(), PathBuf::new(), path.to_owned());
    let mut links = 0;
    loop {
        let mut components = ahead.components();
        let Some(next) = components.next() else {
            return entries;
        };
        let mut rest = components.as_path().to_owned();
        match next {
            Component::CurDir => {}
            Component::ParentDir => _ = here.pop(),
            Component::Prefix(_) | Component::RootDir => here.push(next),
            Component::Normal(name) => {
                here.push(name);
                entries.push(here.clone());
                match here.read_link() {
                    Ok(target) if links < MOST_LINKS => {
                        here.pop();
                        (rest, links) = (target.join(rest), links + 1);
                    }
                    Err(_) if here.is_dir() => {}
                    _ => return entries,
                }
            }
        }
        ahead = rest;
    }
}
