//! The sound systems of this platform.

use std::fmt;
use std::str::FromStr;

use cpal::HostId;

use crate::clocks::Cadence;

/// A sound system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Host {
    Jack,
    #[cfg(target_os = "linux")]
    PulseAudio,
    #[cfg(target_os = "linux")]
    Alsa,
    /// CoreAudio or WASAPI. These go by name, since cpal defines only the platform's.
    Portable(HostId),
}

impl Host {
    /// In the order that they are tried. A server that is running holds the sound card, so servers
    /// come first.
    pub(super) fn all() -> Vec<Self> {
        #[cfg(target_os = "linux")]
        return vec![Self::Jack, Self::PulseAudio, Self::Alsa];
        #[cfg(not(target_os = "linux"))]
        {
            let own = cpal::ALL_HOSTS.iter().copied().map(Self::Portable);
            [Self::Jack]
                .into_iter()
                .chain(own.filter(|host| !host.is("jack")))
                .collect()
        }
    }

    pub(super) fn is(self, name: &str) -> bool {
        self.to_string().eq_ignore_ascii_case(name)
    }

    pub(crate) fn cadence(self) -> Cadence {
        match self.to_string().as_str() {
            "jack" => Cadence::Duplex,
            "pulseaudio" => Cadence::Loose,
            _ => Cadence::Steady,
        }
    }

    /// Whether it tells of every missed deadline, so that a count of 0 means something.
    pub(crate) fn reports_xruns(self) -> bool {
        !self.is("wasapi")
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Jack => f.write_str("jack"),
            #[cfg(target_os = "linux")]
            Self::PulseAudio => f.write_str("pulseaudio"),
            #[cfg(target_os = "linux")]
            Self::Alsa => f.write_str("alsa"),
            Self::Portable(id) => id.fmt(f),
        }
    }
}

impl FromStr for Host {
    type Err = String;

    /// PipeWire is reached as PulseAudio.
    fn from_str(name: &str) -> Result<Self, String> {
        let name = match name.to_lowercase().as_str() {
            "pulse" | "pipewire" => "pulseaudio",
            _ => name,
        };
        let hosts = Self::all();
        let found = hosts.iter().copied().find(|host| host.is(name));
        found.ok_or_else(|| {
            let names = Vec::from_iter(hosts.iter().map(Self::to_string));
            format!("the hosts here are {}", names.join(", "))
        })
    }
}
