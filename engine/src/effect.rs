//! What a stage's author implements.

use std::any::Any;

use crate::{Block, Course, Error, GainMeter, Tail};

/// Something that processes audio in place.
///
/// Build it, with all its memory, for the [`Format`](crate::Format) that
/// [`RackBuilder::format`](crate::RackBuilder::format) reports. The engine takes care of bypass,
/// dry/wet mix, parameter smoothing and denormals.
pub trait Effect: Any + Send {
    /// Processes a block. The output must not depend on how the stream is cut into blocks.
    /// *Audio thread.*
    fn process(&mut self, block: &mut Block) -> Result<(), Error>;

    /// Takes a new value for the parameter at this index of the stage's [`Panel`](crate::Panel).
    ///
    /// Every parameter is set before the first block. While one glides or follows automation it is
    /// set for each frame, and blocks are one frame long, unless the effect can
    /// [`follow`](Self::follow) it. *Audio thread.*
    fn set(&mut self, _param: usize, _value: f64) {}

    /// Offers a parameter's coming values all at once, so that blocks stay long while it moves.
    ///
    /// Steps and corners fall between courses, and where a course starts and ends does not depend
    /// on the blocks. Return `false` for one that bends too much to interpolate: a shorter one is
    /// offered, and in the end a steady one for each frame. A steady course that is refused goes to
    /// [`set`](Self::set). The default refuses everything. *Audio thread.*
    fn follow(&mut self, _param: usize, _course: &Course<'_>) -> bool {
        false
    }

    /// Forgets all past audio. It is also called once when the rack is built. *Audio thread.*
    fn reset(&mut self) {}

    /// By how many frames the output lags the input. Asked once, when the stage is made.
    fn latency(&self) -> usize {
        0
    }

    /// What rings on after the input ends. Asked once, when the stage is made.
    fn tail(&self) -> Option<Tail> {
        None
    }

    /// How many channels [`process`](Self::process) leaves in the block, if it changes the count.
    /// Asked once, when the stage is made.
    fn output_channels(&self) -> Option<usize> {
        None
    }

    /// Takes over the running state of `old`, for [`Rack::adopt`](crate::Rack::adopt). The indices
    /// are 0 except in [fused](crate::Stage::fused) stages.
    ///
    /// Returning `false`, as the default does, lets the engine swap the two effects whole. A panic
    /// is a fault of the new stage. *Audio thread.*
    fn adopt(&mut self, _member: usize, _old: &mut dyn Effect, _old_member: usize) -> bool {
        false
    }

    /// Which member of a [fused](crate::Stage::fused) stage is to blame for its fault. It is asked
    /// once for each fault, and the effect is reset before it runs again. *Audio thread.*
    fn failed_member(&mut self) -> usize {
        0
    }

    /// Puts its oscillators where they would be after this many frames at their present rates.
    /// *Audio thread.*
    #[doc(hidden)]
    fn seek(&mut self, _frames: f64) {}

    /// Starts to count its gain reduction, if it has any, and gives the meter. It may allocate.
    #[doc(hidden)]
    fn gain_meter(&mut self) -> Option<GainMeter> {
        None
    }
}

/// The memory of a [coroutine stage](crate::Stage::coroutine), which the rack owns and lends to it.
pub trait State: Any + Send {
    /// Forgets all past audio, before the coroutine starts or starts again. *Audio thread.*
    fn reset(&mut self) {}
}

impl State for () {}
