//! What OSC can ask, and what it is told.

use std::net::UdpSocket;
use std::time::Duration;

use rosc::{OscMessage, OscPacket, OscType};

use crate::jack;
use crate::process::{Process, wait_until};

pub(crate) struct Remote(UdpSocket);

impl Remote {
    /// For a baton that was given `--osc 0`. It waits until that runs.
    pub(crate) fn of(baton: &mut Process) -> Self {
        let line = baton.expect("listening for OSC on 127.0.0.1:");
        baton.expect("running on");
        Self::to(line.rsplit(' ').next().unwrap())
    }

    fn to(address: impl std::net::ToSocketAddrs) -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.connect(address).unwrap();
        socket
            .set_read_timeout(Some(Duration::from_secs(3)))
            .unwrap();
        Self(socket)
    }

    pub(crate) fn send(&self, path: &str, args: &[OscType]) {
        let (addr, args) = (format!("/baton/{path}"), args.into());
        let packet = rosc::encoder::encode(&OscPacket::Message(OscMessage { addr, args }));
        self.0.send(&packet.unwrap()).unwrap();
    }

    fn next(&self) -> Option<OscMessage> {
        let mut packet = [0; 1024];
        let length = self.0.recv(&mut packet).ok()?;
        match rosc::decoder::decode_udp(&packet[..length]).unwrap().1 {
            OscPacket::Message(message) => Some(message),
            OscPacket::Bundle(_) => panic!("a bundle"),
        }
    }

    fn expect(&self, path: &str) -> Vec<OscType> {
        let mut messages = std::iter::from_fn(|| self.next());
        messages
            .find(|message| message.addr == format!("/baton/{path}"))
            .expect(path)
            .args
    }

    pub(crate) fn read(&self, path: &str) -> f32 {
        self.send(path, &[]);
        self.expect(path).remove(0).float().unwrap()
    }
}

#[test]
fn it_lists_reads_meters_switches_reloads_and_saves() {
    let Some(studio) = jack::studio() else { return };
    let _server = jack::serve(&studio, 48_000, 256);
    std::fs::create_dir(studio.path("set")).unwrap();
    studio.write(
        "set/2 soft.rack",
        "knob level=-6dB range=-20dB..0dB; trim: gain $level",
    );
    studio.write("set/10 hard.rack", "wall: limiter -24dB");
    let mut play = studio.spawn("baton play sine:100Hz --presets set --osc 0 --save mine.rack");
    let remote = Remote::of(&mut play);
    let other = Remote::to(remote.0.peer_addr().unwrap());

    remote.send("list", &[]);
    let listed = std::iter::from_fn(|| remote.next())
        .take_while(|message| message.addr != "/baton/list/end");
    let listed = Vec::from_iter(listed.map(|message| message.args));
    assert_eq!(listed[1], [1.into(), "10 hard".into()]);
    assert_eq!(
        listed[2],
        [
            "/baton/level".into(),
            (-6_f32).into(),
            (-20_f32).into(),
            0_f32.into(),
            "dB".into()
        ]
    );
    assert!(
        listed
            .iter()
            .any(|args| args[0] == "/baton/trim/bypass".into())
    );
    remote.send("level", &[(-9).into()]);
    assert_eq!(remote.read("trim/db"), -9.0);
    remote.send("trim/gian", &[]);
    remote.expect("error");
    remote.send("save", &[]);
    play.expect("saved to mine.rack");
    assert!(studio.run("baton check -r mine.rack").contains("db=-9dB"));

    // A preset that was edited while another played is brought up to date.
    studio.write("set/10 hard.rack", "wall: limiter -30dB");
    remote.send("subscribe", &[]);
    remote.send("preset", &["10 HARD".into()]);
    assert_eq!(remote.expect("preset"), [1_f32.into()]);
    play.expect("reloaded");
    let is_near = |value: &OscType, db: f32| (value.clone().float().unwrap() - db).abs() < 0.3;
    wait_until("the reduction", || {
        let args = remote.expect("meters/reduction");
        args[..2] == [1.into(), "wall".into()] && is_near(&args[2], 12.0)
    });
    wait_until("the level", || {
        is_near(&remote.expect("meters/output")[1], -30.0)
    });
    assert!(is_near(&remote.expect("meters/input")[0], -18.0));
    remote.send("reload", &[1_f32.into()]);
    play.expect("reloaded");

    wait_until("the subscription to end", || remote.next().is_none());
    other.0.set_nonblocking(true).unwrap();
    assert_eq!(other.next(), None);
    remote.send("preset", &[0.into()]);
    assert_eq!(remote.read("level"), -9.0);
    play.interrupt();
}
