//! The default loader, and loaders of one's own.

use std::path::Path;

use baton_effects::{Clip, Options, Value};
use baton_engine::Format;
use baton_language::{Diagnostic, LoadError, Loader, RackFile, RackParser};
use hound::{SampleFormat, WavSpec, WavWriter};
use tempfile::TempDir;

/// Reads a rack that convolves with a file that `write` makes.
fn with_response(parser: &RackParser, write: impl FnOnce(&Path)) -> Result<RackFile, Diagnostic> {
    let folder = TempDir::new().unwrap();
    write(&folder.path().join("room.wav"));
    std::fs::write(folder.path().join("a.rack"), "convolve room.wav").unwrap();
    parser.open(folder.path().join("a.rack"))
}

fn write_wav(path: &Path, sample_format: SampleFormat, bits_per_sample: u16) {
    let spec = WavSpec {
        channels: 2,
        sample_rate: 44_100,
        bits_per_sample,
        sample_format,
    };
    let mut writer = WavWriter::create(path, spec).unwrap();
    for sample in [0.5, -1.0, 0.25, 0.0] {
        let whole = f64::from(sample) * f64::from(bits_per_sample - 1).exp2();
        match sample_format {
            SampleFormat::Float => writer.write_sample::<f32>(sample).unwrap(),
            SampleFormat::Int => writer.write_sample(whole as i32).unwrap(),
        }
    }
    writer.finalize().unwrap();
}

#[test]
fn wav_of_each_depth_reads_at_its_level() {
    let whole = [8, 16, 24, 32].map(|bits| (SampleFormat::Int, bits));
    for (format, bits) in whole.into_iter().chain([(SampleFormat::Float, 32)]) {
        let file = with_response(&RackParser::new(), |path| write_wav(path, format, bits)).unwrap();
        let expected = Clip::new(44_100, vec![vec![0.5, 0.25], vec![-1.0, 0.0]]);
        let values = file.description().items()[0].values();
        assert_eq!(values[0], Value::Audio(expected.into()), "{bits} bits");
    }
}

#[test]
fn another_format_or_a_cut_file_is_refused_with_the_fix() {
    let flac = |path: &Path| std::fs::write(path, b"fLaC\0\0\0\x22 and so on").unwrap();
    let cut = |path: &Path| {
        write_wav(path, SampleFormat::Int, 16);
        let bytes = std::fs::read(path).unwrap();
        std::fs::write(path, &bytes[..bytes.len() - 3]).unwrap();
    };
    for write in [flac, cut] {
        let error = with_response(&RackParser::new(), write).unwrap_err();
        assert!(error.message().contains("room.wav"), "{error}");
        assert!(error.message().contains("save it as WAV"), "{error}");
        assert_eq!(error.place().unwrap().column, 10);
    }
}

#[derive(Debug)]
struct Halving {
    samples: usize,
}

impl Loader for Halving {
    fn load(&self, _: &Path, most: usize, warnings: &mut Vec<String>) -> Result<Clip, LoadError> {
        if self.samples > most {
            return Err(LoadError::TooLong);
        }
        warnings.push("it is made up".into());
        Ok(Clip::new(48_000, vec![vec![0.5]]))
    }
}

#[test]
fn a_loader_gives_audio_warnings_and_refusals() {
    let read = |samples| {
        let parser = RackParser::new().loader(Halving { samples });
        with_response(&parser, |path| std::fs::write(path, "").unwrap())
    };
    let built = read(1)
        .unwrap()
        .build(Format::new(48_000, 1), &Options::default());
    let (mut built, mut output) = (built.unwrap(), [0.0]);
    built.rack.process_interleaved(&[1.0], &mut output);
    assert_eq!(
        (output, built.warnings[0].message()),
        ([0.5], "it is made up")
    );
    assert!(read(usize::MAX).unwrap_err().message().contains("4 GiB"));
}
