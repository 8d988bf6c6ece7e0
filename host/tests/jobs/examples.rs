//! The jobs in `racks/jobs`, each run by the command in its own heading.

use std::ops::Range;
use std::path::Path;

use serde_json::Value as Json;

use crate::measure::{assert_near, loudness, rms_db};
use crate::studio::Studio;

/// Puts the rack in the studio, and gives the command that it asks for.
fn command(studio: &Studio, name: &str) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../racks/jobs");
    let rack = std::fs::read_to_string(path.join(name)).unwrap();
    studio.write(name, &rack);
    let command = rack.lines().find_map(|line| line.strip_prefix("#   "));
    format!("{} --quiet", command.unwrap())
}

/// Makes `name`: 2.5 s of synthetic speech at each start and gain in `turns`, over steady hiss.
fn speak(studio: &Studio, name: &str, rate: u32, turns: &[(f64, f64)], hiss_db: f64, seconds: f64) {
    let text = "we were all away a year ago and nobody ran the old mill while we were gone";
    let mut graph =
        format!("anoisesrc=r={rate}:d={seconds}:c=pink:seed=7,volume={hiss_db}dB[hiss];");
    let mut inputs = String::from("[hiss]");
    for (turn, (start, gain_db)) in turns.iter().enumerate() {
        graph += &format!(
            "flite=text={text}:voice=slt,atrim=0.2:2.7,asetpts=N/SR/TB,afade=out:st=2.45:d=0.05,\
             aresample={rate},aformat=flt,volume={gain_db}dB,adelay={}[{turn}t];",
            start * 1000.0
        );
        inputs += &format!("[{turn}t]");
    }
    let count = turns.len() + 1;
    studio.run(&format!(
        "ff -filter_complex '{graph}{inputs}amix={count}:duration=first:normalize=0' {name}"
    ));
}

/// A span of a file, through an ffmpeg filter, as a new file.
fn excerpt(studio: &Studio, name: &str, seconds: Range<f64>, filter: &str) -> &'static str {
    let Range { start, end } = seconds;
    studio.run(&format!(
        "ff -i {name} -vn -af {filter},atrim={start}:{end} -c:a pcm_f32le part.wav"
    ));
    "part.wav"
}

fn level_db(studio: &Studio, name: &str, seconds: Range<f64>, filter: &str) -> f64 {
    rms_db(&studio.samples(excerpt(studio, name, seconds, filter)))
}

fn lufs(studio: &Studio, name: &str, seconds: Range<f64>) -> f64 {
    loudness(studio, excerpt(studio, name, seconds, "anull")).lufs
}

/// The spans of at least 0.3 s that ffmpeg finds under `db`.
fn pauses(studio: &Studio, name: &str, db: f64) -> Vec<Range<f64>> {
    let found = studio.text(&format!(
        "ff -i {name} -vn -af silencedetect={db}dB:d=0.3,ametadata=print:file=- -f null -"
    ));
    let times = |key| (found.lines()).filter_map(move |line| line.strip_prefix(key)?.parse().ok());
    let spans = times("lavfi.silence_start=").zip(times("lavfi.silence_end="));
    spans.map(|(start, end)| start..end).collect()
}

#[test]
fn an_interview_is_cleaned_levelled_ducked_tightened_and_tagged() {
    let studio = Studio::new();
    // The music is a tone in the side channel, so that it can be measured apart from the voices.
    speak(
        &studio,
        "host.wav",
        44_100,
        &[(2.0, -3.0), (9.0, -3.0)],
        -40.0,
        19.0,
    );
    speak(&studio, "guest.m4a", 32_000, &[(15.5, -15.0)], -46.0, 19.0);
    studio.run(
        "ff -f lavfi -i 'aevalsrc=0.1*sin(2000*t)|-0.1*sin(2000*t):s=48000:d=5' intro.flac
         ff -f lavfi -i color=s=32x32 -frames 1 cover.png",
    );
    let command = command(&studio, "interview.rack");
    for (name, codec) in [("show.mp3", "mp3"), ("show.opus", "opus")] {
        studio.run(&command.replace("show.mp3", name));
        let whole = loudness(&studio, name);
        assert_near(whole.lufs, -16.0, 0.3);
        assert!(whole.true_peak_db <= -0.9, "{whole:?}");
        let probed = studio.probe(
            name,
            "stream=codec_name:stream_tags=title:format_tags=title",
        );
        for fact in [
            &format!("codec_name={codec}"),
            "codec_name=png",
            "title=episode 1",
        ] {
            assert!(probed.to_lowercase().contains(fact), "{probed}");
        }

        let music = |seconds| level_db(&studio, name, seconds, "'pan=mono|c0=c0-c1'");
        assert_near(music(0.5..1.5) - music(3.0..4.0), 15.0, 2.0);
        // There were 4 s of noise before the host's second turn, and 4 s before the guest's.
        let pauses = pauses(&studio, name, -42.0);
        let [first, second, ..] = &pauses[..] else {
            panic!("{pauses:?}");
        };
        for pause in [first, second] {
            assert_near(pause.end - pause.start, 0.8, 0.2);
            let noise_db = level_db(&studio, name, pause.start + 0.2..pause.end - 0.2, "anull");
            assert!(noise_db < -55.0, "{noise_db}");
        }
        let [host, guest] =
            [first, second].map(|pause| lufs(&studio, name, pause.end..pause.end + 2.5));
        assert_near(host, guest, 2.0);
    }
}

#[test]
fn an_album_gets_one_gain_a_fade_shaped_dither_and_a_report() {
    let studio = Studio::new();
    studio.run(
        "mkdir mixes
         sox -R -n -r 96k -c 2 -b 24 mixes/1.flac synth 6 pinknoise synth 6 sine mix 60 gain -4
         sox -R -n -r 48k -c 2 -b 24 mixes/2.flac synth 6 sine 1k gain -40 pad 1 0
         sox -R -n -r 48k -c 2 -b 24 mixes/3.flac synth 6 sine 1k gain -46",
    );
    studio.run(&command(&studio, "album.rack"));
    for track in 1..=3 {
        assert_eq!(
            studio.probe(&format!("cd/{track}.flac"), "stream=sample_fmt,sample_rate"),
            "sample_fmt=s16\nsample_rate=44100\n"
        );
    }
    studio.run("sox cd/[123].flac whole.wav");
    assert_near(loudness(&studio, "whole.wav").lufs, -14.0, 0.15);

    // The quiet tracks pass the compressors untouched, and so show the gain.
    let report: Json = serde_json::from_slice(&studio.read("cd/report.json")).unwrap();
    let number = |track: usize, path: &str| report["rendered"][track].pointer(path)?.as_f64();
    let level = |name, seconds| level_db(&studio, name, seconds, "anull");
    for (track, before, after) in [
        (1, "mixes/2.flac", "cd/2.flac"),
        (2, "mixes/3.flac", "cd/3.flac"),
    ] {
        let gain_db = level(after, 2.0..3.0) - level(before, 2.0..3.0);
        assert_near(gain_db, number(0, "/normalize/gain_db").unwrap(), 0.05);
        assert_eq!(number(track, "/dynamics/1/max_reduction_db"), Some(0.0));
    }
    assert_eq!(report["rendered"][0]["dynamics"][0]["label"], "lows");
    let bass = |name| level_db(&studio, name, 1.0..3.0, "bandpass=60:w=10");
    let reduction_db =
        bass("mixes/1.flac") + number(0, "/normalize/gain_db").unwrap() - bass("cd/1.flac");
    assert!(reduction_db > 3.0, "{reduction_db}");
    assert_near(
        number(0, "/dynamics/0/mean_reduction_db").unwrap(),
        reduction_db,
        0.5,
    );

    // Half way through a raised cosine, the level is 6 dB down.
    assert_near(
        level("cd/3.flac", 3.0..3.1) - level("cd/3.flac", 4.95..5.05),
        6.0,
        0.2,
    );
    // White dither leaves −96.3 dB, of which this band holds −104.7 dB.
    studio.run("sox cd/2.flac -e float -b 32 band.wav trim 2 2 sinc -a 120 2k-5k trim 0.5 1");
    let noise_db = rms_db(&studio.samples("band.wav"));
    assert!((-130.0..-114.0).contains(&noise_db), "{noise_db}");
}

#[test]
fn voice_notes_become_faster_mono_wav_at_their_own_pitch() {
    let studio = Studio::new();
    studio.run(
        "mkdir notes
         ff -f lavfi -i sine=440:r=48000:d=4 -c:a libopus -b:a 24k notes/a.opus
         ff -f lavfi -i sine=440:r=44100:d=4 -ac 2 notes/b.m4a",
    );
    studio.run(&command(&studio, "voice-notes.rack"));
    for name in ["set/a.wav", "set/b.wav"] {
        assert_eq!(
            studio.probe(name, "stream=codec_name,sample_rate,channels,duration"),
            "codec_name=pcm_s16le\nsample_rate=16000\nchannels=1\nduration=3.200000\n"
        );
        let level = |filter| level_db(&studio, name, 0.5..2.5, filter);
        assert!(level("anull") > -26.0);
        assert_near(level("bandpass=440:w=50"), level("anull"), 0.2);
    }
}

#[test]
fn a_video_is_cleaned_and_levelled_under_the_same_picture() {
    let studio = Studio::new();
    speak(
        &studio,
        "speech.wav",
        48_000,
        &[(1.5, -6.0), (6.0, -15.0)],
        -42.0,
        10.0,
    );
    studio.run(
        "ff -f lavfi -i testsrc=s=64x48:d=10:r=10 -i speech.wav -f lavfi -i sine=100:r=48000:d=10 \
            -filter_complex '[2]volume=-24dB[hum];[1][hum]amix=normalize=0' -c:v mpeg4 talk.mp4",
    );
    studio.run(&command(&studio, "video.rack"));
    let picture = |name| studio.text(&format!("ff -i {name} -map 0:v -c copy -f framemd5 -"));
    assert_eq!(picture("clean.mp4"), picture("talk.mp4"));
    assert_near(loudness(&studio, "clean.mp4").lufs, -16.0, 0.3);
    let turns = |name| [1.5, 6.0].map(|start| lufs(&studio, name, start..start + 2.5));
    let (before, after) = (turns("talk.mp4"), turns("clean.mp4"));
    assert_near(before[0] - before[1], 9.0, 1.5);
    assert_near(after[0], after[1], 2.0);
    let clearance = |name, speech: f64| speech - level_db(&studio, name, 9.0..9.8, "anull");
    let gained_db = clearance("clean.mp4", after[1]) - clearance("talk.mp4", before[1]);
    assert!(gained_db > 15.0, "{gained_db}");

    // In sync: above the filters' phase shifts, the speech matches best where it was.
    let [was, is] = ["talk.mp4", "clean.mp4"]
        .map(|name| studio.samples(excerpt(&studio, name, 2.0..2.5, "highpass=1000")));
    let matching = |lag: &usize| -> f64 {
        (was[2400..21_600].iter().zip(&is[*lag..]))
            .map(|(a, b)| a * b)
            .sum()
    };
    let best = (0..4800)
        .map(|lag| (matching(&lag), lag))
        .max_by(|a, b| a.0.total_cmp(&b.0));
    assert_near(best.unwrap().1 as f64, 2400.0, 2.0);
}
