//! A response as a table.

use super::Response;

/// A row for each frequency, with the level and phase of each channel and of their sum.
pub fn frequency_csv(response: &Response) -> String {
    let mut rows: Vec<String> = response.freqs.iter().map(f64::to_string).collect();
    let mut heading = String::from("frequency_hz");
    let traces = response.channels.iter().chain([&response.sum]);
    for (name, trace) in names(response).zip(traces) {
        heading += &format!(",{name}_db,{name}_degrees");
        let values = trace.levels_db().zip(trace.phases_degrees());
        for (row, (level, phase)) in rows.iter_mut().zip(values) {
            *row += &format!(",{:.4},{:.3}", rounded(level, 1e4), rounded(phase, 1e3));
        }
    }
    format!("{heading}\n{}\n", rows.join("\n"))
}

/// A row for each frame of the impulse response.
pub fn impulse_csv(response: &Response) -> String {
    let names: Vec<_> = names(response).collect();
    let mut table = format!("time_s,{}\n", names.join(","));
    for frame in 0..response.sum.impulse.len() {
        table += &format!("{:.8}", response.seconds(frame));
        for trace in response.channels.iter().chain([&response.sum]) {
            table += &format!(",{:e}", trace.impulse[frame]);
        }
        table.push('\n');
    }
    table
}

fn names(response: &Response) -> impl Iterator<Item = String> {
    let channels = (1..=response.channels.len()).map(|number| format!("ch{number}"));
    channels.chain(["sum".into()])
}

/// Adding zero turns what would print as `-0.000` into `0.000`.
fn rounded(value: f64, steps: f64) -> f64 {
    (value * steps).round() / steps + 0.0
}
