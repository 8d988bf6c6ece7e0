//! A call's keywords as a render's options. Each comes as the text that its flag would have.

use std::ops::RangeInclusive;

use baton_files::{Container, SampleFormat};
use baton_render::Options;
use baton_render::flags::{self, Parsed, Target};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// The options, and what goes with them.
pub(crate) struct Request {
    pub(crate) options: Options,
    pub(crate) track: Option<usize>,
    level: Option<Target>,
    true_peak_db: Option<f64>,
}

impl Request {
    pub(crate) fn new(keywords: &[(String, String)]) -> PyResult<Self> {
        thread_local! {
            // Counting the cores reads files, which takes longer than a short render.
            static DEFAULT: Options = Options::default();
        }
        let mut options = DEFAULT.with(Options::clone);
        (options.jobs, options.replace) = (1, true);
        let mut request = Self {
            options,
            track: None,
            level: None,
            true_peak_db: None,
        };
        for (name, text) in keywords {
            let refuse = |why| PyValueError::new_err(format!("{name}={text:?} is refused: {why}"));
            request.take(name, text).map_err(refuse)?;
        }
        request.options.normalize =
            (request.level).and_then(|level| level.under(request.true_peak_db));
        if request.true_peak_db.is_some() && request.options.normalize.is_none() {
            let why = "true_peak goes with a loudness, such as normalize=\"-16LUFS\"";
            return Err(PyValueError::new_err(why));
        }
        Ok(request)
    }

    fn take(&mut self, name: &str, text: &str) -> Parsed<()> {
        let options = &mut self.options;
        match name {
            "rate" => options.rate = Some(flags::rate(text)?),
            "start" => options.start = Some(text.parse()?),
            "duration" => options.duration = Some(text.parse()?),
            "end" => options.end = Some(text.parse()?),
            "channels" => options.channels = Some(count(text, 1..=64)?),
            "speed" => options.speed = flags::factor(text)?,
            "tempo" => options.tempo = flags::factor(text)?,
            "reverse" => options.reverse = switch(text)?,
            "pad" => options.pad = flags::padding(text)?,
            "trim_silence" => options.trim_silence = switch(text)?,
            "max_pause" => options.max_pause = Some(text.parse()?),
            "silence" => options.silence_db = Some(flags::decibels(text)?),
            "fade_in" => options.fade_in = text.parse()?,
            "fade_out" => options.fade_out = text.parse()?,
            "tail" => options.tail = flags::tail(text)?,
            "normalize" => self.level = Some(flags::target(text)?),
            "true_peak" => self.true_peak_db = Some(flags::decibels(text)?),
            "track" => self.track = Some(count(text, 1..=65_535)?),
            "jobs" => options.jobs = count(text, 1..=1024)?,
            "format" => options.format = Some(format(text)?),
            "type" => options.container = Some(container(text)?),
            "bitrate" => options.bitrate = Some(flags::bitrate(text)?),
            "replace" => options.replace = switch(text)?,
            "tag" => options.tags.push(flags::tag(text)?),
            "dither" => {
                (options.dither, options.shaped) = match text {
                    "none" => (false, false),
                    "tpdf" => (true, false),
                    "shaped" => (true, true),
                    _ => return Err("write tpdf, shaped or none".into()),
                }
            }
            _ => return Err("there is no such option".into()),
        }
        Ok(())
    }
}

fn count(text: &str, range: RangeInclusive<usize>) -> Parsed<usize> {
    let count = text.parse().ok().filter(|count| range.contains(count));
    count.ok_or_else(|| {
        format!(
            "give a whole number from {} to {}",
            range.start(),
            range.end()
        )
    })
}

fn switch(text: &str) -> Parsed<bool> {
    match text {
        "on" | "off" => Ok(text == "on"),
        _ => Err("give True or False".into()),
    }
}

fn format(text: &str) -> Parsed<SampleFormat> {
    use SampleFormat::*;
    let named = |format: &SampleFormat| format.to_string().eq_ignore_ascii_case(text);
    let format = [U8, S16, S24, S32, F32, F64].into_iter().find(named);
    format.ok_or_else(|| "write u8, s16, s24, s32, f32 or f64".into())
}

fn container(extension: &str) -> Parsed<Container> {
    Container::for_path(format!("it.{extension}")).map_err(|error| error.to_string())
}
