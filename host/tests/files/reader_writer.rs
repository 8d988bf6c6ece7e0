//! Reading and writing from a program.

use std::io::ErrorKind;

use baton_host::files::{Container, Error, Reader, SampleFormat, Spec, Writer, WriterSettings};

use crate::studio::Studio;

const STEREO: Spec = Spec {
    rate: 44_100,
    channels: 2,
};

fn settings(container: Container) -> WriterSettings {
    WriterSettings::new(container, STEREO, SampleFormat::S16)
}

#[test]
fn what_is_written_in_either_layout_is_read_in_either() {
    let studio = Studio::new();
    let want = [0.5, -0.5, 0.25, -0.25, 0.125, -1.0];
    for name in ["out.wav", "out.flac", "out.raw"] {
        let (path, container) = (studio.path(name), Container::for_path(name).unwrap());
        let mut writer = Writer::create(&path, settings(container)).unwrap();
        writer.write(&[[0.5, 0.25], [-0.5, -0.25]]).unwrap();
        writer.write_interleaved(&[0.125, -2.0]).unwrap();
        assert!(!path.exists());
        let written = writer.finish().unwrap();
        assert_eq!((written.frames, written.clipped), (3, 1));

        let mut reader = if container == Container::Raw {
            Reader::open_raw(&path, SampleFormat::S16, STEREO).unwrap()
        } else {
            assert_eq!(studio.by_ffmpeg(name), want);
            Reader::open(&path).unwrap()
        };
        let info = reader.info();
        assert_eq!(
            (info.spec, info.format, info.frames),
            (STEREO, SampleFormat::S16, Some(3))
        );
        let (mut planes, mut frames) = ([[0f32]; 2], [0f64; 8]);
        assert_eq!(reader.read(&mut planes).unwrap(), 1);
        assert_eq!(reader.read_interleaved(&mut frames).unwrap(), 2);
        assert_eq!((planes, &frames[..4]), ([[0.5], [-0.5]], &want[2..]));
        assert_eq!(reader.read(&mut planes).unwrap(), 0);
        assert!(reader.findings().warnings.is_empty());
    }
}

#[test]
fn a_buffer_of_the_wrong_shape_is_refused_and_costs_no_audio() {
    let studio = Studio::new();
    let mut reader = Reader::from_interleaved([0.5, 0.25], STEREO).unwrap();
    let mut writer = Writer::create(studio.path("out.wav"), settings(Container::Wav)).unwrap();
    for lengths in [&[][..], &[1], &[1, 2], &[2, 1], &[1, 1, 1]] {
        let mut planes: Vec<_> = lengths.iter().map(|&length| vec![0f32; length]).collect();
        assert!(matches!(reader.read(&mut planes), Err(Error::Ragged(2))));
        assert!(matches!(writer.write(&planes), Err(Error::Ragged(2))));
    }
    assert!(matches!(
        reader.read_interleaved(&mut [0f32; 3]),
        Err(Error::Ragged(2))
    ));
    assert!(matches!(
        writer.write_interleaved(&[0.0; 3]),
        Err(Error::Ragged(2))
    ));
    writer.write(&reader.read_to_end(1).unwrap()).unwrap();
    writer.finish().unwrap();
    assert_eq!(studio.samples("out.wav"), [0.5, 0.25]);
}

#[test]
fn an_impossible_spec_is_refused_wherever_one_is_taken() {
    let studio = Studio::new();
    for (rate, channels) in [(48_000, 0), (48_000, usize::MAX), (0, 1), (768_001, 1)] {
        let spec = Spec { rate, channels };
        let settings = WriterSettings::new(Container::Wav, spec, SampleFormat::F32);
        for error in [
            Reader::from_interleaved([], spec).unwrap_err(),
            Reader::open_raw("/dev/null", SampleFormat::F32, spec).unwrap_err(),
            Writer::create(studio.path("out.wav"), settings).unwrap_err(),
        ] {
            assert!(
                matches!(error, Error::Channels(_) | Error::Rate(_)),
                "{error}"
            );
        }
    }
    assert!(studio.files().is_empty());
}

#[test]
fn a_missing_input_is_told_from_a_damaged_one() {
    let studio = Studio::new();
    studio.write("cut.wav", b"RIFF\0\0\0\0WAVE");
    let open = |name| Reader::open(studio.path(name)).unwrap_err();
    assert!(
        matches!(open("gone.wav"), Error::Read { source, .. } if source.kind() == ErrorKind::NotFound)
    );
    assert!(matches!(open("cut.wav"), Error::Unreadable { .. }));
}

#[test]
fn an_unfinished_writer_leaves_nothing() {
    let studio = Studio::new();
    let mut writer = Writer::create(studio.path("out.flac"), settings(Container::Flac)).unwrap();
    writer.write_interleaved(&[0.5; 20_000]).unwrap();
    drop(writer);
    assert!(studio.files().is_empty());
}

#[test]
#[cfg(target_os = "linux")]
fn a_writer_that_has_failed_cannot_be_finished() {
    let mut writer = Writer::create("/dev/full", settings(Container::Raw)).unwrap();
    let error = writer.write_interleaved(&[0.0; 2]).unwrap_err();
    assert!(
        matches!(error, Error::Write { source, .. } if source.kind() == ErrorKind::StorageFull)
    );
    writer.finish().unwrap_err();
}
