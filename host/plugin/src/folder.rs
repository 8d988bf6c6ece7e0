//! The racks that are offered as plug-ins.

use std::env;
use std::path::{Path, PathBuf};

const MOST_RACKS: usize = 1000;

/// A rack file, which need not be sound.
#[derive(Clone)]
pub(crate) struct Listed {
    /// The file's stem.
    pub(crate) name: String,
    pub(crate) path: PathBuf,
}

impl Listed {
    /// What projects know it by.
    pub(crate) fn id(&self) -> String {
        format!("baton.rack.{}", self.name)
    }
}

/// The racks in `BATON_RACKS`, or else in the user's folder. Of two with one name, the first.
pub(crate) fn racks() -> Vec<Listed> {
    let folders = match env::var_os("BATON_RACKS").filter(|list| !list.is_empty()) {
        Some(list) => Vec::from_iter(env::split_paths(&list)),
        None => Vec::from_iter(settings_folder().map(|it| it.join("baton").join("racks"))),
    };
    let entries = folders
        .iter()
        .flat_map(|folder| folder.read_dir())
        .flatten();
    let mut racks = Vec::from_iter(entries.filter_map(|entry| listed(&entry.ok()?.path())));
    racks.sort_by(|a, b| a.name.cmp(&b.name));
    racks.dedup_by(|a, b| a.name == b.name);
    racks.truncate(MOST_RACKS);
    racks
}

fn listed(path: &Path) -> Option<Listed> {
    let (name, path) = (
        path.file_stem()?.to_string_lossy().into_owned(),
        std::path::absolute(path).ok()?,
    );
    // Editors and macOS leave hidden files beside the real ones.
    let is_rack = path.extension()?.eq_ignore_ascii_case("rack") && !name.starts_with('.');
    (is_rack && path.is_file()).then_some(Listed { name, path })
}

fn settings_folder() -> Option<PathBuf> {
    let named = |variable| {
        env::var_os(variable)
            .map(PathBuf::from)
            .filter(|it| it.is_absolute())
    };
    if cfg!(windows) {
        named("APPDATA")
    } else if cfg!(target_os = "macos") {
        Some(env::home_dir()?.join("Library/Application Support"))
    } else {
        named("XDG_CONFIG_HOME").or_else(|| Some(env::home_dir()?.join(".config")))
    }
}
