//! A rough magnitude curve in plain characters.

use super::Response;
use super::axis::Axis;
use super::response::Trace;

const COLUMNS: usize = 70;
/// About how many rows the curve takes.
const ROWS: usize = 18;
const MARGIN: usize = 7;

pub fn sketch(response: &Response) -> String {
    let first = &response.channels[0];
    let are_alike = |trace: &Trace| trace.spectrum == first.spectrum;
    let (curves, key): (Vec<_>, _) = if response.channels.iter().all(are_alike) {
        (vec![(first, '*')], "* is every channel")
    } else {
        let marks = (1..).map(|number| char::from_digit(number, 36).unwrap_or('#'));
        let mut curves: Vec<_> = response.channels.iter().zip(marks).collect();
        curves.push((&response.sum, '+'));
        (curves, "digits are channels, * is several, + is their sum")
    };
    let axis = Axis::of_levels(curves.iter().flat_map(|(trace, _)| trace.levels_db()), 6.0);
    let steps = ((axis.high - axis.low) / axis.step).round() as usize;
    let last_row = steps * (ROWS / steps).max(1);
    let row_of = |db: f64| ((1.0 - axis.share(db)) * last_row as f64).round() as usize;
    let column_of = |share: f64| (share * (COLUMNS - 1) as f64).round() as usize;

    let mut grid = vec![[' '; COLUMNS]; last_row + 1];
    for &(trace, mark) in &curves {
        for (&freq, db) in response.freqs.iter().zip(trace.levels_db()) {
            if let Some(row) = grid.get_mut(row_of(db)) {
                let cell = &mut row[column_of(response.share(freq))];
                *cell = match (*cell, mark) {
                    (' ', _) => mark,
                    (drawn, _) if drawn == mark || mark == '+' => drawn,
                    _ => '*',
                };
            }
        }
    }

    let mut text = format!("{:>MARGIN$}   {key}\n", "dB");
    for (index, row) in grid.iter().enumerate() {
        let tick = axis.ticks().find(|&(db, _)| row_of(db) == index);
        let label = tick.map(|(_, label)| label).unwrap_or_default();
        let row: String = row.iter().collect();
        text += &format!("{label:>MARGIN$} |{}\n", row.trim_end());
    }
    let (mut rule, mut labels) = (['-'; COLUMNS], String::new());
    for (share, label) in response.ticks(&[1, 3]) {
        let column = column_of(share);
        rule[column] = '+';
        labels = format!("{labels:<column$}{label}");
    }
    let rule: String = rule.iter().collect();
    text + &format!("{:MARGIN$}  {rule}\n{:>MARGIN$}  {labels}\n", "", "Hz")
}
