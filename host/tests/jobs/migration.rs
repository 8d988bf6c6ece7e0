//! Every line of the manual's page for those who come from SoX and ffmpeg.

use std::f64::consts::TAU;

use crate::studio::{Studio, noise};

const PAGE: &str = include_str!("../../../docs/from-sox-and-ffmpeg.md");

/// The cells of each row in the section with this heading.
fn rows(heading: &str) -> Vec<Vec<String>> {
    let mut sections = PAGE.split("\n## ");
    let section = sections.find(|text| text.starts_with(heading)).unwrap();
    let cell = |cell: &str| cell.trim().trim_matches('`').replace('¦', "|");
    let row = |line: &str| Vec::from_iter(line.replace("\\|", "¦").split('|').skip(1).map(cell));
    let rows = section.lines().filter(|line| line.starts_with('|')).skip(2);
    let rows = Vec::from_iter(rows.map(row));
    assert!(rows.len() > 5, "{heading}");
    rows
}

/// Two stereo phrases, with a faint hiss before, between and after them.
fn studio() -> Studio {
    let studio = Studio::new();
    let hiss = noise(2 * 6 * 48_000, 1e-4);
    let samples = hiss.iter().enumerate().map(|(index, hiss)| {
        let (time, side) = ((index / 2) as f64 / 48_000.0, (index % 2) as f64);
        let phrase =
            [0.6, 3.6].map(|start| ((time - start) * 50.0).min((start + 1.8 - time) * 50.0));
        let partial = |k: f64| (TAU * (70.0 + 25.0 * side) * k * k * time).sin() / k;
        let chord: f64 = (1..9).map(f64::from).map(partial).sum();
        hiss + 0.1 * chord * phrase[0].max(phrase[1]).clamp(0.0, 1.0)
    });
    studio.write_floats("in.wav", 48_000, 2, &Vec::from_iter(samples));
    studio.run("sox -V1 in.wav other.wav trim 0.7 3");
    studio
}

/// The length of a command's output in seconds, and its samples.
fn output(studio: &Studio, command: &str) -> (f64, Vec<f64>) {
    let command = command
        .replacen("ffmpeg ", "ff ", 1)
        .replacen("sox ", "sox -V1 ", 1);
    studio.run(&format!("rm -f out.*; {command}"));
    let name = command
        .split(' ')
        .find(|word| word.starts_with("out."))
        .unwrap();
    let seconds = studio
        .probe(name, "format=duration")
        .replace("duration=", "")
        .trim()
        .parse();
    (seconds.unwrap(), studio.by_ffmpeg(name))
}

/// Has each peer's output judged against ours, and fails with every complaint.
fn compare(
    rows: Vec<(Vec<String>, String)>,
    judge: impl Fn([&(f64, Vec<f64>); 2]) -> Option<String>,
) {
    let (studio, mut complaints) = (studio(), Vec::new());
    let input = studio.by_ffmpeg("in.wav");
    for (peers, command) in rows {
        let ours = output(&studio, &command);
        complaints.extend((ours.1 == input).then(|| format!("{command}: it does nothing")));
        for peer in peers {
            let complaint = judge([&output(&studio, &peer), &ours]);
            complaints.extend(complaint.map(|why| format!("{peer}: {why}")));
        }
    }
    assert!(complaints.is_empty(), "\n{}", complaints.join("\n"));
}

fn completed(heading: &str) -> Vec<(Vec<String>, String)> {
    Vec::from_iter(rows(heading).into_iter().map(|row| {
        let sox = format!("sox in.wav out.wav {}", row[0]);
        let ffmpeg = format!("ffmpeg -i in.wav -af '{}' out.wav", row[1]);
        let peers = [sox, ffmpeg]
            .into_iter()
            .zip(&row)
            .filter(|(_, cell)| !cell.is_empty());
        let ours = format!("baton render in.wav out.wav {}", row[2]);
        (peers.map(|(command, _)| command).collect(), ours)
    }))
}

fn power_db(samples: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = samples.len() as f64;
    10.0 * (samples.map(|sample| sample * sample).sum::<f64>() / count).log10()
}

fn alike([theirs, ours]: [&(f64, Vec<f64>); 2]) -> Option<String> {
    let louder = power_db(ours.1.iter().copied()) - power_db(theirs.1.iter().copied());
    let agrees = (ours.0 / theirs.0 - 1.0).abs() < 0.1 && louder.abs() < 3.0;
    (!agrees).then(|| {
        format!(
            "{} s against our {} s, and we are {louder:.1} dB louder",
            theirs.0, ours.0
        )
    })
}

#[test]
fn the_first_table_gives_the_peers_samples() {
    compare(completed("The same samples"), |[(_, theirs), (_, ours)]| {
        let difference = theirs.iter().zip(ours).map(|(a, b)| a - b);
        let error = power_db(difference) - power_db(theirs.iter().copied());
        let agrees = theirs.len() == ours.len() && error < -50.0;
        (!agrees).then(|| {
            format!(
                "{} samples against our {}, off by {error:.1} dB",
                theirs.len(),
                ours.len()
            )
        })
    });
}

#[test]
fn the_second_table_does_the_peers_jobs() {
    compare(completed("The same job"), alike);
}

#[test]
fn whole_commands_do_what_the_peers_do() {
    let rows = rows("Whole commands").into_iter();
    compare(
        rows.map(|row| (vec![row[0].clone()], row[1].clone()))
            .collect(),
        alike,
    );
}
