//! Runs a recursive filter on two channels at once, so that each hides the other's latency.

/// Passes each frame of each two channels through `step`, with that pair's state and the frame's
/// index. An odd last channel is paired with silence.
#[inline(always)]
pub(crate) fn filter_pairs<'a, S: Copy>(
    mut channels: impl Iterator<Item = &'a mut [f32]>,
    states: &mut [S],
    step: impl Fn(&mut S, usize, [f64; 2]) -> [f64; 2],
) {
    for kept in states {
        let mut state = *kept;
        match (channels.next(), channels.next()) {
            (Some(left), Some(right)) => {
                for (frame, (left, right)) in left.iter_mut().zip(right).enumerate() {
                    let output = step(&mut state, frame, [f64::from(*left), f64::from(*right)]);
                    (*left, *right) = (output[0] as f32, output[1] as f32);
                }
            }
            (Some(last), None) => {
                for (frame, sample) in last.iter_mut().enumerate() {
                    *sample = step(&mut state, frame, [f64::from(*sample), 0.0])[0] as f32;
                }
            }
            _ => return,
        }
        *kept = state;
    }
}
