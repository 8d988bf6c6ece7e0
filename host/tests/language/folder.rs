//! A temporary folder to write racks to and run `baton` in.

use std::path::PathBuf;
use std::process::Command;

use baton_host::language::{Diagnostic, RackFile};
use tempfile::TempDir;

pub(crate) struct Folder(TempDir);

pub(crate) struct Outcome {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Folder {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }

    /// Writes mono audio at 48 kHz.
    pub(crate) fn write_wav(&self, name: &str, samples: &[f32]) {
        let spec = hound::WavSpec {
            channels: 1,
            sample_rate: 48_000,
            bits_per_sample: 32,
            sample_format: hound::SampleFormat::Float,
        };
        let mut writer = hound::WavWriter::create(self.write(name, ""), spec).unwrap();
        samples
            .iter()
            .for_each(|&x| writer.write_sample(x).unwrap());
        writer.finalize().unwrap();
    }

    /// Reads a rack from `main.rack`.
    pub(crate) fn open(&self, rack: impl AsRef<[u8]>) -> Result<RackFile, Diagnostic> {
        RackFile::open(self.write("main.rack", rack))
    }

    pub(crate) fn run(&self, args: &[&str]) -> Outcome {
        let mut baton = Command::new(env!("CARGO_BIN_EXE_baton"));
        let output = baton.args(args).current_dir(&self.0).output().unwrap();
        Outcome {
            status: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    pub(crate) fn succeed(&self, args: &[&str]) -> Outcome {
        let outcome = self.run(args);
        assert_eq!(outcome.status, 0, "{args:?}: {}", outcome.stderr);
        outcome
    }

    /// The rows of `baton plot -`: the frequency, then each trace's level and phase.
    pub(crate) fn plot(&self, args: &[&str]) -> Vec<Vec<f64>> {
        let csv = self.succeed(&[&["plot", "-"], args].concat()).stdout;
        let row = |line: &str| line.split(',').map(|cell| cell.parse().unwrap()).collect();
        let rows: Vec<_> = csv.lines().skip(1).map(row).collect();
        assert!(rows.len() > 500);
        rows
    }
}
