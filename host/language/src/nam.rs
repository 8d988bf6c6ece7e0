//! Neural Amp Modeler's files: JSON that gives a network's shape, and all its weights in one list.

use std::ops::RangeInclusive;

use baton_effects::model::{Activation, Cell, Convolution, Layer, Model, Network, Stack};
use serde_json::Value as Json;

/// Far beyond any model that plays in real time.
const MOST_WIDTH: usize = 256;
const MOST_LAYERS: usize = 256;
const MOST_STACKS: usize = 16;
const MOST_TAPS: usize = 256;
const MOST_DILATION: usize = 1 << 16;
const MOST_SIZES: usize = 16;
const RATES: RangeInclusive<f64> = 8e3..=192e3;
/// Early files state no rate.
const USUAL_RATE: u32 = 48_000;
/// The greatest minor version of the format that is known.
const NEWEST: u32 = 7;

type Outcome<T> = Result<T, String>;

pub(crate) fn read(text: &str) -> Outcome<Model> {
    let file: Json = serde_json::from_str(text)
        .map_err(|error| format!("it is not a Neural Amp Modeler file, which is JSON: {error}"))?;
    let sizes = match file["architecture"].as_str() {
        Some("SlimmableContainer") => {
            let all = list(&file["config"], "submodels", MOST_SIZES)?;
            Vec::from_iter(all.iter().map(|entry| &entry["model"]))
        }
        _ => vec![&file],
    };
    let mut rates = Vec::new();
    for part in sizes.iter().copied().chain([&file]) {
        check_version(part)?;
        match &part["sample_rate"] {
            Json::Null => {}
            rate if rate == -1 || rate == -1.0 => {}
            rate => rates.push(
                rate.as_f64()
                    .filter(|rate| RATES.contains(rate))
                    .ok_or("its `sample_rate` must be from 8000 to 192000")? as u32,
            ),
        }
    }
    rates.dedup();
    if rates.len() > 1 {
        return Err("its networks are for different rates".into());
    }
    let size = |part: &Json| {
        let loudness = part["metadata"]["loudness"].as_f64();
        Ok((network(part)?, loudness.filter(|db| db.abs() < 100.0)))
    };
    Ok(Model {
        rate: rates.pop().unwrap_or(USUAL_RATE),
        sizes: sizes.into_iter().map(size).collect::<Outcome<_>>()?,
    })
}

/// Before 0.5 the weights were in another order.
fn check_version(file: &Json) -> Outcome<()> {
    let version = file["version"]
        .as_str()
        .ok_or("it has no `version`, so it is not a Neural Amp Modeler file")?;
    let minor = (version.strip_prefix("0.")).and_then(|rest| rest.split('.').next()?.parse().ok());
    match minor {
        Some(5..=NEWEST) => Ok(()),
        _ => Err(format!(
            "its version is {}, and baton reads 0.5 to 0.{NEWEST}; export it again in one of those",
            brief(&file["version"])
        )),
    }
}

fn network(file: &Json) -> Outcome<Network> {
    let build = match file["architecture"].as_str() {
        Some("WaveNet") => wavenet,
        Some("LSTM") => lstm,
        _ => {
            return Err(format!(
                "its architecture is {}; baton runs WaveNet, LSTM, and a SlimmableContainer of those",
                brief(&file["architecture"])
            ));
        }
    };
    let number = |weight: &Json| Some(weight.as_f64()? as f32).filter(|weight| weight.is_finite());
    let all = file["weights"]
        .as_array()
        .and_then(|all| all.iter().map(number).collect());
    let all: Vec<f32> = all.ok_or("its `weights` must be a list of numbers")?;
    let mut weights = Weights { all, wanted: 0 };
    only(&file["config"], &["in_channels", "out_channels"], |count| {
        count == 1
    })?;
    let network = build(&file["config"], &mut weights)?;
    match weights.all.len() {
        count if count == weights.wanted => Ok(network),
        count => Err(format!(
            "it has {count} weights, and its layers need {}; download or export it again",
            weights.wanted
        )),
    }
}

/// Deals out the weights, and goes on counting past their end.
struct Weights {
    all: Vec<f32>,
    wanted: usize,
}

impl Weights {
    fn take(&mut self, count: usize) -> Vec<f32> {
        let start = self.wanted;
        self.wanted = start.saturating_add(count);
        self.all.get(start..self.wanted).unwrap_or_default().into()
    }

    fn convolution(
        &mut self,
        [inputs, outputs]: [usize; 2],
        [taps, dilation]: [usize; 2],
        is_biased: bool,
    ) -> Convolution {
        Convolution {
            inputs,
            taps,
            dilation,
            weights: self.take(inputs * outputs * taps),
            biases: if is_biased {
                self.take(outputs)
            } else {
                vec![0.0; outputs]
            },
        }
    }
}

fn wavenet(config: &Json, weights: &mut Weights) -> Outcome<Network> {
    only(config, &["condition_dsp", "head"], |_| false)?;
    let (mut stacks, mut signal, mut sum) = (Vec::new(), 1, None);
    for config in list(config, "layers", MOST_STACKS)? {
        let stack = stack(config, weights)?;
        if stack.intake.inputs != signal || sum.is_some_and(|sum| sum != stack.head.inputs) {
            return Err("its layers do not fit those before them".into());
        }
        (signal, sum) = (
            count(config, "channels", MOST_WIDTH)?,
            Some(head(config)?.0),
        );
        stacks.push(stack);
    }
    let last = stacks.last_mut().filter(|_| sum == Some(1));
    let head = &mut last.ok_or("it must give one channel")?.head;
    for scale in weights.take(1) {
        (head.weights.iter_mut().chain(&mut head.biases)).for_each(|weight| *weight *= scale);
    }
    Ok(Network::WaveNet(stacks))
}

fn stack(config: &Json, weights: &mut Weights) -> Outcome<Stack> {
    let fields = config.as_object().into_iter().flatten();
    let films = Vec::from_iter(
        fields
            .map(|(key, _)| key.as_str())
            .filter(|key| key.ends_with("_film")),
    );
    let is_off = |value: &Json| value == false || value["active"] == false;
    only(config, &films, is_off)?;
    only(config, &["gated", "head1x1"], is_off)?;
    only(
        config,
        &["condition_size", "groups_input", "groups_input_mixin"],
        |count| count == 1,
    )?;
    only(config, &["layer1x1"], |mix| {
        mix["active"] == true && mix["groups"] == 1
    })?;
    let width = count(config, "channels", MOST_WIDTH)?;
    let bent = count_or(config, "bottleneck", MOST_WIDTH, width)?;
    let inputs = count(config, "input_size", MOST_WIDTH)?;
    let (intake, mut layers) = (
        weights.convolution([inputs, width], [1, 1], false),
        Vec::new(),
    );
    let dilations = list(config, "dilations", MOST_LAYERS)?;
    for (index, dilation) in dilations.iter().enumerate() {
        // One value may stand for every layer's.
        let each = |key| match &config[key] {
            Json::Array(all) if all.len() == dilations.len() => Ok(&all[index]),
            Json::Array(_) => Err(format!("its `{key}` must have an entry for each layer")),
            one => Ok(one),
        };
        if !matches!(each("gating_mode")?.as_str(), None | Some("none")) {
            return Err(unsupported("gating_mode"));
        }
        let key = if config["kernel_sizes"].is_null() {
            "kernel_size"
        } else {
            "kernel_sizes"
        };
        let taps = [
            whole(each(key)?, key, MOST_TAPS)?,
            whole(dilation, "dilations", MOST_DILATION)?,
        ];
        layers.push(Layer {
            dilated: weights.convolution([width, bent], taps, true),
            audio_weights: weights.take(bent),
            activation: activation(each("activation")?)?,
            mix: weights.convolution([bent, width], [1, 1], true),
        });
    }
    let (outputs, taps, is_biased) = head(config)?;
    Ok(Stack {
        intake,
        layers,
        head: weights.convolution([bent, outputs], taps, is_biased),
    })
}

/// A stack's outputs, their taps and dilation, and whether they have biases.
fn head(config: &Json) -> Outcome<(usize, [usize; 2], bool)> {
    Ok(match &config["head"] {
        Json::Null => (
            count(config, "head_size", MOST_WIDTH)?,
            [1, 1],
            config["head_bias"] == true,
        ),
        head => (
            count(head, "out_channels", MOST_WIDTH)?,
            [
                count(head, "kernel_size", MOST_TAPS)?,
                count_or(head, "head_dilation", MOST_DILATION, 1)?,
            ],
            head["bias"] == true,
        ),
    })
}

fn activation(config: &Json) -> Outcome<Activation> {
    let name = if config.is_object() {
        &config["type"]
    } else {
        config
    };
    let slope = config["negative_slope"].as_f64().unwrap_or(0.01) as f32;
    match name.as_str() {
        Some("Tanh") => Ok(Activation::Tanh),
        Some("Hardtanh") => Ok(Activation::HardTanh),
        Some("ReLU") => Ok(Activation::Rectifier(0.0)),
        Some("LeakyReLU") if (0.0..=1.0).contains(&slope) => Ok(Activation::Rectifier(slope)),
        _ => Err(format!(
            "its activation is {}; baton runs Tanh, Hardtanh, ReLU, and LeakyReLU with a slope of 0 to 1",
            brief(name)
        )),
    }
}

fn lstm(config: &Json, weights: &mut Weights) -> Outcome<Network> {
    only(config, &["input_size"], |count| count == 1)?;
    let units = count(config, "hidden_size", MOST_WIDTH)?;
    let cells = Vec::from_iter((0..count(config, "num_layers", MOST_STACKS)?).map(|layer| {
        let inputs = units + if layer == 0 { 1 } else { units };
        Cell {
            gates: weights.convolution([inputs, 4 * units], [1, 1], true),
            output: weights.take(units),
            memory: weights.take(units),
        }
    }));
    Ok(Network::Lstm(
        cells,
        weights.convolution([units, 1], [1, 1], true),
    ))
}

/// Refuses any of these keys that is there and is not as baton runs it.
fn only(config: &Json, keys: &[&str], is_usual: impl Fn(&Json) -> bool) -> Outcome<()> {
    let is_odd = |key: &&&str| !config[key].is_null() && !is_usual(&config[key]);
    keys.iter()
        .find(is_odd)
        .map_or(Ok(()), |key| Err(unsupported(key)))
}

fn unsupported(key: &str) -> String {
    format!("it uses `{key:.40}`, which baton does not run; take an A1, A2 or LSTM model of it")
}

fn list<'a>(config: &'a Json, key: &str, most: usize) -> Outcome<&'a Vec<Json>> {
    let all = config[key]
        .as_array()
        .filter(|all| (1..=most).contains(&all.len()));
    all.ok_or_else(|| format!("its `{key}` must be a list of 1 to {most} entries"))
}

fn count(config: &Json, key: &str, most: usize) -> Outcome<usize> {
    whole(&config[key], key, most)
}

fn count_or(config: &Json, key: &str, most: usize, default: usize) -> Outcome<usize> {
    match &config[key] {
        Json::Null => Ok(default),
        value => whole(value, key, most),
    }
}

fn whole(value: &Json, key: &str, most: usize) -> Outcome<usize> {
    let number = value
        .as_u64()
        .filter(|number| (1..=most as u64).contains(number));
    number.map(|number| number as usize).ok_or_else(|| {
        format!(
            "its `{key}` must be a whole number from 1 to {most}, not {}",
            brief(value)
        )
    })
}

fn brief(value: &Json) -> String {
    match value {
        Json::Null => "missing".into(),
        value => format!("{:.40}", value.to_string()),
    }
}
