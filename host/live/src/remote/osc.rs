//! Open Sound Control over UDP.

use std::io::ErrorKind;
use std::net::{SocketAddr, UdpSocket};

use rosc::{OscMessage, OscPacket, OscType};

use crate::error::{Error, Result};

const LARGEST_PACKET: usize = 65_536;
/// The decoder recurses into bundles, which the largest packet can nest over 3,000 deep.
const STACK_BYTES: usize = 32 << 20;

#[derive(Debug, PartialEq)]
pub(crate) enum OscRequest {
    /// `/baton/LABEL/PARAM` or `/baton/LABEL/bypass`.
    Stage {
        label: String,
        name: String,
        value: f64,
    },
    /// `/baton/KNOB`.
    Knob(String, f64),
    /// `/baton/mute`.
    Mute(bool),
    /// `/baton/input-gain`, in dB.
    InputGain(f64),
}

/// Starts to listen, and gives the address, whose port the system picks if it is 0.
pub(crate) fn listen(
    address: SocketAddr,
    take: impl Fn(Result<OscRequest, String>) + Send + 'static,
) -> Result<SocketAddr> {
    let refusal = |source| Error::Osc { address, source };
    let socket = UdpSocket::bind(address).map_err(refusal)?;
    let address = socket.local_addr().map_err(refusal)?;
    let thread = std::thread::Builder::new().name("osc".into());
    thread
        .stack_size(STACK_BYTES)
        .spawn(move || {
            let mut packet = vec![0; LARGEST_PACKET];
            loop {
                match socket.recv(&mut packet) {
                    Ok(length) => decode(&packet[..length], &take),
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    Err(error) => {
                        return take(Err(format!("it has stopped: {error}")));
                    }
                }
            }
        })
        .map_err(Error::Thread)?;
    Ok(address)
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
    let value = match message.args[..] {
        [OscType::Float(value)] => f64::from(value),
        [OscType::Double(value)] => value,
        [OscType::Int(value)] => f64::from(value),
        [OscType::Long(value)] => value as f64,
        [OscType::Bool(value)] => f64::from(value),
        _ => f64::NAN,
    };
    let request = match address.to_lowercase().split('/').collect::<Vec<_>>()[..] {
        ["", "baton", "mute"] => OscRequest::Mute(value >= 0.5),
        ["", "baton", "input-gain"] => OscRequest::InputGain(value),
        ["", "baton", knob] => OscRequest::Knob(knob.into(), value),
        ["", "baton", label, name] => OscRequest::Stage {
            label: label.into(),
            name: name.into(),
            value,
        },
        _ => {
            return Err(format!(
                "`{address}` is not of the form /baton/LABEL/PARAM or /baton/KNOB"
            ));
        }
    };
    match value.is_finite() {
        true => Ok(request),
        false => Err(format!("`{address}` takes one finite number")),
    }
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
        let (label, name) = ("tone".into(), "freq".into());
        let expected = [
            OscRequest::Stage {
                label,
                name,
                value: 440.0,
            },
            OscRequest::Mute(true),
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
            b"/baton/a/db\0,\0\0\0",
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
        let take = move |request| sender.send(request).unwrap();
        let address = listen(([127, 0, 0, 1], 0).into(), take).unwrap();
        UdpSocket::bind("127.0.0.1:0")
            .unwrap()
            .send_to(&packet, address)
            .unwrap();
        assert_eq!(received.recv(), Ok(Ok(OscRequest::Mute(true))));
    }
}
