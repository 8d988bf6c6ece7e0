//! The file that a render ends in.

use std::path::{Path, PathBuf};

use baton_files::destination::folder_of;
use baton_files::metadata::Metadata;
use baton_files::{Container, Reader, SampleFormat, Writer, WriterSettings};

use crate::error::{Error, Result};
use crate::meter::Reading;
use crate::output::{Output, Target};
use crate::record::Record;
use crate::run::Run;
use crate::spool::Place;
use crate::step::PIECE;
use crate::summary::Watcher;
use crate::tap::{Peaks, Tap};
use crate::{Summary, Warning};

pub(crate) struct Delivery {
    path: PathBuf,
    settings: WriterSettings,
    /// Where its audio may wait.
    pub(crate) place: Place,
}

impl Delivery {
    pub(crate) fn place_for(path: &Path) -> Place {
        if is_stream(path) {
            Place::Temporary
        } else {
            Place::Folder(folder_of(path).into())
        }
    }

    pub(crate) fn new(
        run: &mut Run,
        container: Container,
        path: &Path,
        place: Place,
    ) -> Result<Self> {
        let max_frames = run.most_frames();
        let Record {
            options,
            origin,
            spec,
            is_copy,
            metadata,
            warnings,
            ..
        } = &mut run.record;
        options.check_container(container)?;
        for (key, value) in &options.tags {
            metadata.set_tag(key, value)?;
        }
        let format = match options.format {
            Some(format) => format,
            None if container.is_lossy() => SampleFormat::F32,
            None if container.check(origin.format).is_err() => {
                warnings.push(Warning::Narrowed(origin.format));
                SampleFormat::S24
            }
            None => origin.format,
        };
        if options.shaped && format.bits() > 24 {
            return Err(Error::Undithered(format));
        }
        // Resampled audio is `f64` by now, so it counts as reduced.
        let is_reduced = format.bits() < run.reader.info().format.bits();
        let mut settings = WriterSettings::new(container, *spec, format);
        settings.dither = options.dither && (is_reduced || !*is_copy);
        settings.spare_exact = !is_reduced;
        (settings.shaped, settings.seed) = (options.shaped, options.seed);
        (settings.bitrate, settings.replace) = (options.bitrate, options.replace);
        settings.max_frames = max_frames;
        let path = path.into();
        Ok(Self {
            path,
            settings,
            place,
        })
    }

    /// Writes a render that need not wait for its end.
    pub(crate) fn straight_from(&self, mut run: Run, progress: Watcher) -> Result<Summary> {
        let mut writer = self.open(&mut run.record)?;
        let mut tap = run.record.output_tap(self.saturates())?;
        let fades = run.record.fades();
        let output = Output::new(Target::File(&mut writer), tap.as_mut());
        let record = run.play(fades, output, progress)?;
        self.close(writer, record, tap.as_mut().map(|tap| tap.finish()))
    }

    pub(crate) fn is_lossy(&self) -> bool {
        self.settings.container.is_lossy()
    }

    pub(crate) fn saturates(&self) -> bool {
        !matches!(self.settings.format, SampleFormat::F32 | SampleFormat::F64)
    }

    /// Fails now if a file could not be made later. A pipe would take this for its end.
    pub(crate) fn probe(&self, record: &Record) -> Result<()> {
        if !is_stream(&self.path) {
            Writer::create_with(&self.path, self.settings, &record.metadata)?;
        }
        Ok(())
    }

    pub(crate) fn open(&self, record: &mut Record) -> Result<Writer> {
        let metadata = std::mem::take(&mut record.metadata);
        Ok(Writer::create_with(
            &self.path,
            self.settings,
            &record.adapt(metadata),
        )?)
    }

    pub(crate) fn close(
        &self,
        writer: Writer,
        mut record: Record,
        output: Option<Reading>,
    ) -> Result<Summary> {
        let late = std::mem::take(&mut record.late);
        let written = writer.finish_with(record.adapt(late).chunks)?;
        let dropped = std::mem::take(&mut record.dropped);
        let holds_chunks = matches!(self.settings.container, Container::Wav | Container::Flac);
        if !dropped.is_empty() && holds_chunks {
            record.warnings.push(Warning::MetadataDropped(dropped));
        }
        if !written.lost_chunks.is_empty() {
            record.warnings.push(Warning::MetadataLate);
        }
        if written.clipped > 0 {
            record.warnings.push(Warning::Clipped(written.clipped));
        }
        Ok(record.into_summary(written.frames, written.clipped, output))
    }

    /// Encodes what `play` gives to a temporary file, and measures that as a player would hear it.
    pub(crate) fn rehearse(
        &self,
        record: &Record,
        play: impl FnOnce(Output) -> Result<()>,
    ) -> Result<Reading> {
        let mut settings = self.settings;
        settings.container = match settings.container {
            Container::Mp4 => Container::M4a,
            Container::Webm => Container::Opus,
            container => container,
        };
        let folder = match &self.place {
            Place::Folder(folder) => folder.clone(),
            _ => std::env::temp_dir(),
        };
        // Only a name is taken, so that an interrupt finds no file for as long as can be.
        let name = tempfile::Builder::new()
            .prefix(".baton-")
            .suffix(".part")
            .make_in(folder, |_| Ok(()));
        let path = name
            .map_err(Error::temporary_file("create"))?
            .into_temp_path();
        let mut metadata = Metadata::default();
        (metadata.speakers, settings.replace) = (record.speakers, false);
        let mut writer = Writer::create_with(&path, settings, &metadata)?;
        play(Output::new(Target::File(&mut writer), None))?;
        writer.finish()?;

        let mut reader = Reader::open(&path)?;
        // ffmpeg, which reads surround AAC, needs the name.
        let _path = (settings.container == Container::M4a).then_some(path);
        let mut tap = Tap::new(reader.spec(), record.speakers, Peaks::Standard)?;
        let mut pcm = Vec::new();
        while reader.read_pcm(PIECE, &mut pcm)? > 0 {
            tap.add_pcm(&pcm, reader.info().format);
        }
        Ok(tap.finish())
    }
}

fn is_stream(path: &Path) -> bool {
    baton_files::stdout::is_named_by(path)
        || path
            .metadata()
            .is_ok_and(|found| !found.is_file() && !found.is_dir())
}
