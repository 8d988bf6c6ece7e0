//! `baton play`, `live` and `devices` against real sound servers that each test starts for itself.
//!
//! A busy machine makes callbacks late but cannot change samples, so only samples are asserted.

#![cfg(all(feature = "live", target_os = "linux"))]

mod alsa;
mod channels;
mod feedback;
mod jack;
mod process;
mod pulse_server;
mod pulseaudio;
mod reloads;
mod signal;
mod studio;
