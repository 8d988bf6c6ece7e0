//! Every effect sounds as it did, with each choice, and after each live parameter has moved.

use baton_engine::Format;

use crate::fingerprint::{Fingerprint, noise, programme};
use crate::folder::Folder;
use crate::{assert_kept, sections};

/// The frame at which a parameter is moved.
const MOVED: usize = 4800;
/// The first frame that counts after a move. How a glide is computed is not promised.
const SETTLED: usize = 9600;

/// A folder with the release's racks, and all the audio that the records name.
pub(crate) fn stocked_folder() -> Folder {
    let folder = Folder::new();
    for within in ["", "eq/"] {
        let racks = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/racks");
        for entry in std::fs::read_dir(format!("{racks}/{within}")).unwrap() {
            let entry = entry.unwrap();
            if entry.path().is_file() {
                let name = format!("{within}{}", entry.file_name().display());
                folder.write(&name, std::fs::read(entry.path()).unwrap());
            }
        }
    }
    let decay = |(frame, white): (usize, f64)| (0.05 * white * (frame as f64 / -3e3).exp()) as f32;
    let room: Vec<f32> = noise(9).take(12_000).enumerate().map(decay).collect();
    folder.write_wav("room.wav", &room);
    folder.write("in.raw", bytemuck::cast_slice(&programme()));
    folder.succeed(&["render", "in.raw", "in.wav", "--raw", "f32,48000,2"]);
    folder
}

#[test]
fn every_effect_sounds_as_it_did_and_each_live_parameter_moves_what_it_did() {
    let (folder, input, mut broken) = (stocked_folder(), programme(), Vec::new());
    for (heading, moves) in sections(include_str!("record/sounds.tsv")) {
        let (text, at_rest) = (heading[0], heading[1]);
        let file = folder.open(text).unwrap_or_else(|error| panic!("{error}"));
        let listen = |change: Option<(&str, &str)>, from: usize| {
            let built = file.build(Format::new(48_000, 2), &Default::default());
            let mut rack = built.unwrap_or_else(|error| panic!("{error}")).rack;
            let channels = rack.output_format().channels;
            let mut output = vec![0.0; input.len() / 2 * channels];
            let (before, after) = output.split_at_mut(MOVED * channels);
            rack.process_interleaved(&input[..2 * MOVED], before);
            if let Some((name, value)) = change {
                let outcome = rack.handle().set("it", name, value.parse().unwrap());
                outcome.unwrap_or_else(|error| panic!("{text}: {name}: {error}"));
            }
            rack.process_interleaved(&input[2 * MOVED..], after);
            Fingerprint::of(&output[from * channels..], channels, 48_000)
        };
        let heard = listen(None, 0);
        if !heard.matches(at_rest) {
            broken.push(format!("`{text}` gives {heard}"));
        }
        let unmoved = listen(None, SETTLED);
        for row in moves {
            let heard = listen(row[0].split_once('='), SETTLED);
            if !heard.matches(row[1]) {
                broken.push(format!("`{text}` with {} gives {heard}", row[0]));
            } else if unmoved.matches(row[1]) {
                broken.push(format!("`{text}` does not show {}", row[0]));
            }
        }
    }
    assert_kept(&broken);
}
