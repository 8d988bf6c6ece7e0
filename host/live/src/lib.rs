//! The live host: a file or an input device, through a rack, to an output device.
//!
//! The output device's callback drives the rack, fed by a decoder or, across two clocks, by the
//! input device. A [`Session`] is the control thread. It hears of everything else as an event,
//! moves the rack through a [`baton_control::Controller`], and shows itself on a [`Frontend`].
//!
//! It serves the `baton` command, and is not a stable API. For a rack in a callback of your own,
//! take `baton-control`.

#![doc(hidden)]

mod callback;
mod clocks;
mod connection;
mod decoder;
mod devices;
mod error;
mod event;
mod frontend;
mod playlist;
mod realtime;
mod recorder;
mod remote;
mod session;
mod settings;

pub use clocks::Clock;
pub use decoder::{Cue, Playback, Track};
pub use devices::{DeviceRequest, Host, list_devices};
pub use error::Error;
pub use event::Waker;
pub use frontend::{Action, Frontend, Scene};
pub use playlist::files_in;
pub use realtime::Gauges;
pub use session::Session;
pub use settings::{Buffering, Input, Settings};
