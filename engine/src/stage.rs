//! A stage, before it joins a rack.

use std::fmt;

use crate::coroutine::Coroutine;
use crate::transfer::Work;
use crate::{Block, Effect, Error, Panel, Port, SideChains, Speakers, State, Tail};

/// One link of a chain: a coroutine, its state and its [`Panel`].
#[must_use]
pub struct Stage {
    pub(crate) coroutine: Coroutine,
    pub(crate) work: Work,
    pub(crate) panels: Vec<Panel>,
    pub(crate) fused: bool,
    pub(crate) spills: bool,
    pub(crate) latency: usize,
    /// Parameters, each with the part of the latency that lies before it.
    pub(crate) param_latencies: Vec<(usize, usize)>,
    pub(crate) side_chains: SideChains,
    pub(crate) tail: Option<Tail>,
    pub(crate) output_channels: Option<usize>,
    pub(crate) output_speakers: Option<Speakers>,
}

impl fmt::Debug for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stage")
            .field("panels", &self.panels)
            .finish_non_exhaustive()
    }
}

/// Not generic and not inlined, so that the state machine is compiled once, in one piece.
#[inline(never)]
fn effect_coroutine() -> Coroutine {
    Coroutine::new(Port::<()>::run_effect)
}

impl Stage {
    /// A stage that runs an effect. It is named after the effect's type.
    pub fn effect<E: Effect>(effect: E) -> Self {
        let path = std::any::type_name::<E>()
            .split('<')
            .next()
            .unwrap_or_default();
        Self {
            coroutine: effect_coroutine(),
            panels: vec![Panel::new(path.rsplit("::").next().unwrap_or(path))],
            fused: false,
            spills: false,
            latency: effect.latency(),
            param_latencies: Vec::new(),
            side_chains: Vec::new(),
            tail: effect.tail(),
            output_channels: effect.output_channels(),
            output_speakers: None,
            work: Work::Effect(Box::new(effect)),
        }
    }

    /// One effect that does the work of several adjacent stages, each with its own panel.
    ///
    /// [`Effect::set`] numbers the parameters straight through the panels, with one more after each
    /// panel's own: how far that member is engaged, from 0 (bypassed) to 1. The effect must
    /// implement [`Effect::adopt`]. Panics if there are no panels.
    pub fn fused<E: Effect>(effect: E, panels: Vec<Panel>) -> Self {
        assert!(!panels.is_empty(), "a fused stage needs a member");
        Self {
            panels,
            fused: true,
            ..Self::effect(effect)
        }
    }

    /// A stage written as an `async` block.
    ///
    /// `body` is called when the rack is built and again at each reset. The coroutine may finish,
    /// by returning the block that it holds, and is skipped from then on. Its locals are dropped on
    /// the audio thread, so anything on the heap belongs in `state`: see [`Port::with`].
    ///
    /// ```
    /// use baton_engine::{Format, Port, Rack, Stage};
    ///
    /// let mute_two_frames = Stage::coroutine((), |mut port: Port| async move {
    ///     let mut block = port.receive().await;
    ///     while block.position() < 2 {
    ///         let frames = block.frames().min(2 - block.position() as usize);
    ///         block.channels_mut().for_each(|channel| channel[..frames].fill(0.0));
    ///         block = port.pass(block).await;
    ///     }
    ///     Ok(block)
    /// });
    ///
    /// let mut builder = Rack::builder(Format::new(48_000, 1).with_block(1));
    /// builder.push(mute_two_frames);
    /// let mut output = [0.0; 4];
    /// builder.build().process_interleaved(&[1.0; 4], &mut output);
    /// assert_eq!(output, [0.0, 0.0, 1.0, 1.0]);
    /// ```
    pub fn coroutine<S, B, F>(state: S, body: B) -> Self
    where
        S: State,
        B: Fn(Port<S>) -> F + Send + 'static,
        F: Future<Output = Result<Block, Error>> + Send + 'static,
    {
        Self {
            coroutine: Coroutine::new(body),
            work: Work::State(Box::new(state)),
            panels: vec![Panel::new("coroutine")],
            fused: false,
            spills: false,
            latency: 0,
            param_latencies: Vec::new(),
            side_chains: Vec::new(),
            tail: None,
            output_channels: None,
            output_speakers: None,
        }
    }

    /// Gives the stage its name, label and parameters.
    pub fn with_panel(mut self, panel: Panel) -> Self {
        self.panels[0] = panel;
        self
    }

    /// Declares by how many frames the output lags the input.
    pub fn with_latency(self, latency: usize) -> Self {
        Self { latency, ..self }
    }

    /// Declares that a parameter acts on audio that the stage has already delayed by `latency`
    /// frames, so that its automation waits as long. `param` is as [`Effect::set`] numbers it.
    ///
    /// Otherwise a parameter is taken to act on the input, and the [mix](crate::Param::mix) on the
    /// output.
    pub fn with_param_latency(mut self, param: usize, latency: usize) -> Self {
        self.param_latencies.push((param, latency));
        self
    }

    /// Has the envelopes of these parameters follow other audio than the stage's input.
    #[doc(hidden)]
    pub fn with_side_chains(self, side_chains: SideChains) -> Self {
        Self {
            side_chains,
            ..self
        }
    }

    /// Declares what rings on after the input ends.
    pub fn with_tail(self, tail: Option<Tail>) -> Self {
        Self { tail, ..self }
    }

    /// Has a bypass fade only its input, so that what it holds rings out.
    #[doc(hidden)]
    pub fn with_spill(self, spills: bool) -> Self {
        Self { spills, ..self }
    }

    /// Declares how many channels the stage passes on.
    pub fn with_output_channels(self, channels: usize) -> Self {
        Self {
            output_channels: Some(channels),
            ..self
        }
    }

    /// Declares what the channels that it passes on are for. By default they keep their speakers,
    /// unless their count changes.
    pub fn with_output_speakers(self, speakers: Speakers) -> Self {
        Self {
            output_speakers: Some(speakers),
            ..self
        }
    }
}
