//! Plans a batch: which files there are, and which output each one gets.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use baton_files::Container;
use baton_files::identity::{FileId, Sources};

use crate::Error;

#[derive(Debug)]
pub struct Task {
    pub input: PathBuf,
    pub output: PathBuf,
}

#[derive(Debug, Default)]
pub struct Plan {
    pub tasks: Vec<Task>,
    /// Each input that will not be rendered, and why.
    pub refused: Vec<(PathBuf, Error)>,
    /// Files in folders that are not named like audio.
    pub ignored: usize,
    /// What else was left out of a folder, and why.
    pub passed_over: Vec<(PathBuf, &'static str)>,
}

impl Plan {
    /// Folders are searched to any depth, and their layout is repeated under `out_dir`. With `raw`,
    /// the files looked for there are headerless ones. No output may be an input, or one of `sources`.
    pub fn new(
        inputs: &[PathBuf],
        out_dir: &Path,
        container: Option<Container>,
        raw: bool,
        sources: Sources,
    ) -> Self {
        let mut search = Search {
            plan: Self::default(),
            extensions: if raw {
                &["raw", "pcm"]
            } else {
                baton_files::EXTENSIONS
            },
            container,
            // An earlier run's output is not input.
            closed: fs::canonicalize(out_dir).into_iter().collect(),
            linked: HashSet::new(),
        };
        for input in inputs {
            match fs::metadata(input) {
                Ok(found) if found.is_dir() => search.folder(input, out_dir),
                Ok(_) => search.file(input.clone(), out_dir),
                Err(source) => search.unreadable(input, source),
            }
        }
        search.plan.refuse_conflicts(sources);
        search.plan
    }

    fn refuse_conflicts(&mut self, mut sources: Sources) {
        /// Two outputs are one if they have one path, or lead to one file.
        #[derive(PartialEq, Eq, Hash)]
        enum Claim {
            Existing(FileId),
            New(PathBuf),
        }
        let claim = |task: &Task| match FileId::of_output(&task.output) {
            Some(id) => Claim::Existing(id),
            None if cfg!(any(windows, target_os = "macos")) => {
                Claim::New(task.output.to_string_lossy().to_lowercase().into())
            }
            None => Claim::New(task.output.clone()),
        };
        let mut tasks = std::mem::take(&mut self.tasks);
        let mut seen = HashSet::new();
        tasks.retain(|task| {
            seen.insert((
                fs::canonicalize(&task.input).unwrap_or(task.input.clone()),
                task.output.clone(),
            ))
        });
        tasks.iter().for_each(|task| sources.add_input(&task.input));
        let mut claimants: HashMap<Claim, Vec<PathBuf>> = HashMap::new();
        for task in &tasks {
            claimants
                .entry(claim(task))
                .or_default()
                .push(task.input.clone());
        }
        for task in tasks {
            let claim = claim(&task);
            let rival = claimants
                .get(&claim)
                .into_iter()
                .flatten()
                .find(|other| **other != task.input);
            let name = task.input.clone();
            let refusal = if let Err(error) = sources.check(&task.output) {
                match error {
                    baton_files::Error::SameFile(output) => Error::OutputIsInput {
                        input: task.input,
                        output,
                    },
                    error => error.into(),
                }
            } else if fs::metadata(&task.output).is_ok_and(|found| !found.is_file()) {
                // A pipe would wait for a reader for ever.
                let Task { input, output } = task;
                Error::OutputIsNoFile { input, output }
            } else if let Some(rival) = rival.cloned() {
                let Task { input, output } = task;
                Error::SharedOutput {
                    input,
                    rival,
                    output,
                }
            } else {
                self.tasks.push(task);
                continue;
            };
            self.refused.push((name, refusal));
        }
    }
}

struct Search {
    plan: Plan,
    extensions: &'static [&'static str],
    container: Option<Container>,
    /// Folders not to enter: the output's, and those that we are in, to which a link may lead back.
    closed: Vec<PathBuf>,
    /// Folders that a link has led to. A web of links has too many ways through it to take each.
    linked: HashSet<PathBuf>,
}

impl Search {
    /// Refuses a path now, since by its turn it might lead to another input's output.
    fn unreadable(&mut self, path: &Path, source: io::Error) {
        let (name, path) = (path.into(), path.into());
        self.plan
            .refused
            .push((name, Error::Unreadable { path, source }));
    }

    fn file(&mut self, input: PathBuf, out_dir: &Path) {
        let mut output = out_dir.join(input.file_name().unwrap_or("output".as_ref()));
        let named = Container::for_path(&output)
            .ok()
            .filter(|_| output.extension().is_some());
        let container = self.container.unwrap_or(match named {
            Some(kind @ (Container::Flac | Container::Raw)) => kind,
            _ => Container::Wav,
        });
        if named != Some(container) {
            output.set_extension(container.extension());
        }
        self.plan.tasks.push(Task { input, output });
    }

    fn folder(&mut self, folder: &Path, out_dir: &Path) {
        let list = || -> io::Result<_> {
            let names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name()));
            Ok((
                fs::canonicalize(folder)?,
                names.collect::<io::Result<Vec<_>>>()?,
            ))
        };
        let (real, mut names) = match list() {
            Ok(listing) => listing,
            Err(source) => return self.unreadable(folder, source),
        };
        self.closed.push(real);
        names.sort();
        // Hidden files include macOS's `._name.wav`, which is not audio.
        for name in names
            .iter()
            .filter(|name| !name.as_encoded_bytes().starts_with(b"."))
        {
            let path = folder.join(name);
            let extension = path.extension().unwrap_or_default();
            let is_audio =
                (self.extensions.iter()).any(|known| extension.eq_ignore_ascii_case(known));
            match fs::metadata(&path) {
                Ok(found) if found.is_dir() => self.inner_folder(path, &out_dir.join(name)),
                _ if !is_audio => self.plan.ignored += 1,
                Ok(found) if found.is_file() => self.file(path, out_dir),
                Ok(_) => self
                    .plan
                    .passed_over
                    .push((path, "it is a pipe, a socket or a device")),
                Err(source) => self.unreadable(&path, source),
            }
        }
        self.closed.pop();
    }

    fn inner_folder(&mut self, path: PathBuf, out_dir: &Path) {
        match fs::canonicalize(&path) {
            Ok(real) if self.closed.contains(&real) => {}
            Ok(real) if path.is_symlink() && !self.linked.insert(real.clone()) => {
                self.plan
                    .passed_over
                    .push((path, "another link leads to the same folder"));
            }
            _ => self.folder(&path, out_dir),
        }
    }
}
