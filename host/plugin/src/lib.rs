//! baton's racks as CLAP and VST3 plug-ins, from one library.
//!
//! `clap` and `vst3` only translate. An `Instance` is a plug-in on the host's main thread, and its
//! `Player` is the plug-in on the audio thread. This crate has no stable Rust API.
#![doc(hidden)]

mod clap;
mod folder;
mod instance;
mod parameter;
mod player;
mod sheet;
mod source;
mod state;
mod transport;
mod vst3;

pub use self::clap::RackEntry;
pub use self::vst3::GetPluginFactory;
