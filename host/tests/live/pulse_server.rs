//! PulseAudio or PipeWire, with null sinks. Neither waits for a late client, so buffers are long.

use std::os::unix::fs::symlink;
use std::os::unix::net::UnixStream;

use crate::process::{Process, wait_until};
use crate::studio::{Studio, Tape};

pub(crate) const STEREO: &str = "front-left,front-right";
/// The order of a sound card's six jacks, which is not that of a 5.1 file.
pub(crate) const SIX: &str = "front-left,front-right,rear-left,rear-right,front-center,lfe";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    PulseAudio,
    PipeWire,
}

/// Makes each function of a [`Kind`] a test on both servers.
macro_rules! on_both_servers {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[test]
            fn pulseaudio() {
                super::$test(super::Kind::PulseAudio)
            }

            #[test]
            fn pipewire() {
                super::$test(super::Kind::PipeWire)
            }
        }
    )+};
}
pub(crate) use on_both_servers;

impl Kind {
    pub(crate) fn studio(self) -> Option<Studio> {
        Studio::with(match self {
            Self::PulseAudio => &["pactl", "parec", "pulseaudio"],
            Self::PipeWire => &[
                "pactl",
                "parec",
                "pipewire",
                "pipewire-pulse",
                "wireplumber",
                "pw-jack",
                "dbus-daemon",
            ],
        })
    }

    /// A server with no sinks of ours yet.
    pub(crate) fn serve(self, studio: &Studio) -> Server<'_> {
        let mut processes = Vec::new();
        if self == Self::PulseAudio {
            let mut command = studio.command(
                "pulseaudio -n --daemonize=no --exit-idle-time=-1 --use-pid-file=no --realtime=no \
                 --high-priority=no --disable-shm=yes",
            );
            command.arg(format!(
                "--load=module-native-protocol-unix socket={}",
                studio.path("sock").display()
            ));
            processes.push(Process::spawn(&mut command));
        } else {
            let _ = symlink("native", studio.path("sock"));
            let bus = studio.path("bus");
            let address = format!("--address=unix:path={}", bus.display());
            processes.push(Process::spawn(
                studio.command("dbus-daemon --session").arg(address),
            ));
            wait_until("D-Bus", || UnixStream::connect(&bus).is_ok());
            processes.push(studio.spawn("pipewire"));
            wait_until("PipeWire", || studio.succeeds("pw-cli info 0"));
            // PipeWire 0.3.65 never again announces a new default if a client leaves just as the
            // defaults appear. So a client that stays waits for them, before any `pactl` can.
            let mut defaults = Process::spawn(
                (studio.command("sh -c")).arg("exec stdbuf -oL pw-metadata --monitor >&2"),
            );
            processes.push(studio.spawn("wireplumber"));
            defaults.expect("Found");
            processes.extend([defaults, studio.spawn("pipewire-pulse")]);
            processes.reverse();
        }
        wait_until("the server", || studio.succeeds("pactl info"));
        Server {
            _processes: processes,
            studio,
        }
    }
}

pub(crate) struct Server<'a> {
    _processes: Vec<Process>,
    studio: &'a Studio,
}

impl Server<'_> {
    /// Loads a module, and gives its number.
    pub(crate) fn load(&self, module: &str) -> String {
        self.studio
            .run(&format!("pactl load-module module-{module}"))
    }

    pub(crate) fn add_sink(&self, name: &str, map: &str) -> String {
        let channels = map.split(',').count();
        let module = self.load(&format!(
            "null-sink sink_name={name} format=float32le rate=48000 channels={channels} \
             channel_map={map} norewinds=1"
        ));
        self.wait_for("source", &format!("{name}.monitor"));
        module
    }

    pub(crate) fn wait_for(&self, kind: &str, name: &str) {
        let list = || self.studio.run(&format!("pactl list short {kind}s"));
        wait_until(name, || list().contains(&format!("\t{name}\t")));
    }

    /// `kind` is `sink` or `source`. A program that is already running may never hear of it: this
    /// asks until it has happened, and PipeWire tells nobody else while a client is connecting.
    pub(crate) fn set_default(&self, kind: &str, name: &str) {
        wait_until("the default", || {
            self.studio
                .succeeds(&format!("pactl set-default-{kind} {name}"))
                && self.studio.run(&format!("pactl get-default-{kind}")).trim() == name
        });
    }

    pub(crate) fn record(&self, sink: &str, map: &str) -> Tape {
        let (path, channels) = (
            self.studio.path(&format!("{sink}.raw")),
            map.split(',').count(),
        );
        let _ = std::fs::remove_file(&path);
        let tape = Tape {
            _recorder: self.studio.spawn(&format!(
                "parec -d {sink}.monitor --raw --format=float32le --rate=48000 \
                 --channels={channels} --channel-map={map} --latency-msec=100 {sink}.raw"
            )),
            path,
            header: 0,
            channels,
            decode: f32::from_le_bytes,
        };
        tape.roll(4800);
        tape
    }
}
