//! Which plug-ins the CLAP files hold. Only running a file can tell, so another process does that.

use std::ffi::{CStr, OsString};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::channel;
use std::time::Duration;

use clack_host::prelude::PluginEntry;
use serde_json::json;
use walkdir::WalkDir;

use crate::plugin::{Listed, Listing, folders_in};

const PATIENCE: Duration = Duration::from_secs(10);
const MOST_ANSWER_BYTES: u64 = 16 << 20;
/// What the answer follows, since a plug-in may print too.
const MARK: &str = "baton-probe:";

/// Each effect's id and name, or why there are none.
type Answer = Result<Vec<(String, String)>, String>;

/// Every CLAP file in `CLAP_PATH` and the standard folders, at any depth.
pub(crate) fn files() -> Vec<PathBuf> {
    let under = |variable, rest| Some(Path::new(&std::env::var_os(variable)?).join(rest));
    let standard = if cfg!(windows) {
        vec![
            under("LOCALAPPDATA", r"Programs\Common\CLAP"),
            under("COMMONPROGRAMFILES", "CLAP"),
        ]
    } else if cfg!(target_os = "macos") {
        let shared = Some("/Library/Audio/Plug-Ins/CLAP".into());
        vec![under("HOME", "Library/Audio/Plug-Ins/CLAP"), shared]
    } else {
        let shared = ["/usr/local/lib/clap", "/usr/lib/clap", "/usr/lib64/clap"];
        let shared = shared.map(|folder| Some(folder.into()));
        [under("HOME", ".clap")].into_iter().chain(shared).collect()
    };
    let folders = folders_in("CLAP_PATH").into_iter().flatten();
    let mut files = Vec::new();
    for folder in folders.chain(standard.into_iter().flatten()) {
        let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name();
        // On macOS a plug-in is a folder.
        let found = walk.into_iter().flatten().filter(|entry| {
            entry.path().extension().is_some_and(|it| it == "clap")
                && (entry.file_type().is_file() || cfg!(target_os = "macos"))
        });
        for file in found.filter_map(|entry| std::path::absolute(entry.path()).ok()) {
            if !files.contains(&file) {
                files.push(file);
            }
        }
    }
    files
}

/// Adds a file's effects to a listing, unless their ids are there.
pub(crate) fn list(prober: &[OsString], path: PathBuf, listing: &mut Listing) {
    match ask(prober, &path) {
        Ok(effects) => {
            for (id, name) in effects {
                if listing.plugins.iter().all(|other| other.id != id) {
                    let (standard, path) = ("CLAP", path.clone());
                    listing.plugins.push(Listed {
                        id,
                        name,
                        standard,
                        path,
                    });
                }
            }
        }
        Err(why) => listing.failures.push((path, why)),
    }
}

fn ask(prober: &[OsString], file: &Path) -> Answer {
    let mut child = (Command::new(&prober[0]).args(&prober[1..]).arg(file))
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .map_err(|error| format!("cannot start a process to try it in: {error}"))?;
    let output = child.stdout.take().expect("it is piped");
    let (sender, answers) = channel();
    std::thread::spawn(move || {
        let mut lines = BufReader::new(output.take(MOST_ANSWER_BYTES)).split(b'\n');
        sender.send(lines.find_map(|line| {
            let json = line.ok()?.strip_prefix(MARK.as_bytes())?.to_vec();
            let answer = serde_json::from_slice(&json).map(Ok);
            answer
                .or_else(|_| serde_json::from_slice(&json).map(Err))
                .ok()
        }))
    });
    let answer = answers.recv_timeout(PATIENCE);
    let _ = child.kill();
    let _ = child.wait();
    let answer = answer.map_err(|_| format!("it did not load in {} s", PATIENCE.as_secs()))?;
    answer.unwrap_or_else(|| Err("it crashed as it was loaded".into()))
}

/// Runs a CLAP file's code, and gives what to print for a [`Finder`](crate::Finder).
pub fn probe(file: &Path) -> String {
    let text = |text: Option<&CStr>| text.unwrap_or_default().to_string_lossy().into_owned();
    let answer: Answer = open(file).map(|entry| {
        let factory = entry.get_plugin_factory();
        let all = factory.iter().flat_map(|it| it.plugin_descriptors());
        let effects = all.filter(|plugin| {
            let has = |feature| plugin.features().any(|it| it == feature);
            has(c"audio-effect") || !(has(c"instrument") || has(c"note-effect"))
        });
        Vec::from_iter(effects.map(|plugin| (text(plugin.id()), text(plugin.name()))))
    });
    let json = answer.map_or_else(|why| json!(why), |effects| json!(effects));
    format!("\n{MARK}{json}\n")
}

/// Loads a file, for good: few plug-ins survive being unloaded.
pub(super) fn open(file: &Path) -> Result<&'static PluginEntry, String> {
    // SAFETY: whoever puts a file in a plug-in folder vouches for its code.
    let entry = unsafe { PluginEntry::load(file) }.map_err(|error| error.to_string())?;
    Ok(Box::leak(Box::new(entry)))
}
