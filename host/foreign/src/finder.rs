//! Finds plug-ins by id.

use std::ffi::OsString;
use std::sync::Arc;

use baton_language::signature::{Plugins, Signature, Unavailable};

use crate::plugin::{Listing, Plugin};
use crate::{clap, effect};

/// Finds the plug-ins in the standard folders.
#[derive(Clone, Debug)]
pub struct Finder {
    prober: Arc<[OsString]>,
}

impl Finder {
    /// `prober` is a program and its arguments. Given a CLAP file as one more, it prints what
    /// [`probe`](crate::probe) gives, so that a file that crashes ends only that process.
    pub fn new(prober: Vec<OsString>) -> Self {
        Self {
            prober: prober.into(),
        }
    }

    /// Every effect that is installed.
    pub fn list(&self) -> Listing {
        let mut listing = Listing::default();
        for file in clap::files() {
            clap::list(&self.prober, file, &mut listing);
        }
        #[cfg(target_os = "linux")]
        crate::lv2::list(&mut listing);
        listing
    }

    fn load(&self, id: &str) -> Result<Plugin, Unavailable> {
        let refuse = |why| Unavailable {
            message: format!("this plug-in cannot be used: {why}"),
            help: "`baton plugins` lists the others".into(),
        };
        let mut seen = Listing::default();
        #[cfg(target_os = "linux")]
        if let Some(loaded) = crate::lv2::load(id, &mut seen) {
            return loaded.map_err(refuse);
        }
        // Only a file can say which ids it has, but it is usually named after one.
        let mut files = clap::files();
        files.sort_by_cached_key(|file| {
            let stem = file.file_stem().unwrap_or_default().to_string_lossy();
            let likeness = strsim::sorensen_dice(&stem.to_lowercase(), &id.to_lowercase());
            (-1e6 * likeness) as i32
        });
        for file in files {
            let first = seen.plugins.len();
            clap::list(&self.prober, file, &mut seen);
            if let Some(found) = seen.plugins[first..].iter().find(|it| it.id == id) {
                return clap::load(found).map_err(refuse);
            }
        }
        let installed = seen.plugins.iter().map(|it| (&*it.id, &*it.name));
        let mut unknown = Unavailable::unknown(id, installed);
        if let Some((file, why)) = seen.failures.first() {
            let file = file.display();
            unknown.help += &format!("\nit may be in {file}, which cannot be read: {why}");
        }
        Err(unknown)
    }
}

impl Plugins for Finder {
    fn find(&self, id: &str) -> Result<&'static Signature, Unavailable> {
        match effect::find(id) {
            Some(signature) => Ok(signature),
            None => Ok(effect::add(id, self.load(id)?)),
        }
    }
}
