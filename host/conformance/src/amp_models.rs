//! Small amp models with seeded random weights, as Neural Amp Modeler's files.

use crate::noise::Noise;

/// What a model is made of.
#[derive(Clone, Copy, Debug)]
pub enum AmpModel {
    /// Two stacks of tanh layers, as in the A1 standard.
    Stacked,
    /// One stack of leaky rectifiers with long kernels, as in A2.
    Leaky,
    /// Two layers of LSTM.
    Recurrent,
}

const STACKED: &str = r#"{"layers": [
    {"input_size": 1, "condition_size": 1, "head_size": 3, "channels": 6, "kernel_size": 3,
     "dilations": [1, 2, 64, 100], "activation": "Tanh", "gated": false, "head_bias": false},
    {"input_size": 6, "condition_size": 1, "head_size": 1, "channels": 3, "kernel_size": 3,
     "dilations": [1, 16], "activation": "Tanh", "gated": false, "head_bias": true}
], "head": null, "head_scale": 0.5}"#;
const LEAKY: &str = r#"{"layers": [
    {"input_size": 1, "condition_size": 1, "channels": 5, "kernel_sizes": [6, 15, 2],
     "dilations": [1, 13, 41], "activation": {"type": "LeakyReLU", "negative_slope": 0.01},
     "head": {"out_channels": 1, "kernel_size": 16, "bias": true}}
], "head": null, "head_scale": 0.5}"#;
const RECURRENT: &str = r#"{"input_size": 1, "hidden_size": 18, "num_layers": 2}"#;

impl AmpModel {
    /// The file's text. With a `bias` of 0, silence stays silent.
    pub fn text(self, bias: f32) -> String {
        // Runs of weights, each as its length and its scale.
        let sum = |inputs: usize, outputs: usize| (inputs * outputs, (inputs as f32).powf(-0.5));
        let stack = |inputs, width, taps: &[usize]| {
            let layer = |&taps: &usize| {
                let biases = (width, bias);
                [
                    sum(width * taps, width),
                    biases,
                    sum(1, width),
                    sum(width, width),
                    biases,
                ]
            };
            [
                vec![sum(inputs, width)],
                taps.iter().flat_map(layer).collect(),
            ]
            .concat()
        };
        let cell = |inputs: usize| vec![sum(inputs + 18, 72), (72 + 36, bias)];
        let (architecture, config, runs) = match self {
            Self::Stacked => (
                "WaveNet",
                STACKED,
                [
                    stack(1, 6, &[3; 4]),
                    vec![sum(6, 3)],
                    stack(6, 3, &[3; 2]),
                    vec![sum(3, 1)],
                ]
                .concat(),
            ),
            Self::Leaky => (
                "WaveNet",
                LEAKY,
                [stack(1, 5, &[6, 15, 2]), vec![sum(80, 1)]].concat(),
            ),
            Self::Recurrent => (
                "LSTM",
                RECURRENT,
                [cell(1), cell(18), vec![(18, 4.0)]].concat(),
            ),
        };
        let (mut noise, mut weights) = (Noise::new(5), Vec::new());
        for (count, scale) in runs.into_iter().chain([(1, bias)]) {
            weights.extend((0..count).map(|_| scale * (noise.below(2001) as f32 / 1000.0 - 1.0)));
        }
        weights.extend((architecture == "WaveNet").then_some(0.5));
        format!(
            r#"{{"version": "0.7.0", "architecture": "{architecture}", "config": {config},
"metadata": {{"loudness": -12}}, "sample_rate": 48000, "weights": {weights:?}}}"#
        )
    }
}
