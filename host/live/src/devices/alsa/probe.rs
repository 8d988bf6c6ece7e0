//! Tells what a device can do from what ALSA's plug-ins would convert for it.

use std::ffi::CStr;
use std::ptr;

use alsa::pcm::{ChmapType, HwParams};
use alsa::{Output, PCM};
use baton_effects::limits;

use crate::devices::offer::Rates;
use crate::devices::speakers::{self, Speaker};

/// No hardware has this rate, so whatever takes it takes any.
const ODD_RATE: u32 = 47_001;
const USUAL_RATES: [u32; 15] = [
    8_000, 11_025, 16_000, 22_050, 32_000, 44_100, 48_000, 64_000, 88_200, 96_000, 176_400,
    192_000, 352_800, 384_000, 768_000,
];
/// The order of a surround device that gives no other.
const USUAL_ORDER: [&str; 8] = ["FL", "FR", "RL", "RR", "FC", "LFE", "SL", "SR"];
/// `SND_PCM_NONBLOCK | SND_PCM_NO_AUTO_CHANNELS`.
const UNMIXED: i32 = 0x1 | 0x2_0000;

pub(super) fn rates(params: &HwParams<'_>) -> alsa::Result<Rates> {
    let (least, most) = (params.get_rate_min()?, params.get_rate_max()?);
    if params.test_rate(ODD_RATE).is_ok() {
        return Ok(vec![least..=most]);
    }
    let mut rates = Vec::from_iter(USUAL_RATES.into_iter().chain([least, most]));
    rates.retain(|&rate| params.test_rate(rate).is_ok());
    rates.sort_unstable();
    rates.dedup();
    Ok(rates.into_iter().map(|rate| rate..=rate).collect())
}

/// The rates at which no plug-in resamples. `plug` can be told not to. `rate` cannot, but describes
/// itself with the rate that it converts to.
pub(super) fn own_rates(pcm: &PCM) -> alsa::Result<Rates> {
    let description = description(pcm)?;
    if let Some((_, rest)) = description.rsplit_once("Rate conversion PCM (")
        && let Some(Ok(rate)) = rest.split([',', ')']).next().map(str::parse)
    {
        return Ok(vec![rate..=rate]);
    }
    let params = HwParams::any(pcm)?;
    params.set_rate_resample(false)?;
    rates(&params)
}

/// Whether the device is the plug-in that leads to PulseAudio or PipeWire.
pub(super) fn is_server(pcm: &PCM) -> bool {
    description(pcm)
        .is_ok_and(|text| text.contains("PulseAudio PCM") || text.contains("PipeWire PCM"))
}

/// Each plug-in of the chain, in words.
fn description(pcm: &PCM) -> alsa::Result<String> {
    let mut text = Output::buffer_open()?;
    pcm.dump(&mut text)?;
    Ok(text.to_string())
}

/// The widths that `plug` passes on as they are. At any other it drops or mixes channels.
pub(super) fn widths(id: &CStr, direction: alsa::Direction) -> alsa::Result<Vec<usize>> {
    use alsa_sys::*;
    let stream = match direction {
        alsa::Direction::Capture => SND_PCM_STREAM_CAPTURE,
        alsa::Direction::Playback => SND_PCM_STREAM_PLAYBACK,
    };
    let (mut pcm, mut params) = (ptr::null_mut(), ptr::null_mut());
    // SAFETY: the `alsa` crate cannot open in this mode. Each pointer is used only after the call
    // that makes it has succeeded, and is released once.
    unsafe {
        if let code @ ..0 = snd_pcm_open(&mut pcm, id.as_ptr(), stream, UNMIXED) {
            return Err(alsa::Error::new("snd_pcm_open", -code));
        }
        let mut widths = Vec::new();
        if snd_pcm_hw_params_malloc(&mut params) == 0 {
            if snd_pcm_hw_params_any(pcm, params) >= 0 {
                let takes = |&width: &usize| {
                    snd_pcm_hw_params_test_channels(pcm, params, width as u32) == 0
                };
                widths.extend((1..=2 * limits::CHANNELS).filter(takes));
            }
            snd_pcm_hw_params_free(params);
        }
        snd_pcm_close(pcm);
        Ok(widths)
    }
}

/// The speakers at each of these widths.
pub(super) fn layouts(pcm: &PCM, widths: &[usize]) -> Vec<Vec<Speaker>> {
    // A map that can be changed, as HDMI's can, is in the usual order until it is.
    let fixed = pcm.query_chmaps().filter_map(|(kind, map)| {
        let names = (kind != ChmapType::Var).then(|| map.to_string())?;
        Some(Vec::from_iter(names.split(' ').map(speakers::named)))
    });
    let mut maps = Vec::from_iter(fixed);
    maps.extend(
        (1..=USUAL_ORDER.len())
            .map(|width| Vec::from_iter(USUAL_ORDER[..width].iter().copied().map(Some))),
    );
    let layout = |&width| {
        maps.iter()
            .find(|map| map.len() == width)
            .cloned()
            .unwrap_or(vec![None; width])
    };
    widths.iter().map(layout).collect()
}
