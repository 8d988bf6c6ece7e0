//! A temporary folder in which to run baton and its peers.

use std::f64::consts::TAU;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;

pub(crate) struct Studio(TempDir);

impl Studio {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// A bash script, in which `baton` is the binary under test and ffmpeg is terse.
    pub(crate) fn command(&self, script: &str) -> Command {
        let binary = Path::new(env!("CARGO_BIN_EXE_baton"));
        let path = format!(
            "{}:{}",
            binary.parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        let script = format!("ff() {{ ffmpeg -nostdin -v error -y \"$@\"; }}\n{script}");
        let mut command = Command::new("bash");
        command
            .args(["-eo", "pipefail", "-c", &script])
            .env("PATH", path)
            .current_dir(&self.0);
        command
    }

    fn expect(&self, status: i32, script: &str) -> Output {
        let output = self.command(script).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(status), "{script}\n{stderr}");
        assert!(!stderr.contains("panicked"), "{script}\n{stderr}");
        output
    }

    /// Runs a script that must succeed without a message, and returns its stdout.
    pub(crate) fn run(&self, script: &str) -> Vec<u8> {
        let output = self.expect(0, script);
        assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{script}");
        output.stdout
    }

    pub(crate) fn text(&self, script: &str) -> String {
        String::from_utf8(self.run(script)).unwrap()
    }

    /// Runs a script that must end with `status` and mention `message` on stderr.
    pub(crate) fn says(&self, status: i32, message: &str, script: &str) -> String {
        let stderr = String::from_utf8(self.expect(status, script).stderr).unwrap();
        assert!(stderr.contains(message), "{script}\n{stderr}");
        stderr
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Every file, hidden ones too, in order.
    pub(crate) fn files(&self) -> Vec<String> {
        let listing = self.text("find . -type f | cut -c3- | LC_ALL=C sort");
        listing.lines().map(String::from).collect()
    }

    /// Writes interleaved samples as a float WAV, with hound.
    pub(crate) fn write_floats(&self, name: &str, rate: u32, channels: u16, samples: &[f64]) {
        let spec = hound::WavSpec {
            channels,
            sample_rate: rate,
            bits_per_sample: 32,
            sample_format: hound::SampleFormat::Float,
        };
        let mut writer = hound::WavWriter::create(self.path(name), spec).unwrap();
        samples
            .iter()
            .for_each(|&sample| writer.write_sample(sample as f32).unwrap());
        writer.finalize().unwrap();
    }

    /// A WAV file's interleaved samples, as hound reads them.
    pub(crate) fn samples(&self, name: &str) -> Vec<f64> {
        let mut reader = hound::WavReader::open(self.path(name)).unwrap();
        let scale = 2f64.powi(i32::from(reader.spec().bits_per_sample) - 1);
        match reader.spec().sample_format {
            hound::SampleFormat::Float => {
                reader.samples::<f32>().map(|s| s.unwrap().into()).collect()
            }
            hound::SampleFormat::Int => reader
                .samples::<i32>()
                .map(|s| f64::from(s.unwrap()) / scale)
                .collect(),
        }
    }

    pub(crate) fn by_baton(&self, name: &str) -> Vec<f64> {
        doubles(&self.run(&format!("baton render '{name}' - --type raw --format f64")))
    }

    pub(crate) fn by_ffmpeg(&self, name: &str) -> Vec<f64> {
        doubles(&self.expect(0, &format!("ff -i '{name}' -f f64le -")).stdout)
    }

    pub(crate) fn by_sox(&self, name: &str) -> Vec<f64> {
        doubles(&self.run(&format!("sox -V1 '{name}' -t f64 -")))
    }

    pub(crate) fn info(&self, name: &str) -> serde_json::Value {
        serde_json::from_slice(
            &self
                .expect(0, &format!("baton info --json '{name}'"))
                .stdout,
        )
        .unwrap()
    }

    /// What ffprobe says of `entries`, a line each.
    pub(crate) fn probe(&self, name: &str, entries: &str) -> String {
        self.text(&format!(
            "ffprobe -v error -show_entries {entries} -of default=nw=1 '{name}'"
        ))
    }
}

pub(crate) fn doubles(bytes: &[u8]) -> Vec<f64> {
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|&bytes| f64::from_le_bytes(bytes))
        .collect()
}

/// The folder of real recordings, which is not part of the project.
pub(crate) fn shared_audio() -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/audio");
    if !folder.is_dir() {
        assert!(
            std::env::var_os("CI").is_none(),
            "{} is missing",
            folder.display()
        );
        eprintln!("skipped: {} is missing", folder.display());
    }
    folder.is_dir().then_some(folder)
}

pub(crate) fn sine(hertz: f64, rate: u32, frames: usize) -> Vec<f64> {
    (0..frames)
        .map(|n| 0.5 * (TAU * hertz * n as f64 / f64::from(rate)).sin())
        .collect()
}

/// Uniform noise within ±`peak`, the same each time.
pub(crate) fn noise(count: usize, peak: f64) -> Vec<f64> {
    let mut state = 1u64;
    let next = || {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        peak * state as i64 as f64 / i64::MAX as f64
    };
    std::iter::repeat_with(next).take(count).collect()
}

pub(crate) fn largest_difference(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len(), "the lengths differ");
    a.iter()
        .zip(b)
        .map(|(a, b)| (a - b).abs())
        .max_by(f64::total_cmp)
        .unwrap_or(0.0)
}
