//! Magnitude, phase and impulse response as one picture.

use std::ops::Range;

use super::Response;
use super::axis::{Axis, bounds};
use baton_language::printable;

const WIDTH: f64 = 960.0;
const LEFT: f64 = 72.0;
const PLOT_WIDTH: f64 = WIDTH - LEFT - 28.0;
/// The room around a panel for its title and its labels.
const GAP: f64 = 66.0;
const KEYS_IN_A_ROW: usize = 8;
const TITLE_CHARACTERS: usize = 100;
/// Okabe and Ito's colours, which stay apart under colour blindness.
const COLOURS: [&str; 6] = [
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9",
];
/// The share of an impulse response's peak under which its ends are not drawn.
const VISIBLE: f64 = 1e-3;

/// Draws a response under a title, which may be any text.
pub fn svg(response: &Response, title: &str) -> String {
    let mut picture = Picture {
        response,
        body: String::new(),
        bottom: 0.0,
    };
    picture.heading(title);
    let floor_db = picture.magnitude();
    picture.phase(floor_db);
    picture.impulse();
    let (body, height) = (picture.body, picture.bottom + 40.0);
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" \
         viewBox=\"0 0 {WIDTH} {height}\" font-family=\"sans-serif\" font-size=\"12\" \
         fill=\"#333\">\n<title>{}</title>\n\
         <rect width=\"{WIDTH}\" height=\"{height}\" fill=\"#fff\"/>\n{body}</svg>\n",
        escaped(title)
    )
}

/// A title as one short line of XML text.
fn escaped(title: &str) -> String {
    let words: Vec<_> = title.split_whitespace().collect();
    let line = printable(words.join(" ")).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    let mut short: String = line.chars().take(TITLE_CHARACTERS).collect();
    if short.len() < line.len() {
        short.push('…');
    }
    let short = short.replace('&', "&amp;");
    short.replace('<', "&lt;").replace('>', "&gt;")
}

/// Points as shares of a panel's width and height. `None` lifts the pen.
type Path = Vec<Option<(f64, f64)>>;

struct Picture<'a> {
    response: &'a Response,
    body: String,
    /// How far down it has been drawn.
    bottom: f64,
}

impl Picture<'_> {
    fn text(&mut self, (x, y): (f64, f64), attributes: &str, text: &str) {
        self.body += &format!("<text x=\"{x:.1}\" y=\"{y:.1}\"{attributes}>{text}</text>\n");
    }

    fn line(&mut self, (x1, y1): (f64, f64), (x2, y2): (f64, f64), stroke: &str) {
        self.body += &format!("<path d=\"M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}\" {stroke}/>\n");
    }

    /// A channel that repeats the one before it is dashed, so that both show.
    fn stroke(&self, index: usize) -> String {
        let channels = &self.response.channels;
        let Some(trace) = channels.get(index) else {
            return "stroke=\"#555\" stroke-width=\"1\"".into();
        };
        let repeats = index > 0 && channels[index - 1].spectrum == trace.spectrum;
        let dashes = if repeats {
            " stroke-dasharray=\"6 6\""
        } else {
            ""
        };
        let colour = COLOURS[index % COLOURS.len()];
        format!("stroke=\"{colour}\" stroke-width=\"1.8\"{dashes}")
    }

    fn heading(&mut self, title: &str) {
        let Response { rate, latency, .. } = self.response;
        self.text((LEFT, 30.0), " font-size=\"15\"", &escaped(title));
        let mut facts = format!("{rate} Hz");
        if *latency > 0 {
            facts += &format!(", with {latency} frames of latency taken out");
        }
        if !self.response.is_linear {
            facts += ". The response changes with level or time: this is one impulse's.";
        }
        self.text((LEFT, 50.0), " fill=\"#666\"", &facts);
        for index in 0..self.response.traces().count() {
            let x = LEFT + (index % KEYS_IN_A_ROW) as f64 * PLOT_WIDTH / KEYS_IN_A_ROW as f64;
            let y = 70.0 + (index / KEYS_IN_A_ROW) as f64 * 18.0;
            self.line((x, y), (x + 20.0, y), &self.stroke(index));
            let name = match self.response.channels.get(index) {
                Some(_) => format!("channel {}", index + 1),
                None => "sum".into(),
            };
            self.text((x + 25.0, y + 4.0), "", &name);
            self.bottom = y - 24.0;
        }
    }

    /// Draws a grid and a curve for each trace. Ticks with no label are faint.
    fn panel(
        &mut self,
        (title, unit): (&str, &str),
        height: f64,
        across: &[(f64, String)],
        up: Axis,
        paths: &[Path],
    ) {
        let top = self.bottom + GAP;
        let (right, bottom) = (LEFT + PLOT_WIDTH, top + height);
        self.bottom = bottom;
        self.text((LEFT, top - 9.0), " font-weight=\"bold\"", title);
        let (middle, end) = (" text-anchor=\"middle\"", " text-anchor=\"end\"");
        for (share, label) in across {
            let x = LEFT + share * PLOT_WIDTH;
            if label.is_empty() {
                self.line((x, top), (x, bottom), "stroke=\"#f0f0f0\"");
            } else {
                self.line((x, top), (x, bottom), "stroke=\"#ddd\"");
                self.text((x, bottom + 16.0), middle, label);
            }
        }
        self.text((right, bottom + 32.0), end, unit);
        for (value, label) in up.ticks() {
            let y = bottom - up.share(value) * height;
            let colour = if value == 0.0 { "#aaa" } else { "#ddd" };
            self.line((LEFT, y), (right, y), &format!("stroke=\"{colour}\""));
            self.text((LEFT - 7.0, y + 4.0), end, &label);
        }
        // A nested picture clips what it holds.
        let frame = format!("x=\"{LEFT}\" y=\"{top}\" width=\"{PLOT_WIDTH}\" height=\"{height}\"");
        self.body += &format!("<svg {frame} fill=\"none\" stroke-linejoin=\"round\">\n");
        let mut order: Vec<_> = paths.iter().enumerate().collect();
        // The sum goes underneath.
        order.rotate_right(1);
        for (index, path) in order {
            let (stroke, data) = (self.stroke(index), path_data(path, height));
            self.body += &format!("<path {stroke} d=\"{data}\"/>\n");
        }
        self.body += &format!("</svg>\n<rect {frame} fill=\"none\" stroke=\"#888\"/>\n");
    }

    fn frequency_ticks(&self) -> Vec<(f64, String)> {
        let faint = self.response.ticks(&[3, 4, 6, 7, 8, 9]).into_iter();
        let faint = faint.map(|(share, _)| (share, String::new()));
        faint.chain(self.response.ticks(&[1, 2, 5])).collect()
    }

    /// Gives the lowest level that it shows.
    fn magnitude(&mut self) -> f64 {
        let response = self.response;
        let axis = Axis::of_levels(response.traces().flat_map(|trace| trace.levels_db()), 9.0);
        let mut paths = Vec::new();
        for trace in response.traces() {
            let points = response.freqs.iter().zip(trace.levels_db());
            let point = |(&freq, db)| Some((response.share(freq), axis.share(db).max(-1.0)));
            paths.push(points.map(point).collect());
        }
        let ticks = self.frequency_ticks();
        self.panel(("Magnitude (dB)", "Hz"), 320.0, &ticks, axis, &paths);
        axis.low
    }

    /// Leaves out the phase of what is too quiet for the magnitude panel.
    fn phase(&mut self, floor_db: f64) {
        let response = self.response;
        let axis = Axis {
            low: -190.0,
            high: 190.0,
            step: 90.0,
        };
        let mut paths = Vec::new();
        for trace in response.traces() {
            let (mut path, mut last) = (Path::new(), 0.0_f64);
            let values = trace.levels_db().zip(trace.phases_degrees());
            for (&freq, (db, phase)) in response.freqs.iter().zip(values) {
                // Rounding must not make an inverted signal jump between the two edges.
                let phase = if phase < -179.99 { 180.0 } else { phase };
                if (phase - last).abs() > 180.0 {
                    path.push(None);
                }
                path.push((db >= floor_db).then(|| (response.share(freq), axis.share(phase))));
                last = phase;
            }
            paths.push(path);
        }
        let ticks = self.frequency_ticks();
        self.panel(("Phase (degrees)", "Hz"), 170.0, &ticks, axis, &paths);
    }

    fn impulse(&mut self) {
        let response = self.response;
        let samples = response.traces().flat_map(|trace| &trace.impulse);
        let (low, high) = bounds(samples.map(|&sample| f64::from(sample)).chain([0.0]));
        let peak = Some(high.max(-low))
            .filter(|peak| peak.is_normal())
            .unwrap_or(1.0);
        let (low, high) = (low.max(-peak), high.min(peak));
        let axis = Axis::around(low - peak * 0.02, high + peak * 0.02, 6.0);
        let frames = self.visible_frames(peak);
        let [start, end] = [frames.start, frames.end - 1].map(|frame| response.seconds(frame));
        let (unit, scale) = if end < 2.0 { ("ms", 1e3) } else { ("s", 1.0) };
        // A margin keeps the first sample off the frame.
        let time = Axis::exact((start - (end - start) * 0.02) * scale, end * scale, 10.0);
        let stride = frames.len().div_ceil(PLOT_WIDTH as usize);
        let mut paths = Vec::new();
        for trace in response.traces() {
            let mut path = vec![Some((0.0, axis.share(0.0)))];
            let before = start - 1.0 / f64::from(response.rate);
            path.push(Some((time.share(before * scale), axis.share(0.0))));
            // Where samples crowd, each column shows their least and greatest.
            for (column, samples) in trace.impulse[frames.clone()].chunks(stride).enumerate() {
                let x = time.share(response.seconds(frames.start + column * stride) * scale);
                let (low, high) = bounds(samples.iter().map(|&sample| f64::from(sample)));
                let ends = [0.0, low, high, 0.0];
                let values = if stride == 1 {
                    &ends[1..2]
                } else if stride < 64 {
                    &ends[1..3]
                } else {
                    &ends
                };
                path.extend(values.iter().map(|&value| Some((x, axis.share(value)))));
            }
            paths.push(path);
        }
        let ticks = time.ticks().map(|(at, label)| (time.share(at), label));
        let ticks: Vec<_> = ticks.collect();
        self.panel(("Impulse response", unit), 200.0, &ticks, axis, &paths);
    }

    /// The frames that hold time zero and all that would show, with a little room after.
    fn visible_frames(&self, peak: f64) -> Range<usize> {
        let Response { latency, sum, .. } = self.response;
        let shows = |sample: &f32| f64::from(sample.abs()) > peak * VISIBLE;
        let last_frame = sum.impulse.len() - 1;
        let mut first = last_frame.saturating_sub(1).min(*latency);
        let mut last = first;
        for trace in &self.response.channels {
            first = first.min(trace.impulse.iter().position(shows).unwrap_or(first));
            last = last.max(trace.impulse.iter().rposition(shows).unwrap_or(last));
        }
        first..(last + (last - first) / 10).max(first + 64).min(last_frame) + 1
    }
}

fn path_data(path: &Path, height: f64) -> String {
    let (mut data, mut pen) = (String::new(), 'M');
    for point in path {
        if let Some((across, up)) = point {
            data += &format!("{pen}{:.1} {:.1}", across * PLOT_WIDTH, (1.0 - up) * height);
        }
        pen = if point.is_some() { 'L' } else { 'M' };
    }
    data
}
