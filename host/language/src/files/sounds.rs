//! The files that become a stage's value: audio, responses and amp models.

use std::sync::Arc;

use baton_effects::{Clip, Value, limits};

use super::{FILE_BYTES, Files, Found, TOO_LONG, bytes_of, text_of, unreadable};
use crate::coefficients::{self, Form};
use crate::cursor::Cursor;
use crate::diagnostic::Flaw;
use crate::loader::LoadError;
use crate::nam;
use crate::source::Span;

/// The most samples of audio that one rack reads in all.
const TOTAL_SAMPLES: usize = (limits::MEMORY / size_of::<f32>() as u64) as usize;
/// In the name of a response, this stands for each of the usual rates.
const RATE: &str = "$rate";
const USUAL_RATES: [u32; 15] = [
    8_000, 11_025, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000, 88_200, 96_000, 176_400,
    192_000, 352_800, 384_000, 768_000,
];
/// Version 1 of the format reads an audio file as one, whatever its extension.
const SIGNATURES: [&[u8]; 5] = [b"RIFF", b"RF64", b"FORM", b"fLaC", b"OggS"];

impl Files {
    /// The audio file that is named at `span`.
    pub(crate) fn clip(&mut self, name: &str, span: Span) -> Result<Arc<Clip>, Flaw> {
        let Found { path, identity } = self.find(name, span)?;
        if let Some(clip) = self.clips.get(&identity) {
            return Ok(clip.clone());
        }
        let (room, mut warnings) = (TOTAL_SAMPLES.saturating_sub(self.clip_samples), Vec::new());
        let clip = match self.loader.load(&path, room, &mut warnings) {
            Ok(clip) => Arc::new(clip),
            Err(error @ LoadError::TooLong) => return Err(unreadable(&path, Some(span), error)),
            Err(error) => return Err(Flaw::new(span, error.to_string())),
        };
        self.clip_samples += clip.frames() * clip.channels().len();
        for warning in warnings {
            self.warn(Flaw::new(span, warning));
        }
        self.clips.insert(identity, clip.clone());
        Ok(clip)
    }

    /// An impulse response: audio or bare coefficients, or a file for each rate.
    pub(crate) fn response(&mut self, name: &str, span: Span) -> Result<Arc<Clip>, Flaw> {
        let literal = self.located(name, span);
        if !name.contains(RATE) || literal.exists() {
            return self.one_response(name, span);
        }
        if let Some(clip) = self.responses.get(&literal) {
            return Ok(clip.clone());
        }
        let mut clips = Vec::new();
        for rate in USUAL_RATES {
            let name = name.replace(RATE, &rate.to_string());
            if self.located(&name, span).exists() {
                let clip = self.one_response(&name, span)?;
                if ![rate, Clip::NO_RATE].contains(&clip.rate()) {
                    let message = format!("{name} is for {} Hz, not {rate} Hz", clip.rate());
                    return Err(Flaw::new(span, message).help("rename it, or export it again"));
                }
                clips.push(Clip::new(rate, clip.channels().into()));
            }
        }
        if clips.is_empty() {
            let help = format!("`{RATE}` stands for a rate in Hz, such as 44100 or 48000");
            return Err(
                unreadable(&literal, Some(span), "there is no such file for any rate").help(help),
            );
        }
        let clip = Arc::new(Clip::at_several_rates(clips));
        self.responses.insert(literal, clip.clone());
        Ok(clip)
    }

    fn one_response(&mut self, name: &str, span: Span) -> Result<Arc<Clip>, Flaw> {
        let Found { path, identity } = self.find(name, span)?;
        let Some(form) = Form::of(&path) else {
            return self.clip(name, span);
        };
        if let Some(clip) = self.responses.get(&identity) {
            return Ok(clip.clone());
        }
        let bytes = bytes_of(&path, Some(span))?;
        let clip = match form {
            _ if SIGNATURES.iter().any(|start| bytes.starts_with(start)) => {
                return self.clip(name, span);
            }
            _ if bytes.len() > FILE_BYTES => return Err(unreadable(&path, Some(span), TOO_LONG)),
            Form::Binary(width) => coefficients::from_binary(&bytes, width)
                .map_err(|why| unreadable(&path, Some(span), why))?,
            Form::Text => {
                let source = self.text(name, span)?;
                let text = self.sources[source].text.clone();
                coefficients::from_text(Cursor::new(&text, source, 0), &mut |flaw| self.warn(flaw))?
            }
        };
        self.clip_samples += clip.frames();
        if self.clip_samples > TOTAL_SAMPLES {
            return Err(unreadable(&path, Some(span), LoadError::TooLong));
        }
        let clip = Arc::new(clip);
        self.responses.insert(identity, clip.clone());
        Ok(clip)
    }

    /// Audio as a value, which is left on the disk if it is long and the loader can do so.
    pub(crate) fn recording(&mut self, name: &str, span: Span) -> Result<Value, Flaw> {
        let Found { path, identity } = self.find(name, span)?;
        if let Some(value) = self.recordings.get(&identity) {
            return Ok(value.clone());
        }
        let mut warnings = Vec::new();
        let value = match self.loader.stream(&path, &mut warnings) {
            Ok(Some(recording)) => Value::Recording(Arc::new(recording)),
            Ok(None) => Value::Audio(self.clip(name, span)?),
            Err(error) => return Err(Flaw::new(span, error.to_string())),
        };
        for warning in warnings {
            self.warn(Flaw::new(span, warning));
        }
        self.recordings.insert(identity, value.clone());
        Ok(value)
    }

    /// The amp model that is named at `span`.
    pub(crate) fn model(&mut self, name: &str, span: Span) -> Result<Value, Flaw> {
        let Found { path, identity } = self.find(name, span)?;
        if let Some(value) = self.models.get(&identity) {
            return Ok(value.clone());
        }
        let text = text_of(&path, Some(span))?;
        self.count(text.len(), Some(span))?;
        let model = nam::read(&text);
        let model = model.map_err(|why| unreadable(&path, Some(span), why))?;
        let value = Value::Model(Arc::new(model));
        self.models.insert(identity, value.clone());
        Ok(value)
    }
}
