//! An amp model's weights. Whoever makes one sees to it that their sizes agree.

use std::fmt;

/// A network that was trained to sound like an amplifier, at one size or several.
#[derive(Clone, PartialEq)]
pub struct Model {
    /// The rate that it was trained at.
    pub rate: u32,
    /// At least one, smallest first, each with its loudness in dB if that is known.
    pub sizes: Vec<(Network, Option<f64>)>,
}

/// One channel in, and one out.
#[derive(Clone, PartialEq)]
pub enum Network {
    /// The last stack's head is the output.
    WaveNet(Vec<Stack>),
    /// Cells in series, and the head that reads the last.
    Lstm(Vec<Cell>, Convolution),
}

/// Layers of one width, whose activations add up to the input of its head.
#[derive(Clone, PartialEq)]
pub struct Stack {
    /// From the audio, or from the stack before, to this width.
    pub intake: Convolution,
    /// At least one.
    pub layers: Vec<Layer>,
    /// The next stack's sum starts from this.
    pub head: Convolution,
}

/// It passes on `x + mix(activation(dilated(x) + audio_weights × audio))`.
#[derive(Clone, PartialEq)]
#[allow(missing_docs)]
pub struct Layer {
    pub dilated: Convolution,
    pub audio_weights: Vec<f32>,
    pub activation: Activation,
    pub mix: Convolution,
}

/// What bends a layer's sums.
#[derive(Clone, Copy, PartialEq)]
pub enum Activation {
    /// The hyperbolic tangent.
    Tanh,
    /// Clips at ±1.
    HardTanh,
    /// Scales what is below 0 by this slope, from 0 to 1.
    Rectifier(f32),
}

/// A causal convolution. With one tap it is a matrix.
#[derive(Clone, PartialEq)]
#[allow(missing_docs)]
pub struct Convolution {
    pub inputs: usize,
    pub taps: usize,
    /// The frames between two taps.
    pub dilation: usize,
    /// By output, then by input, then by tap from the oldest.
    pub weights: Vec<f32>,
    /// One for each output.
    pub biases: Vec<f32>,
}

/// One layer of long short-term memory.
#[derive(Clone, PartialEq)]
pub struct Cell {
    /// From its input and then its own output, to the input, forget, cell and output gates.
    pub gates: Convolution,
    /// Its output before the first frame.
    pub output: Vec<f32>,
    /// Its memory before the first frame.
    pub memory: Vec<f32>,
}

impl Convolution {
    pub(super) fn outputs(&self) -> usize {
        self.biases.len()
    }

    pub(super) fn weight(&self, output: usize, input: usize, tap: usize) -> f32 {
        self.weights[(output * self.inputs + input) * self.taps + tap]
    }

    /// How many frames back its oldest tap reads.
    pub(super) fn reach(&self) -> usize {
        (self.taps - 1) * self.dilation
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.sizes.last() {
            Some((Network::Lstm(..), _)) => "LSTM",
            _ => "WaveNet",
        };
        write!(f, "{kind} at {} Hz", self.rate)
    }
}
