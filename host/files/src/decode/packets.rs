//! Packets that lie end to end, as in compressed WAV and CAF.

use anyhow::Result;

use super::chunks::Walk;
use super::compressed::{Container, End, Playout};
use super::search::skip_slack;
use crate::input::Input;

pub(super) struct Packets {
    pub(super) sizes: Box<dyn Iterator<Item = u64> + Send>,
    /// What a damaged packet is taken to last.
    pub(super) packet_frames: u64,
    /// Bytes, unless they run to the end of the input.
    pub(super) left: Option<u64>,
    /// Continues after the audio.
    pub(super) trailer: Option<Walk>,
}

impl Container for Packets {
    fn advance(&mut self, input: &mut Input, playout: &mut Playout) -> Result<Option<End>> {
        let size = self.sizes.next().unwrap_or(0);
        let packet = input.read_up_to(size.min(self.left.unwrap_or(u64::MAX)))?;
        if !packet.is_empty() {
            self.left = self.left.map(|left| left - packet.len() as u64);
            playout.decode(&packet, self.packet_frames)?;
            return Ok(None);
        }
        let mut rest = 0;
        if let Some(walk) = &mut self.trailer {
            walk.finish(input)?;
            rest = skip_slack(input)?;
        }
        let is_whole = size == 0 || self.left.is_none_or(|left| left == 0);
        Ok(Some(End { rest, is_whole }))
    }
}
