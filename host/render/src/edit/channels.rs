//! Makes a stream mono or stereo.

use baton_effects::{Description, Item, Value};
use baton_engine::{Format, Speakers};
use baton_files::{Reader, SampleFormat};

use crate::error::{Error, Result};
use crate::step::{PIECE, floats, read_planes, step};

/// Mono goes to both sides exactly. Anything else is mixed down as `matrix` does.
pub(crate) fn remix(source: Reader, channels: usize) -> Result<Reader> {
    let (from, mut info) = (source.spec(), source.info().clone());
    if from.channels == channels {
        return Ok(source);
    }
    let speakers = info.metadata.speakers;
    info.spec.channels = channels;
    info.metadata.forget_channels();
    let is_placed = speakers == Speakers::BFormat
        || from.channels <= 8
        || speakers.places(from.channels).all(|place| place != 0);
    if channels > 2 || !is_placed {
        return Err(Error::Invalid(format!(
            "cannot make {channels} channels of {}, which has {}: say what goes where with `matrix` in the rack",
            source.name(),
            from.channels
        )));
    }
    if from.channels == 1 {
        let (bytes, mut mono) = (info.format.bytes(), Vec::new());
        return Ok(step(source, info, move |source, pcm| {
            let frames = source.read_pcm(PIECE, &mut mono)?;
            pcm.extend(mono.chunks(bytes).flat_map(|sample| [sample; 2]).flatten());
            Ok(frames == PIECE)
        }));
    }
    let mut mix = Description::new();
    for (preset, _) in [("stereo", 2), ("mono", 1)]
        .into_iter()
        .filter(|(_, count)| (channels..from.channels).contains(count))
    {
        let matrix =
            Item::named("matrix").and_then(|item| item.with("preset", Value::Choice(preset)));
        mix.push(matrix.map_err(Error::internal)?);
    }
    let format = Format::new(from.rate, from.channels).with_speakers(speakers);
    let (mut rack, _) = mix
        .build(format, &Default::default())
        .map_err(Error::internal)?;
    info.format = SampleFormat::F32;
    let (mut input, mut output) = (Vec::new(), vec![Vec::new(); channels]);
    Ok(step(source, info, move |source, pcm| {
        let has_more = read_planes(source, &mut input)?;
        output
            .iter_mut()
            .for_each(|plane| plane.resize(input[0].len(), 0.0));
        rack.process(&input, &mut output);
        floats(&output, pcm);
        Ok(has_more)
    }))
}
