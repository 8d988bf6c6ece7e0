//! A playback or record stream, each on a connection and a thread of its own.

use std::io;
use std::time::SystemTime;

use pulseaudio::protocol::stream::{BufferAttr, StreamFlags};
use pulseaudio::protocol::{
    self, Command, CommandTag, CorkStreamParams, CreatePlaybackStreamReply,
    CreateRecordStreamReply, DESCRIPTOR_SIZE, Descriptor, LatencyParams, PlaybackLatency,
    PlaybackStreamParams, Prop, Props, RecordLatency, RecordStreamParams, Request, SampleFormat,
    SampleSpec, SetRecordStreamBufferAttrParams, TagStructReader,
};

use super::connection::{Connection, Message, Outcome};
use super::doze::Switch;
use super::survey::Endpoint;
use crate::devices::driver::{Fill, Take};
use crate::devices::health::Health;
use crate::devices::offer::Choice;
use crate::devices::request::Direction;

const SAMPLE_BYTES: usize = size_of::<f32>();
/// PulseAudio cuts what it records into messages of at most this length, even within a frame.
const SERVER_PIECE: usize = 1 << 16;
const LATENCY_QUERIES_A_SECOND: usize = 2;

pub(super) enum Client {
    Playback(Fill),
    Record(Take),
}

#[derive(Clone, Copy)]
pub(super) struct Manner<'a> {
    pub(super) name: &'a str,
    /// Whether PipeWire may stop the device under it.
    pub(super) is_passive: bool,
    /// Whether one more block of latency is worth a server that wakes far less often.
    pub(super) is_leisurely: bool,
}

pub(super) struct PulseStream {
    server: Connection,
    channel: u32,
    client: Client,
    frame_bytes: usize,
    second_bytes: usize,
    samples: Box<[f32]>,
    /// A message to be sent, or recorded bytes that do not yet make a frame.
    bytes: Vec<u8>,
    /// Bytes that the server has asked for.
    owed: usize,
    /// Bytes that have passed since the server was asked its latency.
    unmeasured: usize,
}

impl PulseStream {
    /// The stream has the device's own channel map, so that the server has nothing to mix, and may
    /// not be moved, so that it ends when the device goes.
    pub(super) fn open(
        device: &Endpoint,
        choice: &Choice,
        client: Client,
        manner: Manner<'_>,
    ) -> Outcome<Self> {
        let Manner {
            name,
            is_passive,
            is_leisurely,
        } = manner;
        if usize::from(device.channels.num_channels()) != choice.width {
            return Err(io::Error::other("its channels have just changed").into());
        }
        let (mut server, mut props) = (Connection::reopen(name)?, Props::new());
        props.set(Prop::MediaName, c"baton");
        if is_passive {
            props.set_bytes(c"node.passive", b"true\0");
        }
        let sample_spec = SampleSpec {
            format: SampleFormat::Float32Le,
            channels: device.channels.num_channels(),
            sample_rate: choice.rate,
        };
        let flags = StreamFlags {
            no_move: true,
            no_remap_channels: true,
            no_remix_channels: true,
            adjust_latency: true,
            ..StreamFlags::default()
        };
        let block = choice.block * (choice.width * SAMPLE_BYTES) as u32;
        let (channel, owed) = match client {
            Client::Playback(_) => {
                let reply: CreatePlaybackStreamReply =
                    server.ask(&Command::CreatePlaybackStream(PlaybackStreamParams {
                        sample_spec,
                        channel_map: device.channels,
                        sink_index: Some(device.index),
                        buffer_attr: BufferAttr {
                            // The device is given half of what is over two blocks, or its least.
                            target_length: if is_leisurely { 3 } else { 2 } * block,
                            minimum_request_length: block,
                            ..BufferAttr::default()
                        },
                        props,
                        flags,
                        ..PlaybackStreamParams::default()
                    }))?;
                (reply.channel, reply.requested_bytes as usize)
            }
            Client::Record(_) => {
                let reply: CreateRecordStreamReply =
                    server.ask(&Command::CreateRecordStream(RecordStreamParams {
                        sample_spec,
                        channel_map: device.channels,
                        source_index: Some(device.index),
                        buffer_attr: BufferAttr {
                            fragment_size: block,
                            ..BufferAttr::default()
                        },
                        props,
                        flags,
                        ..RecordStreamParams::default()
                    }))?;
                (reply.channel, 0)
            }
        };
        let stream = Self::new(
            server,
            channel,
            client,
            (choice.rate, choice.width),
            block as usize,
        );
        Ok(Self { owed, ..stream })
    }

    fn new(
        server: Connection,
        channel: u32,
        client: Client,
        (rate, width): (u32, usize),
        block_bytes: usize,
    ) -> Self {
        let frame_bytes = width * SAMPLE_BYTES;
        let room = (2 * block_bytes)
            .max(SERVER_PIECE)
            .next_multiple_of(frame_bytes);
        Self {
            server,
            channel,
            client,
            frame_bytes,
            second_bytes: frame_bytes * rate as usize,
            samples: vec![0.0; room / SAMPLE_BYTES].into(),
            bytes: Vec::with_capacity(DESCRIPTOR_SIZE + room),
            owed: 0,
            unmeasured: usize::MAX / 2,
        }
    }

    /// What corks it.
    pub(super) fn cork(&self) -> Outcome<Switch> {
        Switch::new(&self.server, |cork| {
            let params = CorkStreamParams {
                channel: self.channel,
                cork,
            };
            match self.client {
                Client::Playback(_) => Command::CorkPlaybackStream(params),
                Client::Record(_) => Command::CorkRecordStream(params),
            }
        })
    }

    /// What has a recording come in the source's longest blocks, and then in these again.
    pub(super) fn slower(&self, block: u32) -> Outcome<Switch> {
        Switch::new(&self.server, |is_slow| {
            let bytes = if is_slow {
                self.second_bytes as u32
            } else {
                block * self.frame_bytes as u32
            };
            Command::SetRecordStreamBufferAttr(SetRecordStreamBufferAttrParams {
                index: self.channel,
                buffer_attr: BufferAttr {
                    fragment_size: bytes,
                    ..BufferAttr::default()
                },
                adjust_latency: true,
                early_requests: false,
            })
        })
    }

    /// See [`Connection::listen`].
    pub(super) fn listen(&mut self) -> Outcome<impl Fn() + use<>> {
        self.server.listen(self.bytes.capacity())
    }

    /// Gives the server what it is owed, and takes its next message. Only a failure allocates.
    pub(super) fn step(&mut self, health: &Health) -> Outcome<()> {
        self.ask_latency()?;
        self.pay()?;
        let version = self.server.version();
        let (tag, mut body) = match (self.server.receive()?, &mut self.client) {
            (Message::Command(tag, body), _) => (tag, body),
            (Message::Audio(bytes), Client::Record(take)) => {
                self.unmeasured += bytes.len();
                for piece in bytes.chunks(self.samples.len() * SAMPLE_BYTES - self.frame_bytes) {
                    self.bytes.extend_from_slice(piece);
                    let whole = self.bytes.len() - self.bytes.len() % self.frame_bytes;
                    let samples = &mut self.samples[..whole / SAMPLE_BYTES];
                    for (sample, bytes) in samples.iter_mut().zip(self.bytes.as_chunks().0) {
                        *sample = f32::from_le_bytes(*bytes);
                    }
                    take(samples);
                    self.bytes.drain(..whole);
                }
                return Ok(());
            }
            (Message::Audio(_) | Message::Unheeded, _) => return Ok(()),
        };
        let mut body = TagStructReader::new(&mut body, version);
        let seconds = |micros: u64, queued: i64| {
            micros as f32 / 1e6 + queued.max(0) as f32 / self.second_bytes as f32
        };
        match (tag, &self.client) {
            (CommandTag::Request, _) => self.owed += body.read::<Request>()?.length as usize,
            (CommandTag::Underflow, _) => health.gauges.xruns.add(1),
            (CommandTag::Reply, Client::Playback(_)) => {
                let it: PlaybackLatency = body.read()?;
                let latency = seconds(it.sink_usec, it.write_offset - it.read_offset);
                health.set_latency(Direction::Output, latency);
            }
            (CommandTag::Reply, Client::Record(_)) => {
                let it: RecordLatency = body.read()?;
                let latency = seconds(it.source_usec, it.write_offset - it.read_offset);
                health.set_latency(Direction::Input, latency);
            }
            (CommandTag::PlaybackStreamKilled | CommandTag::RecordStreamKilled, _) => {
                health.lose("the server has closed the stream");
            }
            // PipeWire lets its user move any stream.
            (CommandTag::PlaybackStreamMoved | CommandTag::RecordStreamMoved, _) => {
                health.lose("the server has moved the stream");
            }
            _ => {}
        }
        Ok(())
    }

    fn pay(&mut self) -> Outcome<()> {
        while let (Client::Playback(fill), frames @ 1..) =
            (&mut self.client, self.owed / self.frame_bytes)
        {
            let length = (frames * self.frame_bytes).min(self.samples.len() * SAMPLE_BYTES);
            let samples = &mut self.samples[..length / SAMPLE_BYTES];
            fill(samples);
            let descriptor = Descriptor {
                length: length as u32,
                channel: self.channel,
                offset: 0,
                flags: Default::default(),
            };
            self.bytes.clear();
            protocol::write_descriptor(&mut self.bytes, &descriptor)?;
            (self.bytes).extend(samples.iter().flat_map(|sample| sample.to_le_bytes()));
            self.server.send(&self.bytes)?;
            self.owed -= length;
            self.unmeasured += length;
        }
        Ok(())
    }

    fn ask_latency(&mut self) -> Outcome<()> {
        // What counts is how long the next sample will wait, so it asks just before it pays.
        let is_waiting = matches!(self.client, Client::Playback(_)) && self.owed < self.frame_bytes;
        if is_waiting || self.unmeasured < self.second_bytes / LATENCY_QUERIES_A_SECOND {
            return Ok(());
        }
        self.unmeasured = 0;
        let params = LatencyParams {
            channel: self.channel,
            now: SystemTime::UNIX_EPOCH,
        };
        let command = match self.client {
            Client::Playback(_) => Command::GetPlaybackLatency(params),
            Client::Record(_) => Command::GetRecordLatency(params),
        };
        let mut message = [0; 64];
        let length =
            protocol::encode_command_message(&mut message[..], 0, &command, self.server.version())?;
        self.server.send(&message[..length])
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::os::unix::net::UnixStream;

    use ringbuf::HeapRb;
    use ringbuf::traits::{Consumer, Producer, Split};

    use super::*;

    /// A six-channel stream on channel 7, and the server's end of its socket.
    fn connected(client: Client) -> (PulseStream, UnixStream) {
        let (near, far) = UnixStream::pair().unwrap();
        let mut stream = PulseStream::new(Connection::on(near), 7, client, (48_000, 6), 2400);
        let _ = stream.listen().unwrap();
        (stream, far)
    }

    fn run_without_allocating(stream: &mut PulseStream, steps: usize, health: &Health) {
        let steps = || (0..steps).for_each(|_| stream.step(health).unwrap());
        assert_eq!(baton_conformance::count_allocations(steps), 0);
    }

    #[test]
    fn recorded_frames_stay_whole_wherever_the_server_cuts_them() {
        let (mut tape, mut heard) = HeapRb::new(600).split();
        let (mut stream, mut server) = connected(Client::Record(Box::new(move |samples| {
            assert_eq!(samples.len() % 6, 0);
            tape.push_slice(samples);
        })));
        let sent = Vec::from_iter((0..600).map(|index| index as f32));
        let bytes = Vec::from_iter(sent.iter().flat_map(|sample| sample.to_le_bytes()));
        for piece in bytes.chunks(241) {
            protocol::write_memblock(&mut server, 7, piece, 0).unwrap();
        }
        run_without_allocating(&mut stream, 10, &Health::default());
        assert_eq!(Vec::from_iter(heard.pop_iter()), sent);
    }

    #[test]
    fn a_request_is_paid_in_whole_frames() {
        let (mut stream, mut server) =
            connected(Client::Playback(Box::new(|samples| samples.fill(0.5))));
        let underflow = Command::Underflow(protocol::Underflow {
            channel: 7,
            offset: 0,
        });
        for command in [
            Command::Request(Request {
                channel: 7,
                length: 250,
            }),
            underflow,
        ] {
            protocol::write_command_message(&mut server, 0, &command, protocol::MAX_VERSION)
                .unwrap();
        }
        let health = Health::default();
        run_without_allocating(&mut stream, 2, &health);
        assert_eq!((stream.owed, health.gauges.xruns.get()), (10, 1));
        drop(stream);
        let mut received = Vec::new();
        server.read_to_end(&mut received).unwrap();
        let (head, samples) = received.split_at(received.len() - 240);
        let descriptor =
            protocol::read_descriptor(&mut &head[head.len() - DESCRIPTOR_SIZE..]).unwrap();
        assert_eq!((descriptor.channel, descriptor.length), (7, 240));
        assert_eq!(samples, 0.5_f32.to_le_bytes().repeat(60));
    }
}
