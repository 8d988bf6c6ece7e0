//! What the two hosts have in common, and a track that plays through either.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use baton_conformance::Audio;

/// A transport that plays.
#[derive(Clone, Copy)]
pub(crate) struct Playing {
    pub(crate) frame: usize,
    /// Worked out from the frame if it is absent.
    pub(crate) beats: Option<f64>,
    pub(crate) bpm: f64,
}

impl Playing {
    pub(crate) fn at(frame: usize, bpm: f64) -> Self {
        Self {
            frame,
            beats: None,
            bpm,
        }
    }
}

/// One process call.
pub(crate) struct Call<'a> {
    pub(crate) rate: f64,
    /// The input, which becomes the output.
    pub(crate) audio: &'a mut Audio,
    pub(crate) key: Option<Audio>,
    /// Each one's frame, id and value, in order of time.
    pub(crate) changes: Vec<(usize, u32, f64)>,
    pub(crate) playing: Option<Playing>,
}

/// Values are as the standard passes them.
pub(crate) trait Host {
    const NAME: &str;
    fn open(name: &str) -> Self;
    /// Each one's name and id.
    fn parameters(&mut self) -> Vec<(String, u32)>;
    fn shown(&mut self, id: u32) -> String;
    fn read(&mut self, id: u32, text: &str) -> f64;
    /// With the main input's and the output's channels. It deactivates first if it must.
    fn activate(&mut self, rate: f64, block: usize, layout: (usize, usize), has_key: bool);
    /// Asserts that nothing is allocated, and then does what the plug-in has asked for.
    fn process(&mut self, call: Call<'_>);
    fn reset(&mut self);
    /// As the host has been told it.
    fn latency(&mut self) -> u32;
    fn tail(&mut self) -> u32;
    fn save(&mut self) -> Vec<u8>;
    fn load(&mut self, state: &[u8]) -> bool;
}

pub(crate) fn folder() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("racks");
        let _ = std::fs::remove_dir_all(&folder);
        std::fs::create_dir_all(&folder).unwrap();
        // SAFETY: only Rust code reads the environment here, and that takes a lock.
        unsafe { std::env::set_var("BATON_RACKS", &folder) };
        folder
    });
    &FOLDER
}

pub(crate) fn save(name: &str, text: &str) -> PathBuf {
    std::fs::write(folder().join(name), text).unwrap();
    folder().join(name)
}

pub(crate) struct Track<H> {
    pub(crate) host: H,
    pub(crate) path: PathBuf,
    pub(crate) playing: Option<Playing>,
    pub(crate) key: Option<Audio>,
    changes: Vec<(usize, u32, f64)>,
    setup: (f64, usize),
    layout: (usize, usize),
}

impl<H: Host> Track<H> {
    pub(crate) fn new(text: &str) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let name = format!("räck {}", COUNT.fetch_add(1, Relaxed));
        Self {
            path: save(&format!("{name}.rack"), text),
            host: H::open(&name),
            playing: None,
            key: None,
            changes: Vec::new(),
            setup: (48_000.0, 256),
            layout: (2, 2),
        }
    }

    pub(crate) fn save(&self, text: &str) {
        std::fs::write(&self.path, text).unwrap();
    }

    pub(crate) fn activate(&mut self, rate: u32, block: usize) {
        self.setup = (rate.into(), block);
        self.host
            .activate(rate.into(), block, self.layout, self.key.is_some());
    }

    pub(crate) fn lay_out(&mut self, inputs: usize, outputs: usize) {
        self.layout = (inputs, outputs);
        self.activate(48_000, 256);
    }

    fn id(&mut self, name: &str) -> u32 {
        let parameters = self.host.parameters();
        parameters.iter().find(|it| it.0 == name).expect(name).1
    }

    pub(crate) fn shown(&mut self, name: &str) -> String {
        let id = self.id(name);
        self.host.shown(id)
    }

    /// Automates a parameter to a typed value, at a frame of what is played next.
    pub(crate) fn set(&mut self, frame: usize, name: &str, text: &str) {
        let id = self.id(name);
        self.changes.push((frame, id, self.host.read(id, text)));
    }

    pub(crate) fn play(&mut self, input: &Audio) -> Audio {
        let ((rate, block), (_, outputs)) = (self.setup, self.layout);
        let (mut output, changes) = (vec![Vec::new(); outputs], std::mem::take(&mut self.changes));
        for start in (0..input[0].len()).step_by(block) {
            let frames = start..input[0].len().min(start + block);
            let piece =
                |audio: &Audio| Vec::from_iter(audio.iter().map(|it| it[frames.clone()].to_vec()));
            let mut audio = piece(input);
            audio.resize(outputs, vec![f32::NAN; frames.len()]);
            let due = changes.iter().filter(|it| frames.contains(&it.0));
            let beats = |frames: usize, bpm: f64| frames as f64 / rate * bpm / 60.0;
            if let Some(it) = &mut self.playing {
                it.beats.get_or_insert(beats(it.frame, it.bpm));
            }
            self.host.process(Call {
                rate,
                audio: &mut audio,
                key: self.key.as_ref().map(piece),
                changes: due
                    .map(|&(frame, id, value)| (frame - start, id, value))
                    .collect(),
                playing: self.playing,
            });
            if let Some(it) = &mut self.playing {
                it.frame += frames.len();
                it.beats = it.beats.map(|so_far| so_far + beats(frames.len(), it.bpm));
            }
            output
                .iter_mut()
                .zip(audio)
                .for_each(|(all, piece)| all.extend(piece));
        }
        output
    }

    /// Plays a constant 1 until the track, or its last sample, is as wanted. Gives the highest sample.
    #[track_caller]
    pub(crate) fn play_until(&mut self, is_done: impl Fn(&mut Self, f32) -> bool) -> f32 {
        let (start, mut peak) = (Instant::now(), 0.0);
        loop {
            let output = self.play(&vec![vec![1.0; 256]; 2]);
            peak = output[0].iter().copied().fold(peak, f32::max);
            if is_done(self, output[0][255]) {
                return peak;
            }
            assert!(
                start.elapsed() < Duration::from_secs(20),
                "it stays at {}",
                output[0][255]
            );
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
