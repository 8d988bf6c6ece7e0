//! The stages by which an EQ file reaches channels by name, as Equalizer APO does.
//!
//! What a name means is known only once the layout is. Each stage therefore carries all that it
//! takes to look one up, and so can be copied or replaced on its own.

mod copy;
mod names;
mod room;
mod select;

pub use copy::{CONSTANT, COPY};
pub use names::is_speaker;
pub use room::ROOM;
pub use select::SELECT;
