//! Amp models against a plain f64 reading of their files.

use baton_conformance::AmpModel;
use baton_effects::SimdLevel;
use baton_engine::Format;
use baton_host::language::RackFile;
use baton_tests::{Audio, build, build_with, error_db, music, options, run, run_in_pieces, sine};
use serde_json::{Value as Json, json};
use tempfile::TempDir;

const MONO: Format = Format::new(48_000, 1);
const MODELS: [AmpModel; 3] = [AmpModel::Stacked, AmpModel::Leaky, AmpModel::Recurrent];

type Signals = Vec<Vec<f64>>;
type Weights<'a> = &'a mut dyn Iterator<Item = f64>;

fn file(model: AmpModel) -> Json {
    serde_json::from_str(&model.text(0.2)).unwrap()
}

/// The stage's text, for a file that lasts as long as the folder.
fn saved(model: &Json) -> (String, TempDir) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("model.nam");
    std::fs::write(&path, model.to_string()).unwrap();
    (format!("amp \"{}\"", path.display()), folder)
}

fn count(value: &Json) -> usize {
    value.as_u64().unwrap() as usize
}

fn convolve(
    input: &Signals,
    outputs: usize,
    [taps, gap]: [usize; 2],
    biased: bool,
    weights: Weights,
) -> Signals {
    let mut sums = vec![vec![0.0; input[0].len()]; outputs];
    for sum in &mut sums {
        for channel in input {
            for (age, weight) in (0..taps).rev().zip(&mut *weights) {
                (sum[age * gap..].iter_mut().zip(channel)).for_each(|(sum, x)| *sum += weight * x);
            }
        }
    }
    for (sum, bias) in sums.iter_mut().filter(|_| biased).zip(weights) {
        sum.iter_mut().for_each(|sum| *sum += bias);
    }
    sums
}

fn add(sums: &mut Signals, more: &Signals) {
    (sums.iter_mut().flatten().zip(more.iter().flatten())).for_each(|(sum, x)| *sum += x);
}

fn wavenet(config: &Json, audio: Signals, weights: Weights) -> Vec<f64> {
    let (mut signal, mut head) = (audio.clone(), Signals::new());
    for stack in config["layers"].as_array().unwrap() {
        let width = count(&stack["channels"]);
        signal = convolve(&signal, width, [1, 1], false, weights);
        head.resize(width, vec![0.0; audio[0].len()]);
        for (index, gap) in stack["dilations"].as_array().unwrap().iter().enumerate() {
            let taps = count(
                stack
                    .get("kernel_size")
                    .unwrap_or(&stack["kernel_sizes"][index]),
            );
            let mut bent = convolve(&signal, width, [taps, count(gap)], true, weights);
            add(&mut bent, &convolve(&audio, width, [1, 1], false, weights));
            for x in bent.iter_mut().flatten() {
                *x = if stack["activation"] == "Tanh" {
                    x.tanh()
                } else {
                    x.max(0.01 * *x)
                };
            }
            add(&mut head, &bent);
            add(&mut signal, &convolve(&bent, width, [1, 1], true, weights));
        }
        head = match stack.get("head") {
            Some(shape) => convolve(&head, 1, [count(&shape["kernel_size"]), 1], true, weights),
            None => convolve(
                &head,
                count(&stack["head_size"]),
                [1, 1],
                stack["head_bias"] == true,
                weights,
            ),
        };
    }
    let scale = weights.next().unwrap();
    head[0].iter().map(|x| scale * x).collect()
}

fn lstm(config: &Json, mut signal: Signals, weights: Weights) -> Vec<f64> {
    let (units, sigmoid) = (count(&config["hidden_size"]), |x: f64| {
        1.0 / (1.0 + (-x).exp())
    });
    for _ in 0..count(&config["num_layers"]) {
        let mut take = |count| Vec::from_iter((&mut *weights).take(count));
        let rows = Vec::from_iter((0..4 * units).map(|_| take(signal.len() + units)));
        let (biases, mut hidden, mut cell) = (take(4 * units), take(units), take(units));
        let mut output = vec![Vec::new(); units];
        for frame in 0..signal[0].len() {
            let inputs = Vec::from_iter(signal.iter().map(|it| it[frame]).chain(hidden.clone()));
            for unit in 0..units {
                let [i, f, g, o] = [0, 1, 2, 3].map(|gate| gate * units + unit).map(|row| {
                    biases[row]
                        + rows[row]
                            .iter()
                            .zip(&inputs)
                            .map(|(w, x)| w * x)
                            .sum::<f64>()
                });
                cell[unit] = sigmoid(f) * cell[unit] + sigmoid(i) * g.tanh();
                hidden[unit] = sigmoid(o) * cell[unit].tanh();
                output[unit].push(hidden[unit]);
            }
        }
        signal = output;
    }
    convolve(&signal, 1, [1, 1], true, weights).remove(0)
}

/// What the model makes of audio that follows a long silence.
fn reference(model: &Json, input: &[f32]) -> Audio {
    const SILENCE: usize = 1000;
    let audio = [0.0; SILENCE].iter().chain(input).map(|&x| f64::from(x));
    let mut weights = model["weights"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it.as_f64().unwrap());
    let network = if model["architecture"] == "LSTM" {
        lstm
    } else {
        wavenet
    };
    let output = network(&model["config"], vec![audio.collect()], &mut weights);
    assert_eq!(weights.next(), None);
    vec![output[SILENCE..].iter().map(|&x| x as f32).collect()]
}

#[test]
fn each_kind_of_model_gives_what_its_weights_say_from_the_first_frame() {
    let input = music(1, 3000);
    for model in MODELS.map(file) {
        let (want, (text, _folder)) = (reference(&model, &input[0]), saved(&model));
        for level in SimdLevel::available() {
            let mut rack = build_with(&text, MONO, &options(level, true));
            let error = error_db(&run_in_pieces(&mut rack, &input, &[64, 1, 37, 300]), &want);
            assert!(
                error < -105.0,
                "{} with {level:?}: {error} dB",
                model["config"]
            );
        }
    }
}

#[test]
fn a_container_plays_either_size_and_normalises_by_that_sizes_loudness() {
    let (mut small, large) = (file(AmpModel::Stacked), file(AmpModel::Leaky));
    small["metadata"]["loudness"] = json!(-38);
    let sizes = json!([{"max_value": 0.5, "model": small}, {"max_value": 1.0, "model": large}]);
    let (text, _folder) = saved(&json!({
        "version": "0.7.0", "architecture": "SlimmableContainer", "config": {"submodels": sizes},
    }));
    let input = music(1, 2000);
    for (keys, model, gain) in [
        ("", &large, 1.0),
        ("size=lite", &small, 1.0),
        ("size=lite normalize", &small, 10.0),
    ] {
        let mut want = reference(model, &input[0]);
        want[0].iter_mut().for_each(|sample| *sample *= gain);
        let error = error_db(
            &run(&mut build(&format!("{text} {keys}"), MONO), &input),
            &want,
        );
        assert!(error < -105.0, "{keys}: {error} dB");
    }
}

#[test]
fn at_another_rate_it_sounds_as_at_its_own() {
    // A tone of 300 Hz comes out with a period of 160 frames, so its harmonics give it at any time.
    let model = file(AmpModel::Stacked);
    let own = reference(&model, &sine(1, 1600, 1.0 / 160.0, 0.5)[0]).remove(0);
    let harmonics = Vec::from_iter(
        (0..40).map(|n| baton_tests::gain_at(&own[1440..], f64::from(n) / 160.0) / 80.0),
    );
    let at = |turns: f64| {
        let terms = (0..).zip(&harmonics).map(|(n, gain)| {
            let phase = std::f64::consts::TAU * f64::from(n) * turns + gain.arg();
            gain.norm() * phase.cos() * if n == 0 { 0.5 } else { 1.0 }
        });
        terms.sum::<f64>() as f32
    };
    let (text, _folder) = saved(&model);
    for (rate, latency) in [(44_100, 48), (96_000, 96), (47_999, 48), (192_000, 192)] {
        let (mut rack, step) = (build(&text, Format::new(rate, 1)), 300.0 / f64::from(rate));
        assert_eq!(rack.latency(), latency);
        let got = run(&mut rack, &sine(1, 8000, step, 0.5))[0][4000..].to_vec();
        let want = (4000..8000)
            .map(|frame| at((frame - latency) as f64 * step))
            .collect();
        let error = error_db(&vec![got], &[want]);
        assert!(error < -75.0, "at {rate} Hz: {error} dB");
    }
}

#[test]
fn a_file_that_cannot_be_run_says_why() {
    let short = json!(file(AmpModel::Stacked)["weights"].as_array().unwrap()[1..]);
    for (place, value, answer) in [
        (
            "/architecture",
            json!("ConvNet"),
            "its architecture is \"ConvNet\"",
        ),
        ("/weights", short, "weights, and its layers need"),
        ("/weights/3", json!(1e99), "must be a list of numbers"),
        ("/version", json!("0.4.0"), "baton reads 0.5 to 0.7"),
        ("/sample_rate", json!(10), "from 8000 to 192000"),
        ("/config/head", json!({"channels": 4}), "it uses `head`"),
        ("/config/layers/0/gated", json!(true), "it uses `gated`"),
        ("/config/layers/0/channels", json!(1e9), "from 1 to 256"),
        ("/config/layers/0/head_size", json!(4), "do not fit"),
        (
            "/config/layers/1/activation",
            json!("SiLU"),
            "its activation is \"SiLU\"",
        ),
        ("/metadata", json!(null), "does not state its loudness"),
    ] {
        let mut model = file(AmpModel::Stacked);
        *model.pointer_mut(place).unwrap() = value;
        let (text, _folder) = saved(&model);
        let built = RackFile::parse(&format!("{text} normalize"))
            .and_then(|file| file.build(MONO, &Default::default()));
        let error = built.unwrap_err().to_string();
        assert!(error.contains(answer), "{error}");
    }
}
