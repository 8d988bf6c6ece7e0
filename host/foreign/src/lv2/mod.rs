//! LV2 plug-ins. Their descriptions are text, so listing them runs none of their code.

mod abi;
mod description;
mod features;
mod graph;
mod instance;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use graph::Graph;

use crate::plugin::{Listed, Listing, Plugin, folders_in};

/// Each bundle in `LV2_PATH`, or else in the standard folders, with its manifest.
fn bundles(failures: &mut Vec<(PathBuf, String)>) -> impl Iterator<Item = (PathBuf, Graph)> {
    let folders = folders_in("LV2_PATH").unwrap_or_else(|| {
        let own = std::env::home_dir().map(|home| home.join(".lv2"));
        let native = format!("/usr/lib/{}-linux-gnu/lv2", std::env::consts::ARCH);
        let shared = [
            "/usr/local/lib/lv2",
            "/usr/lib/lv2",
            "/usr/lib64/lv2",
            &native,
        ];
        own.into_iter().chain(shared.map(PathBuf::from)).collect()
    });
    let inside = |folder: PathBuf| {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let mut bundles =
            Vec::from_iter(entries.flat_map(|entry| std::path::absolute(entry.path())));
        bundles.sort();
        bundles
    };
    folders.into_iter().flat_map(inside).filter_map(|bundle| {
        let (file, mut manifest) = (bundle.join("manifest.ttl"), Graph::default());
        match file.is_file().then(|| manifest.read(&file))? {
            Ok(()) => return Some((bundle, manifest)),
            Err(why) => failures.push((file, why)),
        }
        None
    })
}

fn listed(id: &str, name: String, bundle: &Path) -> Listed {
    Listed {
        id: id.into(),
        name,
        standard: "LV2",
        path: bundle.into(),
    }
}

/// Adds each effect whose description baton can honour.
pub(crate) fn list(listing: &mut Listing) {
    let (mut seen, mut unread) = (HashSet::new(), Vec::new());
    for (bundle, mut graph) in bundles(&mut listing.failures) {
        for id in graph
            .plugins()
            .into_iter()
            .filter(|id| seen.insert(id.clone()))
        {
            match graph.read_about(&id) {
                Err(why) => unread.push((bundle.clone(), why)),
                Ok(()) => (listing.plugins).extend(
                    description::describe(&graph, &id, &bundle)
                        .map(|it| listed(&id, it.name, &bundle)),
                ),
            }
        }
    }
    listing.failures.extend(unread);
}

/// The plug-in with this URI, if one is installed. The others go into `seen`, without their names.
pub(crate) fn load(id: &str, seen: &mut Listing) -> Option<Result<Plugin, String>> {
    for (bundle, mut graph) in bundles(&mut seen.failures) {
        for other in graph.plugins() {
            if other == id {
                let read = graph.read_about(id);
                return Some(read.and_then(|()| description::describe(&graph, id, &bundle)));
            }
            seen.plugins.push(listed(&other, String::new(), &bundle));
        }
    }
    None
}
