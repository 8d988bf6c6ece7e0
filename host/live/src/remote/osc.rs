//! Open Sound Control over UDP.

use std::io::ErrorKind;
use std::net::{SocketAddr, UdpSocket};

use rosc::{OscMessage, OscPacket, OscType};

use crate::error::{Error, Result};

const LARGEST_PACKET: usize = 65_536;
/// The decoder recurses into bundles, which the largest packet can nest over 3,000 deep.
const STACK_BYTES: usize = 32 << 20;

/// A message to `/baton/NAME` or `/baton/LABEL/NAME`, in lower case.
#[derive(Debug, PartialEq)]
pub(crate) struct OscRequest {
    pub(crate) label: Option<String>,
    pub(crate) name: String,
    pub(crate) argument: Argument,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Argument {
    Absent,
    Number(f64),
    Text(String),
}

pub(crate) struct Osc(UdpSocket);

impl Osc {
    /// Starts to listen, and gives the address, whose port the system picks if it is 0. `take` is
    /// given each request, or what was wrong with it, and its sender.
    pub(crate) fn listen(
        address: SocketAddr,
        take: impl Fn((Result<OscRequest, String>, SocketAddr)) + Send + 'static,
    ) -> Result<(Self, SocketAddr)> {
        let refusal = |source| Error::Osc { address, source };
        let socket = UdpSocket::bind(address).map_err(refusal)?;
        let (address, replies) = (
            socket.local_addr().map_err(refusal)?,
            socket.try_clone().map_err(refusal)?,
        );
        let thread = std::thread::Builder::new().name("osc".into());
        thread
            .stack_size(STACK_BYTES)
            .spawn(move || {
                let mut packet = vec![0; LARGEST_PACKET];
                loop {
                    match socket.recv_from(&mut packet) {
                        Ok((length, sender)) => {
                            decode(&packet[..length], |request| take((request, sender)))
                        }
                        // Windows tells here of a reply that found no listener.
                        Err(error)
                            if matches!(
                                error.kind(),
                                ErrorKind::Interrupted | ErrorKind::ConnectionReset
                            ) => {}
                        Err(error) => {
                            return take((Err(format!("it has stopped: {error}")), address));
                        }
                    }
                }
            })
            .map_err(Error::Thread)?;
        Ok((Self(replies), address))
    }

    /// Sends to `/baton/PATH`. Like any datagram, it may not arrive.
    pub(crate) fn send(&self, to: SocketAddr, path: &str, args: Vec<OscType>) {
        let addr = format!("/baton/{path}");
        if let Ok(packet) = rosc::encoder::encode(&OscPacket::Message(OscMessage { addr, args })) {
            let _ = self.0.send_to(&packet, to);
        }
    }
}

/// Takes a packet's messages in order. Bundles act at once, whatever their time.
fn decode(bytes: &[u8], mut take: impl FnMut(Result<OscRequest, String>)) {
    let Ok((_, packet)) = rosc::decoder::decode_udp(bytes) else {
        return take(Err("a packet is not valid OSC".into()));
    };
    let mut pending = vec![packet];
    while let Some(packet) = pending.pop() {
        match packet {
            OscPacket::Message(message) => take(interpret(&message)),
            OscPacket::Bundle(bundle) => pending.extend(bundle.content.into_iter().rev()),
        }
    }
}

fn interpret(message: &OscMessage) -> Result<OscRequest, String> {
    let address: String = message.addr.chars().take(200).collect();
    let (label, name) = match address.to_lowercase().split('/').collect::<Vec<_>>()[..] {
        ["", "baton", name] => (None, name.into()),
        ["", "baton", label, name] => (Some(label.into()), name.into()),
        _ => {
            return Err(format!(
                "`{address}` is not of the form /baton/LABEL/PARAM or /baton/KNOB"
            ));
        }
    };
    let argument = match message.args[..] {
        [] => Argument::Absent,
        [OscType::Float(value)] if value.is_finite() => Argument::Number(value.into()),
        [OscType::Double(value)] if value.is_finite() => Argument::Number(value),
        [OscType::Int(value)] => Argument::Number(value.into()),
        [OscType::Long(value)] => Argument::Number(value as f64),
        [OscType::Bool(value)] => Argument::Number(value.into()),
        [OscType::String(ref text)] => Argument::Text(text.chars().take(200).collect()),
        _ => return Err(format!("`{address}` takes one finite number")),
    };
    Ok(OscRequest {
        label,
        name,
        argument,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const MUTE: &[u8] = b"/baton/mute\0,T\0\0";

    fn decoded(bytes: &[u8]) -> Vec<Result<OscRequest, String>> {
        let mut requests = Vec::new();
        decode(bytes, |request| requests.push(request));
        requests
    }

    fn request(label: Option<&str>, name: &str, value: f64) -> OscRequest {
        OscRequest {
            label: label.map(String::from),
            name: name.into(),
            argument: Argument::Number(value),
        }
    }

    fn bundle(elements: &[&[u8]]) -> Vec<u8> {
        let mut bytes = b"#bundle\0\0\0\0\0\0\0\0\x01".to_vec();
        for element in elements {
            bytes.extend((element.len() as u32).to_be_bytes());
            bytes.extend(*element);
        }
        bytes
    }

    #[test]
    fn a_bundle_gives_its_messages_in_order() {
        let set = b"/baton/Tone/freq\0\0\0\0,f\0\0\x43\xdc\0\0";
        let expected = [
            request(Some("tone"), "freq", 440.0),
            request(None, "mute", 1.0),
        ];
        assert_eq!(decoded(&bundle(&[set, MUTE])), expected.map(Ok));
    }

    #[test]
    fn what_is_malformed_is_refused() {
        let not_a_number = b"/baton/a/db\0,f\0\0\x7f\xc0\0\0";
        for bytes in [
            &b""[..],
            b"hello",
            b"/other\0\0,T\0\0",
            b"/baton/a/db\0,TT\0",
            not_a_number,
        ] {
            assert!(matches!(decoded(bytes)[..], [Err(_)]), "{bytes:?}");
        }
    }

    #[test]
    fn the_deepest_bundle_arrives() {
        let mut packet = MUTE.to_vec();
        while packet.len() < 65_000 {
            packet = bundle(&[&packet]);
        }
        let (sender, received) = std::sync::mpsc::channel();
        let take = move |(request, _)| sender.send(request).unwrap();
        let (_, address) = Osc::listen(([127, 0, 0, 1], 0).into(), take).unwrap();
        UdpSocket::bind("127.0.0.1:0")
            .unwrap()
            .send_to(&packet, address)
            .unwrap();
        assert_eq!(received.recv(), Ok(Ok(request(None, "mute", 1.0))));
    }
}
