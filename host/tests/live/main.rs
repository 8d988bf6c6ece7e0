//! `baton play`, `live` and `devices` against real sound servers that each test starts for itself.
//!
//! A busy machine makes callbacks late but cannot change samples, so only samples are asserted.

#![cfg(all(feature = "live", target_os = "linux"))]

mod alsa;
mod channels;
mod feedback;
mod gig;
mod jack;
mod living_room;
mod osc;
mod playlists;
mod process;
mod pulse_server;
mod pulseaudio;
mod recipes;
mod reloads;
mod signal;
mod studio;
