//! A folder, and an environment in which no sound system can be reached but the test's own.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Mutex, MutexGuard};

use tempfile::TempDir;

use crate::process::{Process, wait_until};

/// Servers take turns, so that they do not make each other late.
static TURN: Mutex<()> = Mutex::new(());

pub(crate) struct Studio {
    folder: TempDir,
    _turn: MutexGuard<'static, ()>,
}

impl Studio {
    /// `None` if one of the programs is missing, which is a failure in CI.
    pub(crate) fn with(programs: &[&str]) -> Option<Self> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let is_missing =
            |name: &&&str| !std::env::split_paths(&path).any(|at| at.join(name).is_file());
        if let Some(missing) = programs.iter().find(is_missing) {
            assert!(
                std::env::var_os("CI").is_none(),
                "`{missing}` is not installed"
            );
            // Past the harness, which hides what a passing test prints.
            let test = std::thread::current().name().unwrap_or_default().to_owned();
            let _ = writeln!(
                std::io::stderr(),
                "SKIPPED {test}: `{missing}` is not installed"
            );
            return None;
        }
        let studio = Self {
            _turn: TURN.lock().unwrap_or_else(|poisoned| poisoned.into_inner()),
            folder: tempfile::tempdir().unwrap(),
        };
        studio.write("alsa.conf", "");
        Some(studio)
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub(crate) fn jack_name(&self) -> String {
        format!("baton-test-{}", std::process::id())
    }

    /// A command whose words are separated by spaces. The word `baton` is the one under test,
    /// and `self` is this test program.
    pub(crate) fn command(&self, line: &str) -> Command {
        let (program, rest) = line.split_once(' ').unwrap_or((line, ""));
        let mut command = Command::new(match program {
            "baton" => env!("CARGO_BIN_EXE_baton").into(),
            "self" => std::env::current_exe().unwrap(),
            _ => PathBuf::from(program),
        });
        let folder = self.folder.path();
        let bus = |name| format!("unix:path={}/{name}", folder.display());
        command
            .args(rest.split_whitespace())
            .current_dir(folder)
            .envs([("HOME", folder), ("XDG_RUNTIME_DIR", folder)])
            .envs([
                ("DBUS_SESSION_BUS_ADDRESS", bus("bus")),
                ("DBUS_SYSTEM_BUS_ADDRESS", bus("none")),
            ])
            .envs([
                ("JACK_NO_START_SERVER", "1"),
                ("JACK_NO_AUDIO_RESERVATION", "1"),
            ])
            .env("JACK_DEFAULT_SERVER", self.jack_name())
            .env("PULSE_SERVER", format!("unix:{}/sock", folder.display()))
            .env("PULSE_RUNTIME_PATH", folder)
            .env("PIPEWIRE_RUNTIME_DIR", folder)
            .env_remove("PIPEWIRE_REMOTE")
            .env_remove("XDG_STATE_HOME")
            .env_remove("XDG_CONFIG_HOME")
            .env_remove("PULSE_COOKIE")
            .env("ALSA_CONFIG_PATH", self.path("alsa.conf"));
        command
    }

    pub(crate) fn spawn(&self, line: &str) -> Process {
        Process::spawn(&mut self.command(line))
    }

    pub(crate) fn succeeds(&self, line: &str) -> bool {
        self.command(line).output().unwrap().status.success()
    }

    /// Runs a command that must succeed, and gives its stdout.
    pub(crate) fn run(&self, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        assert!(
            output.status.success(),
            "{line}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    /// Starts `play` or `live`, and waits until its streams run.
    #[track_caller]
    pub(crate) fn start(&self, line: &str) -> Process {
        let mut baton = self.spawn(line);
        baton.expect("running on");
        baton
    }

    /// Starts `baton play -` on a file, which does not begin to sound until the closure is called.
    pub(crate) fn cue(&self, file: &str, flags: &str) -> (Process, impl FnOnce() + use<>) {
        let (bytes, mut baton) = (
            fs::read(self.path(file)).unwrap(),
            self.spawn(&format!("baton play - {flags}")),
        );
        let mut stdin = baton.stdin();
        stdin.write_all(&bytes[..4096]).unwrap();
        baton.expect("running on");
        (baton, move || stdin.write_all(&bytes[4096..]).unwrap())
    }

    /// The channels of a float WAV file.
    pub(crate) fn read(&self, name: &str) -> Vec<Vec<f32>> {
        let mut reader = hound::WavReader::open(self.path(name)).unwrap();
        let samples: Vec<f32> = reader.samples().map(Result::unwrap).collect();
        planes(&samples, reader.spec().channels.into())
    }
}

pub(crate) fn planes(samples: &[f32], channels: usize) -> Vec<Vec<f32>> {
    let plane = |index| {
        samples
            .chunks_exact(channels)
            .map(|frame| frame[index])
            .collect()
    };
    (0..channels).map(plane).collect()
}

/// A recording of four-byte samples that a server's own tool is making.
pub(crate) struct Tape {
    pub(crate) _recorder: Process,
    pub(crate) path: PathBuf,
    pub(crate) header: usize,
    pub(crate) channels: usize,
    pub(crate) decode: fn([u8; 4]) -> f32,
}

impl Tape {
    fn frames(&self) -> usize {
        let bytes = self.path.metadata().map_or(0, |file| file.len() as usize);
        bytes.saturating_sub(self.header) / (4 * self.channels)
    }

    /// Waits for this many more frames, and says how many there then are.
    pub(crate) fn roll(&self, frames: usize) -> usize {
        let end = self.frames() + frames;
        wait_until("the recording", || self.frames() >= end);
        end
    }

    pub(crate) fn channels(&self) -> Vec<Vec<f32>> {
        let bytes = fs::read(&self.path).unwrap();
        let samples = bytes[self.header..]
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(self.decode);
        planes(&samples.collect::<Vec<_>>(), self.channels)
    }
}
