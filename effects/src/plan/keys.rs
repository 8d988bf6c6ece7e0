//! Connects each side-chain to the tap or the file that it listens to.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use super::{Clip, Problem, Setup};
use crate::catalog::dynamics::tap::Tapped;

/// A tap, as a later stage finds it.
#[derive(Clone)]
pub(crate) struct TapPoint {
    pub(crate) audio: Arc<Tapped>,
    /// The latency before it, in its frames.
    pub(crate) upstream: usize,
}

/// The keys that the stages planned so far offer or use.
#[derive(Default)]
pub(super) struct Keys {
    /// The latest tap with each label, in lower case.
    taps: HashMap<String, TapPoint>,
    /// Taps that a reload is fading out. Only other such stages may hear them.
    outgoing_taps: HashMap<String, TapPoint>,
    /// The items before this index, back to the last crossfade, are being faded out.
    pub(super) outgoing_end: usize,
    /// Whether any stage listens to a tap.
    pub(super) is_any_heard: bool,
    /// Files by their address and the rate that they are wanted at, so that copies share them.
    files: HashMap<(usize, u32), Arc<Clip>>,
}

impl Setup<'_> {
    fn is_outgoing(&self) -> bool {
        self.index < self.ledger.keys.outgoing_end
    }

    /// Lets later stages find this one's audio by its label.
    pub(crate) fn offer_tap(&mut self, audio: Arc<Tapped>) -> Result<(), Problem> {
        let Some(label) = &self.item.label else {
            return Err(Problem::new(
                "a tap needs a label for `key` to name, as in `kick: tap`",
            ));
        };
        let point = TapPoint {
            audio,
            upstream: self.upstream,
        };
        let outgoing = self.is_outgoing();
        let keys = &mut self.ledger.keys;
        let taps = if outgoing {
            &mut keys.outgoing_taps
        } else {
            &mut keys.taps
        };
        taps.insert(label.to_lowercase(), point);
        Ok(())
    }

    /// The tap that a parameter names. A stage that is being faded out may have lost its own.
    pub(crate) fn find_tap(&mut self, param: &'static str) -> Result<Option<TapPoint>, Problem> {
        let Some(label) = self.label(param) else {
            return Ok(None);
        };
        let (name, outgoing) = (label.to_lowercase(), self.is_outgoing());
        let keys = &mut self.ledger.keys;
        keys.is_any_heard = true;
        let own = keys.outgoing_taps.get(&name).filter(|_| outgoing);
        match own.or(keys.taps.get(&name)) {
            None if !outgoing => Err(Problem::with_param(
                param,
                format!(
                    "`{label}` is not an earlier tap; put a stage such as `NAME: tap` at the point to listen to, and give `{param}=NAME`"
                ),
            )),
            point => Ok(point.cloned()),
        }
    }

    /// The audio that a parameter holds, at the stage's rate.
    pub(crate) fn key_file(&mut self, param: &'static str) -> Result<Option<Arc<Clip>>, Problem> {
        let Some(clip) = self.audio(param) else {
            return Ok(None);
        };
        let identity = (Arc::as_ptr(clip).addr(), self.format.rate);
        if let Some(shared) = self.ledger.keys.files.get(&identity) {
            return Ok(Some(shared.clone()));
        }
        let frames = clip.frames() as f64 * self.rate() / f64::from(clip.rate().max(1));
        self.reserve((frames as usize).saturating_mul(clip.channels().len() * size_of::<f32>()))?;
        let resampled = clip.resampled(self.format.rate);
        let clip = match resampled.map_err(|problem| Problem::with_param(param, problem.message))? {
            Cow::Borrowed(_) => clip.clone(),
            Cow::Owned(resampled) => Arc::new(resampled),
        };
        self.ledger.keys.files.insert(identity, clip.clone());
        Ok(Some(clip))
    }
}
