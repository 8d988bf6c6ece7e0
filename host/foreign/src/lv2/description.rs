//! An LV2 plug-in's ports, as its bundle describes them.

use std::path::Path;

use baton_effects::{Unit, limits};

use super::features;
use super::graph::{Graph, path};
use super::instance::{Blueprint, Control, Port};
use crate::plugin::{Layout, MOST_PARAMETERS, Parameter, Plugin};

/// The range of a control that declares none.
const WIDEST: f64 = 1e9;
/// The rate for which a default that is a share of the rate is shown.
const USUAL_RATE: f64 = 48_000.0;
const EVENT_BYTES: (f64, f64) = (8192.0, (64 << 20) as f64);

/// The plug-in, or why a rack cannot have it.
pub(super) fn describe(graph: &Graph, id: &str, bundle: &Path) -> Result<Plugin, String> {
    let mut required = graph.all(id, "lv2:requiredFeature");
    if let Some(feature) = required.find(|feature| !features::is_offered(feature)) {
        return Err(format!("it needs <{feature}>, which baton does not offer"));
    }
    let mut nodes = Vec::from_iter(graph.all(id, "lv2:port").map(|node| Node { graph, node }));
    if nodes.len() > MOST_PARAMETERS {
        return Err(format!("it has more than {MOST_PARAMETERS} ports"));
    }
    let index = |port: &Node<'_>| graph.number(port.node, "lv2:index").map(|it| it as usize);
    nodes.sort_by_key(index);
    if !nodes.iter().map(index).eq((0..nodes.len()).map(Some)) {
        return Err("its ports are not numbered from 0, one after another".into());
    }
    let (mut ports, mut audio) = (Vec::new(), [const { Vec::new() }; 4]);
    let (mut parameters, mut controls) = (Vec::new(), Vec::new());
    for (index, port) in nodes.iter().enumerate() {
        let is_input = port.is("lv2:InputPort");
        ports.push(if port.is("lv2:AudioPort") {
            audio[2 * usize::from(!is_input) + usize::from(port.is_side_chain())].push(index);
            Port::Audio
        } else if port.is("lv2:ControlPort") && !is_input {
            match port.has("lv2:reportsLatency") || port.stands_for("lv2:latency") {
                true => Port::Latency,
                false => Port::Control,
            }
        } else if port.is("lv2:ControlPort") && port.stands_for("lv2:freeWheeling") {
            Port::FreeWheeling
        } else if port.is("lv2:ControlPort") {
            let (parameter, control) = port.parameter(index);
            parameters.push(parameter);
            controls.push(control);
            Port::Control
        } else if port.is("atom:AtomPort") {
            let bytes = graph.number(port.node, "rsz:minimumSize").unwrap_or(0.0);
            let bytes = bytes.clamp(EVENT_BYTES.0, EVENT_BYTES.1) as usize;
            Port::Events { is_input, bytes }
        } else if port.has("lv2:connectionOptional") {
            Port::Unconnected
        } else {
            return Err(format!(
                "its port `{}` is of a kind that baton cannot feed",
                port.symbol()
            ));
        });
    }
    let [inputs, keys, outputs, spares] = audio.each_ref().map(Vec::len);
    let layout = Layout {
        inputs,
        keys,
        outputs,
        spares,
    };
    layout.check()?;
    let library = graph.one(id, "lv2:binary").and_then(path);
    Ok(Plugin {
        name: graph.one(id, "doap:name").unwrap_or(id).into(),
        layout,
        parameters,
        factory: Box::new(Blueprint {
            id: id.into(),
            bundle: bundle.into(),
            library: library.ok_or("its library is not a file")?,
            ports,
            audio: audio.concat(),
            controls,
        }),
    })
}

/// A port's statements.
struct Node<'a> {
    graph: &'a Graph,
    node: &'a str,
}

impl Node<'_> {
    fn is(&self, class: &str) -> bool {
        self.graph.has(self.node, "rdf:type", class)
    }

    fn has(&self, property: &str) -> bool {
        self.graph.has(self.node, "lv2:portProperty", property)
    }

    fn stands_for(&self, designation: &str) -> bool {
        self.graph.has(self.node, "lv2:designation", designation)
    }

    fn symbol(&self) -> &str {
        self.graph.one(self.node, "lv2:symbol").unwrap_or_default()
    }

    fn is_side_chain(&self) -> bool {
        let mut groups = self.graph.all(self.node, "pg:group");
        self.has("lv2:isSideChain")
            || groups.any(|group| self.graph.one(group, "pg:sideChainOf").is_some())
    }

    fn parameter(&self, port: usize) -> (Parameter, Control) {
        let (graph, node, is_switch) = (self.graph, self.node, self.has("lv2:toggled"));
        let (mut min, mut max) = (
            graph.number(node, "lv2:minimum"),
            graph.number(node, "lv2:maximum"),
        );
        if is_switch {
            (min, max) = (Some(0.0), Some(1.0));
        }
        let default = graph.number(node, "lv2:default").or(min).unwrap_or(0.0);
        let (min, max) = (min.unwrap_or(-WIDEST), max.unwrap_or(WIDEST));
        let name = graph.one(node, "lv2:name").unwrap_or_default();
        let mut parameter = Parameter {
            name: self.symbol().into(),
            summary: name.to_owned() + &self.scale_points(),
            unit: self.unit(name),
            min,
            max,
            default,
            is_stepped: is_switch || self.has("lv2:integer"),
            is_logarithmic: self.has("pprops:logarithmic"),
        };
        let shares_of_rate = self.has("lv2:sampleRate").then_some((min, max));
        if shares_of_rate.is_some() {
            parameter.unit = Unit::Hertz;
            parameter.min *= f64::from(*limits::RATES.start());
            parameter.max *= f64::from(*limits::RATES.end());
            if (min..=max).contains(&default) {
                parameter.default *= USUAL_RATE;
            }
        }
        (
            parameter,
            Control {
                port,
                shares_of_rate,
            },
        )
    }

    /// Older plug-ins give the unit only in the port's name.
    fn unit(&self, name: &str) -> Unit {
        let declared = self.graph.one(self.node, "units:unit");
        let named = || Some(name.strip_suffix(')')?.rsplit_once('(')?.1);
        match declared.or_else(named).unwrap_or_default() {
            "units:db" | "dB" => Unit::Decibels,
            "units:hz" | "Hz" => Unit::Hertz,
            "units:ms" | "ms" => Unit::Milliseconds,
            "units:s" | "s" => Unit::Seconds,
            "units:pc" | "%" => Unit::Percent,
            "units:semitone12TET" => Unit::Semitones,
            _ => Unit::Plain,
        }
    }

    /// What its named values are, to follow its name.
    fn scale_points(&self) -> String {
        let graph = self.graph;
        let named = |point| {
            Some((
                graph.number(point, "rdf:value")?,
                graph.one(point, "rdfs:label")?,
            ))
        };
        let mut points = Vec::from_iter(graph.all(self.node, "lv2:scalePoint").filter_map(named));
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        String::from_iter(
            points
                .iter()
                .map(|(value, label)| format!("; {value} is {label}")),
        )
    }
}
