use crate::{item, run};

#[test]
fn limiter_turns_a_peak_down_without_clipping_it() {
    let mut input = vec![vec![0.25; 48_000], vec![0.0; 48_000]];
    input[1][1000] = 4.0;
    let limiter = item("limiter", &[("ceiling", 0.0), ("release", 10.0)]);
    let (output, latency) = run(limiter, &input);
    assert_eq!(output[1][1000 + latency], 1.0);
    assert_eq!(output[0][1000 + latency], 0.0625);
    assert!(
        output[0][latency..]
            .windows(2)
            .all(|pair| (pair[0] - pair[1]).abs() < 0.004)
    );
    assert_eq!(output[0][latency..1000], input[0][latency..1000]);
    assert_eq!(output[0][20_000..], input[0][20_000..]);
}
