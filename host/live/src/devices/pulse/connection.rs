//! One socket to the server, on which each side speaks in turn.

use std::ffi::{CStr, CString};
use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use pulseaudio::protocol::{
    self, AuthParams, AuthReply, Command, CommandReply, CommandTag, Prop, Props, ProtocolError,
    SetClientNameReply, TagStructReader,
};

pub(super) type Outcome<T> = Result<T, ProtocolError>;

/// By this, one baton knows another, whatever its name.
pub(super) const APPLICATION: &CStr = c"baton";
/// How long the server may take to answer.
const PATIENCE: Duration = Duration::from_secs(5);
const COOKIE_BYTES: usize = 256;
/// The most that the server's own library accepts.
const LONGEST_MESSAGE: usize = 16 << 20;
/// A command is a message on no stream's channel.
const COMMANDS: u32 = u32::MAX;
/// The sequence number of a command whose answer is of no interest.
pub(super) const UNHEEDED: u32 = 1;

pub(super) struct Connection {
    socket: BufReader<UnixStream>,
    version: u16,
    /// The latest message.
    message: Vec<u8>,
    /// Whether an event came while a reply was awaited.
    has_missed_event: bool,
}

pub(super) enum Message<'a> {
    Audio(&'a [u8]),
    Command(CommandTag, &'a [u8]),
    Unheeded,
}

impl Connection {
    pub(super) fn on(socket: UnixStream) -> Self {
        Self {
            socket: BufReader::new(socket),
            version: protocol::MAX_VERSION,
            message: Vec::new(),
            has_missed_event: false,
        }
    }

    /// `None` if no server is running.
    pub(super) fn open(name: &str) -> Outcome<Option<Self>> {
        let socket = match pulseaudio::socket_path_from_env().map(UnixStream::connect) {
            // A server that has gone may leave its socket behind.
            Some(Err(error)) if error.kind() == ErrorKind::ConnectionRefused => return Ok(None),
            Some(socket) => socket?,
            None => return Ok(None),
        };
        socket.set_read_timeout(Some(PATIENCE))?;
        send_credentials(&socket);
        let mut connection = Self::on(socket);
        // A server lets its own user in whatever the cookie holds, but checks its length.
        let cookie = pulseaudio::cookie_path_from_env().and_then(|path| std::fs::read(path).ok());
        let mut cookie = cookie.unwrap_or_default();
        cookie.resize(COOKIE_BYTES, 0);
        let reply: AuthReply = connection.ask(&Command::Auth(AuthParams {
            version: connection.version,
            cookie,
            ..AuthParams::default()
        }))?;
        connection.version = connection.version.min(reply.version);
        let (mut props, pid) = (Props::new(), CString::new(std::process::id().to_string()));
        props.set(
            Prop::ApplicationName,
            CString::new(name).unwrap_or_default(),
        );
        props.set(Prop::ApplicationId, APPLICATION);
        props.set(Prop::ApplicationProcessId, pid.unwrap_or_default());
        connection.ask::<SetClientNameReply>(&Command::SetClientName(props))?;
        Ok(Some(connection))
    }

    /// Another connection to a server that was there a moment ago.
    pub(super) fn reopen(name: &str) -> Outcome<Self> {
        Self::open(name)?.ok_or_else(|| io::Error::other("the server has stopped").into())
    }

    /// Another handle, to write through.
    pub(super) fn socket(&self) -> io::Result<UnixStream> {
        self.socket.get_ref().try_clone()
    }

    pub(super) fn version(&self) -> u16 {
        self.version
    }

    pub(super) fn ask<R: CommandReply>(&mut self, command: &Command) -> Outcome<R> {
        let version = self.version;
        TagStructReader::new(&mut self.order(command)?, version).read()
    }

    /// Sends a command, and gives the bytes of its reply.
    pub(super) fn order(&mut self, command: &Command) -> Outcome<&[u8]> {
        protocol::write_command_message(self.socket.get_mut(), 0, command, self.version)?;
        let version = self.version;
        let length = loop {
            match self.receive()? {
                Message::Command(CommandTag::Reply, body) => break body.len(),
                Message::Command(CommandTag::Error, mut body) => {
                    let error = TagStructReader::new(&mut body, version).read_enum()?;
                    return Err(ProtocolError::ServerError(error));
                }
                Message::Command(CommandTag::SubscribeEvent, _) => self.has_missed_event = true,
                _ => {}
            }
        };
        Ok(&self.message[self.message.len() - length..])
    }

    /// From now on it waits without limit, and takes messages of this length without allocating.
    /// The function that it gives ends such a wait from another thread.
    pub(super) fn listen(&mut self, bytes: usize) -> Outcome<impl Fn() + use<>> {
        self.message.reserve(bytes);
        let socket = self.socket()?;
        socket.set_read_timeout(None)?;
        Ok(move || drop(socket.shutdown(Shutdown::Both)))
    }

    /// Whether another message has already come.
    pub(super) fn has_more(&self) -> bool {
        !self.socket.buffer().is_empty()
    }

    /// Returns once something that it subscribes to has changed since the last call.
    pub(super) fn await_event(&mut self) -> Outcome<()> {
        if !std::mem::take(&mut self.has_missed_event) {
            self.receive()?;
        }
        Ok(())
    }

    pub(super) fn receive(&mut self) -> Outcome<Message<'_>> {
        let descriptor = protocol::read_descriptor(&mut self.socket)?;
        if descriptor.length as usize > LONGEST_MESSAGE {
            return Err(ProtocolError::Invalid("a message is over 16 MB".into()));
        }
        self.message.resize(descriptor.length as usize, 0);
        self.socket.read_exact(&mut self.message)?;
        let mut body = &self.message[..];
        if descriptor.channel != COMMANDS {
            return Ok(Message::Audio(body));
        }
        let mut head = TagStructReader::new(&mut body, self.version);
        let (tag, sequence) = (head.read_enum()?, head.read_u32()?);
        Ok(if sequence == UNHEEDED {
            Message::Unheeded
        } else {
            Message::Command(tag, body)
        })
    }

    /// Sends a message that has its descriptor.
    pub(super) fn send(&mut self, message: &[u8]) -> Outcome<()> {
        Ok(self.socket.get_mut().write_all(message)?)
    }
}

/// Has the kernel tell the server which user each message is from.
fn send_credentials(socket: &UnixStream) {
    let (on, length) = (
        1 as libc::c_int,
        size_of::<libc::c_int>() as libc::socklen_t,
    );
    // SAFETY: the socket is open, and the option's value is a live integer of that length.
    unsafe {
        libc::setsockopt(
            socket.as_raw_fd(),
            libc::SOL_SOCKET,
            libc::SO_PASSCRED,
            (&raw const on).cast(),
            length,
        )
    };
}

/// What went wrong, for a user.
pub(super) fn explain(error: ProtocolError) -> String {
    match error {
        ProtocolError::Io(error) => match error.kind() {
            ErrorKind::WouldBlock | ErrorKind::TimedOut => "the server does not answer".into(),
            ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe | ErrorKind::ConnectionReset => {
                "the server has stopped".into()
            }
            _ => error.to_string(),
        },
        ProtocolError::ServerError(protocol::PulseError::AccessDenied) => {
            "the server does not let baton in: set PULSE_COOKIE to the path of its pulse/cookie file"
                .into()
        }
        error => error.to_string(),
    }
}
