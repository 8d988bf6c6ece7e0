//! Turns a value for each frame into few breakpoints, since a stage slows down at every one.

/// How far the line may stray from a value, against the largest value: −100 dB.
const TOLERANCE: f64 = 1e-5;
/// Frequencies move between breakpoints by equal ratios. Within this ratio, that path stays inside
/// the tolerance too.
const MOST_RATIO: f64 = 1.009;

/// The `(seconds, value)` points of straight lines that pass near all of `values`.
pub(crate) fn breakpoints(values: &[f64], rate: f64, by_ratios: bool) -> Vec<(f64, f64)> {
    let largest = values.iter().fold(0.0, |most, value| value.abs().max(most));
    let tolerance = |value: f64| TOLERANCE * if by_ratios { value.abs() } else { largest };
    let mut kept = vec![0];
    // The slopes from the last point kept that pass near every value since.
    let (mut least, mut most) = (f64::NEG_INFINITY, f64::INFINITY);
    for (index, &value) in values.iter().enumerate().skip(1) {
        let mut start = kept[kept.len() - 1];
        let slope = |start: usize, value: f64| (value - values[start]) / (index - start) as f64;
        let bends = by_ratios && (value / values[start]).max(values[start] / value) > MOST_RATIO;
        if start + 1 < index && (bends || !(least..=most).contains(&slope(start, value))) {
            (start, least, most) = (index - 1, f64::NEG_INFINITY, f64::INFINITY);
            kept.push(start);
        }
        least = least.max(slope(start, value - tolerance(value)));
        most = most.min(slope(start, value + tolerance(value)));
    }
    kept.push(values.len() - 1);
    kept.dedup();
    Vec::from_iter(
        kept.into_iter()
            .map(|index| (index as f64 / rate, values[index])),
    )
}
