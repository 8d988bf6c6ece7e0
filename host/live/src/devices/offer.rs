//! What a device can do, and the choice among that.

use std::ops::RangeInclusive;

use baton_effects::limits;

use super::host::Host;
use super::request::Direction;
use super::speakers::{self, Speaker};
use crate::error::{Error, Result};

/// Rates in Hz, in rising order.
pub(super) type Rates = Vec<RangeInclusive<u32>>;

#[derive(Clone, Debug)]
pub(crate) struct Offer {
    pub(crate) host: Host,
    pub(crate) id: String,
    pub(super) direction: Direction,
    /// Whether it was taken for being the default, rather than by name.
    pub(crate) is_default: bool,
    /// The rates that it opens at.
    pub(super) rates: Rates,
    /// Those at which the host neither resamples for us nor retunes a device that others share.
    pub(super) own_rates: Rates,
    /// Its channels, for each width at which the host mixes nothing, narrowest first.
    pub(super) layouts: Vec<Vec<Speaker>>,
    /// How many of the channels lead anywhere, if not all do.
    pub(super) wired: Option<usize>,
    pub(super) blocks: RangeInclusive<u32>,
}

/// Which of a device's channels a rack uses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Routing {
    /// The device channel for each of the rack's.
    pub(crate) channels: Vec<usize>,
    /// The channels in the stream.
    pub(crate) width: usize,
}

/// How a stream is to be opened.
#[derive(Clone, Debug)]
pub(crate) struct Choice {
    pub(crate) device: Offer,
    pub(crate) rate: u32,
    pub(crate) width: usize,
    pub(crate) block: u32,
}

fn holds(rates: &Rates, rate: u32) -> bool {
    limits::RATES.contains(&rate) && rates.iter().any(|range| range.contains(&rate))
}

fn within_limits(rates: &Rates) -> impl Iterator<Item = RangeInclusive<u32>> {
    let (least, most) = limits::RATES.into_inner();
    let clamped =
        (rates.iter()).map(move |range| *range.start().max(&least)..=*range.end().min(&most));
    clamped.filter(|range| !range.is_empty())
}

impl Offer {
    fn refuse(&self, why: std::fmt::Arguments<'_>) -> Error {
        Error::Device(format!("{} {why}", self.title()))
    }

    fn title(&self) -> String {
        format!("{}: {} `{}`", self.host, self.direction, self.id)
    }

    /// The rate to run at: `demanded` or an error, else `liked` if that is one of its own.
    pub(crate) fn rate(&self, demanded: Option<u32>, liked: Option<u32>) -> Result<u32> {
        if let Some(rate) = demanded {
            let refusal = || {
                self.refuse(format_args!(
                    "runs at {}, not {rate} Hz",
                    hertz(&self.rates)
                ))
            };
            return holds(&self.rates, rate).then_some(rate).ok_or_else(refusal);
        }
        let nearest_to_48k = |rates| {
            let each = within_limits(rates).map(|range| 48_000.clamp(*range.start(), *range.end()));
            // A higher rate loses nothing.
            each.min_by_key(|&rate| (rate < 44_100, rate.abs_diff(48_000)))
        };
        (liked.filter(|&rate| holds(&self.own_rates, rate)))
            .or_else(|| nearest_to_48k(&self.own_rates))
            .or_else(|| nearest_to_48k(&self.rates))
            .ok_or_else(|| self.refuse(format_args!("has no rate from 8 to 768 kHz")))
    }

    pub(crate) fn most_channels(&self) -> usize {
        self.layouts.last().map_or(0, Vec::len)
    }

    /// The narrowest stream that reaches these channels. A mono stream may be copied to two.
    pub(crate) fn route(&self, channels: Vec<usize>) -> Result<Routing> {
        let needed = channels.iter().max().map_or(1, |last| last + 1);
        let most = self.most_channels();
        let mut widths = self.layouts.iter().map(Vec::len);
        match widths.find(|&width| width >= needed.max(most.min(2))) {
            Some(width) => Ok(Routing { channels, width }),
            None => Err(self.refuse(format_args!("has {}, and {needed} are needed", count(most)))),
        }
    }

    /// The way to the speakers of a channel mask. `None` if the device names no speakers.
    pub(crate) fn route_to_speakers(&self, mask: u32) -> Result<Option<Routing>> {
        let wanted = speakers::of_mask(mask);
        let names = |layout: &[Speaker]| Vec::from_iter(layout.iter().flatten().copied());
        let fullest = self
            .layouts
            .iter()
            .map(|layout| names(layout))
            .max_by_key(Vec::len);
        let Some(present) = fullest.filter(|names| !names.is_empty()) else {
            return Ok(None);
        };
        let routing = self.layouts.iter().find_map(|layout| {
            let (channels, width) = (speakers::find(&wanted, layout)?, layout.len());
            Some(Routing { channels, width })
        });
        routing.map(Some).ok_or_else(|| Error::MissingSpeakers {
            wanted: wanted.join(" "),
            device: self.id.clone(),
            present: present.join(" "),
        })
    }

    /// A warning that a mask's channels can only be played in their order.
    pub(crate) fn unnamed_speakers(&self, mask: u32) -> String {
        let (title, order) = (self.title(), speakers::of_mask(mask).join(" "));
        format!("{title} does not name its speakers, so its channels get {order}, in that order")
    }

    /// A warning, if some of these channels lead nowhere.
    pub(crate) fn unwired(&self, routing: &Routing) -> Option<String> {
        let wired = self.wired?;
        let mut loose =
            Vec::from_iter(routing.channels.iter().filter(|&&channel| channel >= wired));
        loose.sort_unstable();
        loose.dedup();
        let numbers = Vec::from_iter(loose.iter().map(|&channel| (channel + 1).to_string()));
        let (host, side, numbers) = (self.host, self.direction, numbers.join(", "));
        (!loose.is_empty()).then(|| {
            format!(
                "{host}: the system's {side} has {}, so nothing is connected to {side} {numbers} \
                 until you patch it",
                count(wired)
            )
        })
    }

    /// Settings for a stream. `block` is demanded; otherwise it is as near `usual_block` as can be.
    pub(crate) fn choose(
        &self,
        rate: u32,
        routing: &Routing,
        block: Option<u32>,
        usual_block: u32,
    ) -> Result<Choice> {
        let (least, most) = self.blocks.clone().into_inner();
        let block = block.unwrap_or(usual_block.min(most).max(least));
        if !self.blocks.contains(&block) {
            let hint = if least == most {
                ": the server sets that"
            } else {
                ""
            };
            let blocks = span(self.blocks.clone());
            return Err(self.refuse(format_args!(
                "takes blocks of {blocks} frames, not {block}{hint}"
            )));
        }
        Ok(Choice {
            device: self.clone(),
            rate,
            width: routing.width,
            block,
        })
    }

    /// Its channels, rates and blocks, in one line.
    pub(super) fn summary(&self) -> String {
        let mut text = match (&self.layouts[..], self.wired) {
            (_, Some(wired)) => count(wired),
            ([only], _) => count(only.len()),
            _ => format!("up to {}", count(self.most_channels())),
        };
        let widest = self
            .layouts
            .last()
            .into_iter()
            .flatten()
            .take(self.wired.unwrap_or(usize::MAX));
        if let Some(names @ [_, _, _, ..]) = widest.copied().collect::<Option<Vec<_>>>().as_deref()
        {
            text += &format!(" ({})", names.join(" "));
        }
        text += &format!(", {}", hertz(&self.own_rates));
        if self.blocks.start() == self.blocks.end() {
            text += &format!(", blocks of {} frames", self.blocks.start());
        }
        text
    }
}

fn count(channels: usize) -> String {
    format!("{channels} channel{}", if channels == 1 { "" } else { "s" })
}

fn hertz(rates: &Rates) -> String {
    format!(
        "{} Hz",
        Vec::from_iter(within_limits(rates).map(span)).join(", ")
    )
}

fn span(range: RangeInclusive<u32>) -> String {
    match range.into_inner() {
        (least, most) if least == most => least.to_string(),
        (least, most) => format!("{least} to {most}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An interface with eight channels or none, at two rates.
    fn interface() -> Offer {
        let rates = vec![44_100..=44_100, 96_000..=96_000];
        Offer {
            host: Host::all()[0],
            id: "card".into(),
            direction: Direction::Output,
            is_default: false,
            own_rates: rates.clone(),
            rates,
            layouts: vec![vec![None; 8]],
            wired: None,
            blocks: 16..=128,
        }
    }

    #[test]
    fn what_is_not_demanded_is_fitted_to_the_device() {
        let offer = interface();
        assert_eq!(offer.rate(None, Some(96_000)).unwrap(), 96_000);
        assert_eq!(offer.rate(None, Some(48_000)).unwrap(), 44_100);
        let routing = offer.route(vec![0, 1]).unwrap();
        let choice = offer.choose(96_000, &routing, None, 256).unwrap();
        assert_eq!((choice.width, choice.block), (8, 128));
    }

    #[test]
    fn a_shared_device_keeps_its_rate_unless_another_is_demanded() {
        let mut offer = interface();
        offer.own_rates = vec![96_000..=96_000];
        assert_eq!(offer.rate(None, Some(44_100)).unwrap(), 96_000);
        assert_eq!(offer.rate(Some(44_100), None).unwrap(), 44_100);
    }

    #[test]
    fn a_refusal_says_what_is_available() {
        let offer = interface();
        let says = |error: Error, text| assert!(error.to_string().contains(text), "{error}");
        says(
            offer.rate(Some(48_000), None).unwrap_err(),
            "44100, 96000 Hz, not 48000",
        );
        let routing = offer.route(vec![0]).unwrap();
        says(
            offer.choose(96_000, &routing, Some(8), 256).unwrap_err(),
            "16 to 128 frames, not 8",
        );
        says(offer.route(vec![8]).unwrap_err(), "has 8 channels, and 9");
    }
}
