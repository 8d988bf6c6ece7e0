//! Sound systems and their devices. Only this module talks to them.
//!
//! cpal drives each host that it can drive safely. On PulseAudio it cannot give a stream the
//! device's channel map or stop the server from moving it. On ALSA it cannot open a name that is
//! not listed, pack 24 bits, or tell a device's own rate and channels from a plug-in's. On JACK it
//! has no duplex client, no MIDI and no choice of names. So those three have drivers here.

#[cfg(target_os = "linux")]
mod alsa;
mod driver;
mod finder;
mod health;
mod host;
mod jack;
mod listing;
mod midi;
mod offer;
mod portable;
#[cfg(target_os = "linux")]
mod priority;
#[cfg(target_os = "linux")]
mod pulse;
mod pump;
mod request;
mod speakers;
mod worker;

pub(crate) use finder::Offers;
pub(crate) use health::Health;
pub use host::Host;
pub use listing::list_devices;
pub(crate) use midi::{Midi, MidiMessage, MidiTap};
pub(crate) use offer::{Choice, Offer, Routing};
pub use request::DeviceRequest;
pub(crate) use worker::{Answer, Streams, Worker};
