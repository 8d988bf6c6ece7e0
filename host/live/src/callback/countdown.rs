//! When the callback has nothing more to play.

use baton_control::Processor;

/// −96 dBFS.
const SILENT: f32 = 1.584_893_2e-5;
const LONGEST_TAIL_SECONDS: u64 = 60;

/// Counts down to a set time, or through the tail that follows a file.
#[derive(Default)]
pub(super) struct Countdown {
    /// Frames until the end, once that is known.
    pub(super) remaining: Option<u64>,
    past_file: u64,
    quiet: u64,
}

impl Countdown {
    pub(super) fn after(frames: Option<u64>) -> Self {
        Self {
            remaining: frames,
            ..Self::default()
        }
    }

    /// Brings the end forward to at most this far from now.
    pub(super) fn within(&mut self, frames: u64) {
        self.remaining = Some(self.remaining.map_or(frames, |left| left.min(frames)));
    }

    /// Takes in a block that was played: its length, how much of that lay past the end of the file,
    /// and the rack's peak. Says how many of its frames come before the end.
    pub(super) fn advance(
        &mut self,
        frames: usize,
        past_file: usize,
        peak: f32,
        rack: &Processor,
    ) -> usize {
        if let Some(remaining) = &mut self.remaining {
            *remaining -= frames as u64;
        }
        // A seek can go back into the file.
        self.past_file = if past_file > 0 {
            self.past_file + past_file as u64
        } else {
            0
        };
        let Some(ringing) = self.past_file.checked_sub(rack.latency() as u64 + 1) else {
            return frames;
        };
        let rate = u64::from(rack.input_format().rate);
        self.quiet = if peak < SILENT {
            ringing.min(self.quiet + frames as u64)
        } else {
            0
        };
        match rack.tail() {
            // A low tone is quiet for a while at each zero crossing, whatever the rack declares.
            Some(tail) if self.quiet <= tail.gap.max(rate / 20) => {
                // No silence will come to a rack with a sound of its own.
                let declared = tail.length.filter(|_| rack.plays_on());
                if ringing
                    >= declared
                        .unwrap_or(u64::MAX)
                        .min(LONGEST_TAIL_SECONDS * rate)
                {
                    self.within(rate / 10);
                }
            }
            Some(_) => self.within(0),
            None => {
                self.within(0);
                return frames.saturating_sub(ringing as usize + 1);
            }
        }
        frames
    }
}
