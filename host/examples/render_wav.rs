//! Reads a WAV file with hound, renders it in memory, and writes it with hound.
//!
//!     cargo run --release --example render_wav -- in.wav out.wav 'highpass 80; reverb mix=20%'

use std::error::Error;
use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use baton_language::RackFile;
use baton_render::{Options, Spec, render_samples};
use hound::{SampleFormat, WavReader, WavSpec, WavWriter};

fn main() -> std::process::ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let result = match &arguments[..] {
        [input, output, rack] => render(input.as_ref(), output.as_ref(), &rack.to_string_lossy()),
        _ => Err("usage: render_wav IN.wav OUT.wav RACK".into()),
    };
    if let Err(error) = &result {
        eprintln!("error: {error}");
    }
    u8::from(result.is_err()).into()
}

/// `output` must not exist yet. It gets 32-bit floats, which neither clip nor need dither.
pub(crate) fn render(input: &Path, output: &Path, rack: &str) -> Result<(), Box<dyn Error>> {
    let rack = RackFile::parse(rack)?;

    let mut reader = WavReader::open(input)?;
    let wav = reader.spec();
    let step = 2f32.powi(1 - i32::from(wav.bits_per_sample));
    let samples: hound::Result<Vec<f32>> = match wav.sample_format {
        SampleFormat::Float => reader.samples().collect(),
        SampleFormat::Int => (reader.samples::<i32>())
            .map(|sample| Ok(sample? as f32 * step))
            .collect(),
    };

    // The result lines up with the input, and goes on until echoes have died away.
    let spec = Spec::new(wav.sample_rate, wav.channels.into())?;
    let (samples, summary) = render_samples(&rack, samples?, spec, &Options::default())?;
    for warning in &summary.warnings {
        eprintln!("warning: {warning}");
    }

    // A rack may change the number of channels.
    let wav = WavSpec {
        channels: summary.spec.channels.try_into()?,
        sample_rate: summary.spec.rate,
        bits_per_sample: 32,
        sample_format: SampleFormat::Float,
    };
    let mut writer = WavWriter::new(BufWriter::new(File::create_new(output)?), wav)?;
    for sample in samples {
        writer.write_sample(sample)?;
    }
    Ok(writer.finalize()?)
}
